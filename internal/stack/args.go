package stack

import (
	"slices"
	"strings"

	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/workdir"
)

// WithExtraArgs puts a stack's extra_arguments before the user's own.
func (s *Located) WithExtraArgs(args engine.Args) engine.Args {
	extra := engine.Args{args.Command()}
	for _, x := range s.ExtraArgs {
		if !slices.Contains(x.Commands, args.Command()) {
			continue
		}
		extra = append(extra, x.Arguments...)
		for _, file := range x.RequiredVarFiles {
			extra = append(extra, "-var-file="+file)
		}
		for i, file := range x.OptionalVarFiles {
			if slices.Contains(x.OptionalVarFiles[i+1:], file) {
				continue
			}
			if fsys.Exists(fsys.Abs(s.Folder(), file)) || fsys.Exists(fsys.Abs(s.Spec.ModuleSource(), file)) {
				extra = append(extra, "-var-file="+file)
			}
		}
	}
	if len(extra) == 1 {
		return args
	}
	if args.PlanFile() != "" {
		extra = extra.Without(engine.PlanFlags...)
	}
	all := args.Insert(extra[1:]...)
	if file := extra.PlanFile(); file != "" { // a saved plan named by extra_arguments must come last
		return all.AsApplyOf(file)
	}
	return all
}

// FullArgs returns a command line with all that the stack and the environment add to it.
func (s *Located) FullArgs(args engine.Args) engine.Args {
	return s.WithExtraArgs(args).WithEnvironment(WithExtraEnv(s.env, s.Config, args.Command()))
}

// Assigned names the variables that something other than inputs sets for a command.
func (s *Located) Assigned(args engine.Args) []string {
	env := WithExtraEnv(s.env, s.Config, args.Command())
	return slices.Concat(s.assigned, workdir.AssignedBy(s.WithExtraArgs(args), env, s.Folder(), s.Spec.ModuleSource()))
}

// NamesSavedPlan reports whether an apply names a saved plan, by any of the ways.
func (s *Located) NamesSavedPlan(args engine.Args) bool { return s.FullArgs(args).PlanFile() != "" }

// IsEphemeral reports whether arg sets a variable that no plan may keep.
func (s *Located) IsEphemeral(arg engine.Arg) bool {
	name, _, _ := strings.Cut(arg.Value, "=")
	return arg.Name == "var" && s.Module.Variables[name] != nil && s.Module.Variables[name].Ephemeral
}
