package run

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/bundle"
	"github.com/terrace-iac/terrace/internal/check"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/job"
	"github.com/terrace-iac/terrace/internal/value"
)

// Command is the work of running the engine's command in every stack.
func Command(ctx context.Context, r *Run) (Outcomes, error) {
	switch req := r.Request; {
	case (req.Verify || req.Resume) && !r.Args.Applies():
		return nil, fmt.Errorf("--verify and --resume are for apply and destroy, not %s", r.Args.Command())
	case req.FinishDeletions && (req.OutDir == "" || r.Args.Command() != "apply"):
		return nil, errors.New("--finish-deletions is for the apply of a bundle, with --out-dir. Without one, any apply finishes them")
	case req.HoldDeletions && (req.Verify || req.FinishDeletions):
		return nil, errors.New("--hold-deletions leaves something to do, so it goes with neither --verify nor --finish-deletions")
	case req.OutDir != "" && r.Args.PlanFile() != "":
		return nil, errors.New("give either --out-dir or a plan file, not both")
	case r.Args.Command() == "plan":
		return r.planCommand(ctx)
	case r.Args.Applies():
		return r.applyCommand(ctx)
	case r.Args.Command() == "show" && req.OutDir != "":
		return r.showBundle(ctx)
	}
	args := r.Args
	if args.NeedsInputs() && !args.NeedsTerminal() || args.Command() == "init" {
		args = args.Insert("-input=false")
	}
	return r.Walk(ctx, r.writingPhase(ctx), Gated(func(ctx context.Context, t *Turn) error {
		return t.withJob(ctx, args, api.Terminal{}, func(j *job.Job) error { return t.runDirect(ctx, j, args) })
	}))
}

// preflight stops a plan or an apply for the mistakes that are sure to fail it, before any engine runs.
func (r *Run) preflight(ctx context.Context) error {
	if err := r.owners.guard(ctx); err != nil {
		return err
	}
	if r.Stacks.Reverse || r.Args.PlanFile() != "" || (r.Args.Applies() && r.Request.OutDir != "") {
		return nil // these run on what states and saved plans have, whatever the modules declare now
	}
	running := func(file string) bool { return r.Stacks.runs(r.Stacks.byFile[file]) && !r.Request.IgnoreOrder }
	return r.checkAll(func(n *Node) error { return check.SureError(ctx, r.Runner.Locator, n.Header, r.Args, running) })
}

func (r *Run) openBundle() (*bundle.Bundle, error) {
	b, err := bundle.Open(fsys.Abs(r.Request.Dir, r.Request.OutDir), r.Request.PlanKey)
	return b, bundle.Unusable(err)
}

// showBundle runs the engine's show on each saved plan.
func (r *Run) showBundle(ctx context.Context) (Outcomes, error) {
	b, err := r.openBundle()
	if err != nil {
		return nil, err
	}
	return r.Walk(ctx, Phase{Name: "show"}, Gated(func(ctx context.Context, t *Turn) error {
		saved := &job.Plan{}
		if e := b.Entry(r.path(t.Node)); e != nil {
			reviewed, err := b.Review(e)
			if err != nil {
				return err
			}
			saved.File, saved.LockFile = reviewed.File, reviewed.LockFile
		}
		if saved.File == nil {
			t.End(api.Skipped, "it has no saved plan; --json-out-dir also writes previews")
			return nil
		}
		return t.withJob(ctx, r.Args, api.Terminal{}, func(j *job.Job) error { return j.ShowSaved(ctx, r.Args, saved) })
	}))
}

// ReadOutputs is the work of putting each stack's current outputs into all, by path and name.
func ReadOutputs(all map[string]map[string]json.RawMessage) Work {
	var mu sync.Mutex
	return func(ctx context.Context, r *Run) (Outcomes, error) {
		return r.Walk(ctx, Phase{Name: "output"}, Gated(func(ctx context.Context, t *Turn) error {
			current, err := r.Runner.State(ctx, t.Header)
			if err != nil {
				return err
			}
			outputs := map[string]json.RawMessage{}
			for name, v := range current.Outputs {
				outputs[name] = value.JSON(v)
			}
			mu.Lock()
			defer mu.Unlock()
			all[t.Name] = outputs
			return nil
		}))
	}
}
