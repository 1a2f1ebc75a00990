package runner

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/workdir"
)

// withExtraArgs puts a stack's extra_arguments before the user's own.
func withExtraArgs(s *Site, args engine.Args) engine.Args {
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
			if fsys.Exists(fsys.Abs(s.Dir, file)) || fsys.Exists(fsys.Abs(s.Spec.ModuleSource(), file)) {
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
func (r *Runner) FullArgs(s *Site, args engine.Args) engine.Args {
	return withExtraArgs(s, args).WithEnvironment(withExtraEnv(r.env, s.Config, args.Command()))
}

// Assigned names the variables that something other than inputs sets for a command.
func (r *Runner) Assigned(ctx context.Context, s *Site, args engine.Args) ([]string, error) {
	env, err := r.StackEnv(ctx, s.Dir)
	env = withExtraEnv(env, s.Config, args.Command())
	return slices.Concat(s.Assigned, workdir.AssignedBy(withExtraArgs(s, args), env, s.Dir, s.Spec.ModuleSource())), err
}

// findFiles makes relative paths on a command line lead where the user means. The engine runs in the
// working copy, which lacks hidden files and states, and has nothing above it.
func (j *Job) findFiles(args engine.Args) engine.Args {
	takesFile := args.Command() == "apply" || args.Command() == "show" || (len(args) > 1 && args[0] == "state" && args[1] == "push")
	return args.Rewrite(func(arg engine.Arg) []string {
		own := filepath.Join(j.Dir, arg.Value)
		reads := slices.Contains([]string{"var-file", "backend-config", "state", "target-file", "exclude-file"}, arg.Name) || (arg.Name == "" && takesFile)
		writes := slices.Contains([]string{"generate-config-out", "state-out", "backup", "state"}, arg.Name) && arg.Value != "-"
		switch {
		case filepath.IsAbs(arg.Value) || arg.Value == "":
			return arg.Words
		case !writes && (!reads || fsys.Exists(filepath.Join(j.copy.Dir(), arg.Value)) || !fsys.Exists(own)):
			return arg.Words
		case arg.Name == "":
			return []string{own}
		}
		return []string{"-" + arg.Name + "=" + own}
	})
}

// NamesSavedPlan reports whether an apply names a saved plan, itself or through extra_arguments.
func (s *Site) NamesSavedPlan(args engine.Args) bool { return withExtraArgs(s, args).PlanFile() != "" }
