package config

import (
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/value"
)

// mockRules is what a dependency block says about its mock_outputs.
type mockRules struct {
	present bool
	// commands is mock_outputs_allowed_terraform_commands.
	commands []string
	// merge is how mocks join outputs that exist: "shallow", "deep_map_only", or "" for not at all.
	merge string
}

// readMockRules gives rules even with an error: trees get by with a wrong word for the strategy, as
// long as there is nothing to merge.
func readMockRules(b *block) (mockRules, error) {
	merge, err := b.choice("mock_outputs_merge_strategy_with_state", "no_merge", "shallow", "deep_map_only")
	switch {
	case err != nil || merge == "no_merge":
		merge = ""
	case merge == "" && b.flag("mock_outputs_merge_with_state"):
		merge = "shallow"
	}
	return mockRules{
		present:  b.attrs["mock_outputs"].value != cty.NilVal,
		commands: b.texts("mock_outputs_allowed_terraform_commands"),
		merge:    merge,
	}, err
}

// allow reports whether mocks may stand in for a command. One that would put them into a state
// needs the stack file's word for that: its name among the commands, or a merge strategy.
func (m mockRules) allow(args engine.Args) bool {
	switch {
	case !m.present:
		return false
	case len(m.commands) > 0:
		return slices.Contains(m.commands, args.Command()) ||
			(args.Command() == "apply" && args.Destroys() && slices.Contains(m.commands, "destroy"))
	}
	return m.merge != "" || !args.StoresInputs()
}

// allowApplyOf reports whether the plan of a command may be applied, if mocks went into it.
func (m mockRules) allowApplyOf(args engine.Args) bool {
	return m.allow(engine.Args{"apply"}) || (args.Destroys() && m.allow(engine.Args{"destroy"}))
}

// mergeMocks adds mocks to an upstream's outputs, as deep as how says.
func (u *upstream) mergeMocks(how string, rules mockRules) {
	// An output that the module declares and the state lacks is null. Only a merge replaces that.
	keepsNull := u.Declared != nil && (rules.merge == "" || !u.inApply)
	for name, mock := range value.Members(u.Mocks) {
		actual, exists := u.Values[name]
		switch {
		case !exists && keepsNull && slices.Contains(u.Declared(), name):
			continue
		case !exists && how != "":
		case exists && how == "deep_map_only":
			mock = mergeValues(mock, actual, false)
			if string(value.JSON(mock)) == string(value.JSON(actual)) {
				continue
			}
		default:
			continue
		}
		u.Values[name], u.mocked = mock, append(u.mocked, name)
	}
}

func (u *upstream) mockUnknowns() {
	for name, mock := range value.Members(u.Mocks) {
		if planned, exists := u.Values[name]; !exists || !planned.IsWhollyKnown() {
			u.Values[name], u.mocked = mock, append(u.mocked, name)
		}
	}
	u.Unknown, u.inApply = false, false
}
