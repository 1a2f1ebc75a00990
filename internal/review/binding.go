package review

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/terrace-iac/terrace/internal/stack"
)

// Binding is what a plan was made from.
type Binding struct {
	// Engine is its name and version.
	Engine string `json:"engine,omitempty"`
	// Code maps files, from the root, to digests.
	Code map[string]string `json:"code,omitempty"`
	// Local lists those of them that another checkout need not have: git ignores them, or the plan
	// itself wrote them.
	Local []string `json:"local,omitempty"`
	// Values maps inputs and settings to digests; to "" where the value was not known.
	Values map[string]string `json:"values,omitempty"`
	// Settings is a digest of all that the stack resolved to, to the letter, or "" if a part was not known.
	// A difference costs only a new plan, so it takes in what Values leaves out.
	Settings string        `json:"settings,omitempty"`
	State    *StateVersion `json:"state,omitempty"`
	// SelfContained is set if the plan saw nothing but its inputs and its own resources.
	SelfContained bool `json:"self_contained,omitempty"`
	// UpstreamStates, for any other plan, is a digest of the versions of all the states above it.
	UpstreamStates string `json:"upstream_states,omitempty"`
	// Identity is set for a plan into a bundle, which another job may apply.
	Identity *Identity `json:"identity,omitempty"`
	// WayBack is as the function of that name gives it.
	WayBack string `json:"way_back,omitempty"`
	// Outline is the stack whose files are in Code. A bundle does not keep it.
	Outline *stack.Outline `json:"-"`
}

// StateVersion identifies one version of a state. Without a lineage there was none.
type StateVersion struct {
	Location string `json:"location,omitempty"`
	Lineage  string `json:"lineage,omitempty"`
	Serial   uint64 `json:"serial"`
}

// CodeChanges says how the code differs now, but for comments and layout. A new file counts only if the engine or terrace would
// read it unasked, since runs leave logs and reports in stacks' folders.
func (b Binding) CodeChanges(now map[string]string) []string {
	var changes []string
	for _, file := range slices.Sorted(maps.Keys(b.Code)) {
		switch digest, exists := now[file]; {
		case exists && !sameMeaning(b.Code[file], digest):
			changes = append(changes, file+" was edited")
		case !exists && !slices.Contains(b.Local, file):
			changes = append(changes, file+" was removed")
		}
	}
	for _, file := range slices.Sorted(maps.Keys(now)) {
		if _, bound := b.Code[file]; !bound && !slices.Contains(b.Local, file) && IsCode(file) {
			changes = append(changes, file+" was added")
		}
	}
	return changes
}

// FilesChanged is CodeChanges in which any new file counts, and any that this checkout had at the start
// of the apply. It is for a check that costs only a new plan.
func (b Binding) FilesChanged(start, now map[string]string) bool {
	for file, digest := range start {
		if now[file] != digest {
			return true
		}
	}
	for file := range now {
		if _, bound := b.Code[file]; !bound && !slices.Contains(b.Local, file) {
			return true
		}
	}
	return len(b.CodeChanges(now)) > 0
}

// IsCode reports whether the engine or terrace would read a file of this name unasked.
func IsCode(file string) bool {
	extension := path.Ext(strings.TrimSuffix(file, ".json"))
	return path.Base(file) != ".terraform.lock.hcl" && slices.Contains([]string{".tf", ".tofu", ".tfvars", ".hcl"}, extension)
}

// ValueChanges names the values that were known at the plan and are different now. One that is
// not known now either is left for later.
func (b Binding) ValueChanges(now map[string]string) []string {
	var changes []string
	for _, name := range slices.Sorted(maps.Keys(b.Values)) {
		switch digest, exists := now[name]; {
		case b.Values[name] == "" || (exists && digest == ""):
		case digest != b.Values[name]:
			changes = append(changes, name+" changed")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(now)) {
		if _, bound := b.Values[name]; !bound && now[name] != "" {
			changes = append(changes, name+" is new")
		}
	}
	return changes
}

// Change says how a state differs now, or returns "".
func (s StateVersion) Change(now StateVersion) string {
	switch {
	case s.Location != now.Location && s.Location != "" && now.Location != "":
		return fmt.Sprintf("its state was %s and is now %s", s.Location, now.Location)
	case s.Lineage == now.Lineage && s.Serial == now.Serial:
		return ""
	case s.Lineage == "":
		return "it had no state, and has one now"
	case now.Lineage == "":
		return "its state is gone"
	case s.Lineage != now.Lineage:
		return "its state was replaced by another"
	}
	return fmt.Sprintf("its state moved from serial %d to %d", s.Serial, now.Serial)
}
