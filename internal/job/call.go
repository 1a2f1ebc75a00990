package job

import (
	"context"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/module"
	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/state"
	"github.com/terrace-iac/terrace/internal/workdir"
)

// A call is one command of the engine, ready to run.
type call struct {
	args   engine.Args
	env    process.Env
	module *module.Module
	inputs workdir.Inputs
	// assigned names the variables that are set otherwise than by inputs.
	assigned []string
	// hold, if set, takes stdout instead of the user.
	hold io.Writer
	// state, if set, is the one that the engine is about to find.
	state *state.State
	// bare keeps the broker out of it.
	bare bool
	// offline has the providers, as NAMESPACE/TYPE, whose settings a preview does not know. It is not made
	// unless the broker keeps them from reaching anything, and is deferred for the reason blind.
	offline []string
	blind   error
	// unwritten has the files whose content a preview takes as unknown.
	unwritten []string
	// reads has the module's reads of states, if a preview gives any of them planned outputs.
	reads []module.PlannedRead
}

// previews reports whether the call is a plan of rewritten code.
func (c *call) previews() bool { return len(c.inputs.Unknown)+len(c.unwritten)+len(c.reads) > 0 }

// fullArgs returns the command line with the flags that the engine adds from the environment.
func (c *call) fullArgs() engine.Args { return c.args.WithEnvironment(c.env) }

// commandEnv returns the environment of some commands, without the inputs. Later commands win.
func (j *Job) commandEnv(ctx context.Context, commands ...string) (process.Env, error) {
	if commands[0] == "init" {
		commands = append([]string{j.initFor}, commands...)
	}
	env, err := j.r.CommandEnv(ctx, j.Config, commands...)
	return j.Spec.WithDataDir(env), err
}

// prepare adds the stack's extra arguments, environment and inputs to a command line.
func (j *Job) prepare(ctx context.Context, args engine.Args) (*call, error) {
	env, err := j.commandEnv(ctx, args.Command())
	if err != nil {
		return nil, err
	}
	c := &call{args: j.findFiles(j.WithExtraArgs(args))}
	if c.module, err = j.loadModule(env); err != nil {
		return nil, err
	}
	c.assigned = append(j.copy.Assigned(), workdir.AssignedBy(c.args, env, j.copy.Dir())...)
	c.inputs = workdir.RouteInputs(j.Config, c.module, c.assigned)
	c.env = c.inputs.Env.With(env)
	if args.NeedsInputs() {
		for _, warning := range c.inputs.Warnings {
			j.warnOnce(warning)
		}
	}
	if c.args.PlanFile() != "" {
		c.keepForSavedPlan()
	}
	return c, nil
}

// loadModule reads the working copy as it is now: a hook may have added to it.
func (j *Job) loadModule(env process.Env) (*module.Module, error) {
	m, err := j.r.Modules.Load(j.copy.Dir(), j.Engine.Tofu)
	if err != nil {
		return nil, fmt.Errorf("in the working copy: %w", err)
	}
	m.DataDir = j.Spec.DataDir(env)
	return m, nil
}

// keepForSavedPlan takes away the variables whose values a saved plan has: it refuses new ones.
func (c *call) keepForSavedPlan() {
	early := c.module.InitVariables()
	for name, v := range c.module.Variables {
		if !v.Ephemeral && !slices.Contains(early, name) {
			delete(c.env, "TF_VAR_"+name)
			delete(c.inputs.File, name)
		}
	}
}

// readEnv is the environment of a call that reads a state or a plan, and needs next to no inputs.
func (j *Job) readEnv(ctx context.Context, commands ...string) (process.Env, error) {
	env, err := j.commandEnv(ctx, commands...)
	inputs := workdir.RouteInputs(j.Config, j.Module, nil).Env
	maps.DeleteFunc(inputs, func(name, _ string) bool {
		return !slices.Contains(j.Module.InitVariables(), strings.TrimPrefix(name, "TF_VAR_"))
	})
	return inputs.With(env), err
}

// findFiles makes relative paths on a command line lead where the user means. The engine runs in the
// working copy, which lacks hidden files and states, and has nothing above it.
func (j *Job) findFiles(args engine.Args) engine.Args {
	takesFile := args.Command() == "apply" || args.Command() == "show" || (len(args) > 1 && args[0] == "state" && args[1] == "push")
	return args.Rewrite(func(arg engine.Arg) []string {
		own := filepath.Join(j.Folder(), arg.Value)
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
