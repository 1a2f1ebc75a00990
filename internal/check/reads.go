package check

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/module"
	"github.com/terrace-iac/terrace/internal/stack"
	"github.com/terrace-iac/terrace/internal/state"
	"github.com/terrace-iac/terrace/internal/suggest"
	"github.com/terrace-iac/terrace/internal/tree"
)

// reads holds the stack's terraform_remote_state blocks against the stacks that have those states.
func (x *checker) reads(ctx context.Context, t *tree.Tree, e *tree.Entry) {
	var files []string
	for _, read := range x.located.States {
		if !read.Location.Known() {
			x.skip(read.Range, "Which state this reads", "its settings take a value that only the engine has")
		} else if file := t.Owners(ctx).Of(read.Location); file == "" {
			x.unknownState(t.Owners(ctx), read)
		} else if !slices.Contains(files, file) {
			files = append(files, file)
			x.crossEnvironment(t, filepath.Dir(file), read.Range)
			x.readOutputs(ctx, read, file)
		}
	}
	for _, read := range e.Circular {
		x.warn(Cycle, read.Range, read.String(), "Move what they need of one another to a new stack.")
	}
}

func (x *checker) unknownState(owners *tree.Owners, read stack.StateRead) {
	if owners.MayHave(read.Backend.AsString(), read.Location) {
		x.skip(read.Range, "Whether a stack has the state "+read.Location.Shown(), "that depends on its workspace, or on what its init is given")
		return
	}
	message := fmt.Sprintf("No stack has the state %s.", read.Location.Shown())
	hint := strings.TrimSpace(suggest.Hint(read.Location.Shown(), lists.Map(owners.Locations(), state.Location.Shown)))
	if read.Location.IsFile() && !fsys.Exists(read.Location.Place) {
		x.fail(UnknownState, read.Range, message, cmp.Or(hint, "Check the path. A root module with no backend block and no state yet must be named by roots in terrace.hcl."))
		return
	}
	x.warn(UnknownState, read.Range, message, cmp.Or(hint, "Check the settings. If it is kept elsewhere, plans read it as it is today."))
}

// readOutputs reports the outputs that the module takes from an upstream's state, and that this does not declare.
func (x *checker) readOutputs(ctx context.Context, read stack.StateRead, file string) {
	name := x.l.Name(filepath.Dir(file))
	s, why := x.upstream(ctx, file)
	if s == nil {
		x.skip(read.Range, "The outputs of "+name, why)
		return
	}
	declared := map[string]cty.Value{}
	for output := range s.Module.Outputs {
		declared[output] = cty.DynamicVal
	}
	for _, missing := range x.located.Module.MissingOutputs(x.l.PlanSurroundings(x.located), func(other module.StateRead) cty.Value {
		if x.located.Locate(other).Location == read.Location {
			return cty.ObjectVal(declared)
		}
		return cty.DynamicVal
	}) {
		message, advice := fmt.Sprintf("%s has no output %q.", name, missing.Name), outputAdvice(s, missing.Name, "Declare it in that stack's module.")
		switch doubt := x.doubt(s, outputsDoubts...); {
		case doubt != "":
			x.skip(missing.Range, fmt.Sprintf("Whether %s has an output %q", name, missing.Name), "its module declares none, but "+doubt+" may")
		case missing.Sure:
			x.fail(UnknownOutput, missing.Range, message, advice)
		default:
			x.warn(UnknownOutput, missing.Range, message, advice)
		}
	}
}
