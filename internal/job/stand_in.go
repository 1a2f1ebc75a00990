package job

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/state"
	"github.com/terrace-iac/terrace/internal/value"
	"github.com/terrace-iac/terrace/internal/workdir"
)

// The engine cannot look at a new stack on gcs or azurerm without writing an empty state, which a plan must
// not do, and often may not. So for the length of a job that only reads, an empty local state stands in.
// A plan that is made on it names that state, and so is never applied.

// standInFile sorts after the override files that people write, so it wins.
const standInFile = "zz_terrace_stand_in_override.tf"

// mayStandIn reports whether the job only reads, and its backend is of that kind.
func (j *Job) mayStandIn(args engine.Args) bool {
	return state.WritesOnFirstLook(j.State.Type) && !j.copy.Lent &&
		((j.r.Args.Command() == "plan" && !j.opts.Quiet) || (j.opts.Quiet && args.Command() == "output"))
}

// initOrStandIn is the automatic init. The stand-in serves if the state is known not to be there, or the engine
// finds so and may not write. A plan for a file of the user's is to be applied, so for that the engine is tried first.
func (j *Job) initOrStandIn(ctx context.Context, args engine.Args) error {
	if last := j.copy.RecallInit(); !j.mayStandIn(args) || !needsBackend(args) || (last.Location != "" && last.Backend != "") {
		return j.autoInit(ctx, args)
	}
	if read, err := j.readDirectly(ctx); err != nil || read.Exists() || j.HasSetupHooks() || j.FullArgs(j.r.Args).Has("out") {
		if err = j.autoInit(ctx, args); !state.RefusedFirstWrite(err) {
			return err
		}
	}
	j.say(api.Debug, "The stack has no state yet, so an empty one stands in.")
	path := value.Literal(cty.StringVal(filepath.ToSlash(filepath.Join(j.copy.Base(), "stand-in", "empty.tfstate")))).Bytes()
	folder := value.Literal(cty.StringVal(filepath.ToSlash(filepath.Join(j.copy.Base(), "stand-in")))).Bytes()
	code := fmt.Appendf(nil, "terraform {\n  backend \"local\" {\n    path          = %s\n    workspace_dir = %s\n  }\n}\n", path, folder)
	j.standsIn = true
	if err := os.WriteFile(filepath.Join(j.copy.Dir(), standInFile), code, 0o600); err != nil {
		return err
	}
	return j.autoInit(ctx, args)
}

// dropStandIn leaves the working copy as one whose backend has never been set up. It is also called when a
// job starts, in case the last one was killed.
func (j *Job) dropStandIn() error {
	file := filepath.Join(j.Spec.LastDir(), standInFile)
	if !fsys.Exists(file) {
		return nil
	}
	last := j.copy.RecallInit()
	record := filepath.Join(j.Spec.DataDir(j.r.dataEnv(j.r.Environment(), j.Config)), "terraform.tfstate")
	err := errors.Join(fsys.Remove(record), j.copy.SaveInit(workdir.Init{Code: last.Code, Hooks: last.Hooks, BackendArgs: last.BackendArgs}))
	if err != nil {
		return err
	}
	return fsys.Remove(file)
}
