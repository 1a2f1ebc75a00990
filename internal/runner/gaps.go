package runner

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/diag"
)

// FirstGap returns a setting that is not known and that one of the commands needs, or nil.
func FirstGap(c *config.Config, commands ...string) *config.Unknown {
	if len(c.Unknowns) > 0 {
		return &c.Unknowns[0]
	}
	needed := func(by []string) bool {
		return slices.ContainsFunc(commands, func(command string) bool { return slices.Contains(by, command) })
	}
	for _, x := range c.ExtraArgs {
		if x.Unknown != nil && needed(x.Commands) {
			return x.Unknown
		}
	}
	for _, h := range c.Hooks {
		if h.Unknown != nil && h.Kind == config.BeforeHook && needed(h.Commands) {
			return h.Unknown
		}
	}
	return nil
}

// Unknown is the error of a command that needs a value which is not known yet.
type Unknown struct {
	// What is the thing that the value reaches.
	What string
	Uses []config.Use
}

func (u *Unknown) Error() string { return u.What + " is not known yet" }

// UnknownAt returns the error for a gap.
func UnknownAt(gap *config.Unknown) *Unknown {
	return &Unknown{What: fmt.Sprintf("%s (%s)", gap.Part, diag.Place(gap.Range)), Uses: gap.Uses}
}

// NotApplied explains an unknown by the upstreams that have no outputs. It is nil if there are none.
func (r *Runner) NotApplied(c *config.Config) error {
	if len(c.Missing) == 0 {
		return nil
	}
	var names []string
	for _, d := range c.Missing {
		names = append(names, r.Name(filepath.Dir(d.File)))
	}
	verb := "has"
	if len(names) > 1 {
		verb = "have"
	}
	return diag.At(c.Missing[0].Range, "Upstream not applied", fmt.Sprintf(
		"%s %s no outputs yet. Apply upstream first, or plan the stacks together with `terrace run-all plan` from a folder above them all.",
		strings.Join(names, " and "), verb))
}

// unknown returns the error for inputs that are not known, or nil.
func (j *Job) unknown(what string, variables ...string) *Unknown {
	u := &Unknown{What: what}
	for _, name := range variables {
		u.Uses = append(u.Uses, j.Inputs[name].Uses...)
	}
	if len(u.Uses) == 0 {
		u.Uses = j.Uses
	}
	return u
}

func (j *Job) requireKnown(unknown map[string]cty.Value) error {
	if len(unknown) == 0 {
		return nil
	}
	if err := j.r.NotApplied(j.Config); err != nil {
		return err
	}
	names := slices.Sorted(maps.Keys(unknown))
	return j.unknown(fmt.Sprintf("input %q", names[0]), names...)
}
