package stack

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/diag"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/project"
	"github.com/terrace-iac/terrace/internal/suggest"
	"github.com/terrace-iac/terrace/internal/workdir"
)

// Upstream loads the stack that a dependency names.
func (l *Locator) Upstream(ctx context.Context, d config.Dependency) (*config.Header, error) {
	if l.Loader.IsFile(d.File) {
		return l.Loader.Load(ctx, d.File)
	}
	dir := filepath.Dir(d.File)
	detail := fmt.Sprintf("%s has no %s.", diag.Path(dir), config.StackFile)
	if blueprint, _, generated := strings.Cut(dir, config.GeneratedDir); generated && !fsys.Exists(filepath.Join(blueprint, config.GeneratedDir)) {
		detail = fmt.Sprintf("%s is not generated yet. Run `terrace stack generate` in %s.", diag.Path(dir), diag.Path(filepath.Clean(blueprint)))
	} else if workdir.HasModule(dir) {
		detail += fmt.Sprintf(" If it is a plain root module, add it to roots in %s.", project.File)
	} else if !fsys.Exists(dir) {
		siblings := lists.Map(fsys.Subfolders(filepath.Dir(dir)), filepath.Base)
		detail = fmt.Sprintf("There is no folder %s.%s", diag.Path(dir), suggest.Hint(filepath.Base(dir), siblings))
	}
	return nil, diag.At(d.Range, "Missing upstream stack", detail)
}

// UnknownError is the error of a command that needs a value which is not known yet.
type UnknownError struct {
	// What is the thing that the value reaches.
	What string
	Uses []config.Use
}

func (u *UnknownError) Error() string { return u.What + " is not known yet" }

// UnknownAt returns the error for a setting that is not known.
func UnknownAt(u *config.Unknown) *UnknownError {
	return &UnknownError{What: fmt.Sprintf("%s (%s)", u.Part, diag.Place(u.Range)), Uses: u.Uses}
}

// NotApplied explains an unknown by the upstreams that have no outputs. It is nil if there are none.
func (l *Locator) NotApplied(c *config.Config) error {
	if len(c.Missing) == 0 {
		return nil
	}
	names := lists.Map(c.Missing, func(d config.Dependency) string { return l.Name(filepath.Dir(d.File)) })
	subject, verb := strings.Join(names, " and "), "has"
	if len(names) > 1 {
		verb = "have"
	}
	if l.NoDependencyOutputs {
		return diag.At(c.Missing[0].Range, "No outputs", fmt.Sprintf(
			"With --no-dependency-outputs, %s %s none, and no mock_outputs are allowed for this command.", subject, verb))
	}
	if i := slices.IndexFunc(c.Missing, func(d config.Dependency) bool { return d.MocksWithheld }); i >= 0 {
		return api.Stopf("%s %s no outputs yet, and mock_outputs are not put into a state (%s)\n"+
			"Apply %[1]s first. If the mocks are meant to be applied, add \"apply\" to mock_outputs_allowed_terraform_commands.",
			subject, verb, diag.Place(c.Missing[i].Range))
	}
	return diag.At(c.Missing[0].Range, "Upstream not applied", fmt.Sprintf(
		"%s %s no outputs yet. Apply upstream first, or plan the stacks together with `terrace run-all plan` from a folder above them all.",
		subject, verb))
}

// MockWarning words the warning that the mocks for an upstream can reach a state.
func (l *Locator) MockWarning(m config.Mock) string {
	return fmt.Sprintf("Mock outputs stand in for those of %s, and can reach this stack's state.", l.Name(filepath.Dir(m.File)))
}
