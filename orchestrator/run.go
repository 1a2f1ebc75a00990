package orchestrator

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/terrace-iac/terrace/graph"
	"github.com/terrace-iac/terrace/internal/capacity"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/journal"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/policy"
	"github.com/terrace-iac/terrace/internal/project"
	"github.com/terrace-iac/terrace/internal/runner"
	"github.com/terrace-iac/terrace/internal/tree"
)

// Run runs the engine's command in every selected stack, in the order of their dependencies.
//
// The error is nil only if all went well; changes in a plan are no error. The result is never nil.
// When ctx ends, nothing new starts, and Run returns once the running engines have saved and unlocked.
func Run(ctx context.Context, req Request) (*Result, error) {
	return perform(ctx, req, onMany, (*run).everyStack)
}

// A run is the state of one request.
type run struct {
	*reporter
	mode    mode
	req     Request
	args    engine.Args
	started time.Time
	// piped lists the folders that hold copies of pipes.
	piped []string

	runner   *runner.Runner
	tree     *tree.Tree
	policies *policy.Set // nil if there are none
	gate     *capacity.Gate
	record   record
	claims   claims

	// nodes holds the selected stacks and all that is upstream of them, by name and by stack file.
	nodes    map[string]*node
	byFile   map[string]*node
	selected []*node // upstreams first
	graph    *graph.Graph[string]
	// reverse is set if downstreams go first.
	reverse bool
	// ordered is set if the order is kept whatever the request says, and halted once --fail-fast has struck.
	ordered bool
	halted  *atomic.Bool
	// bound is set if a review binds the apply, and planned is then the command line that was reviewed.
	bound   bool
	planned engine.Args
	// exitCode, if set, is the engine's own, for a single stack.
	exitCode int
	drift    DriftReport
}

// A node is a stack in a run.
type node struct {
	*tree.Entry
	// runs is set if it is selected, and not skipped.
	runs bool
	// height is the length of the longest chain that waits for it.
	height int
	// look is the stack as far as it is known before its turn. Its Sketch may be nil.
	look   *runner.Site
	result StackResult
	hooks  []runner.HookResult
	// site is the stack as it was last run.
	site *runner.Site
	// bundled is set once it is in the bundle that the run writes.
	bundled bool
}

// A mode is the kind of run.
type mode int

const (
	onOne mode = iota
	onMany
	// aside only looks at many stacks, in working copies of its own.
	aside
)

func perform(ctx context.Context, req Request, how mode, do func(*run, context.Context) error) (*Result, error) {
	r := &run{mode: how, req: req, args: req.Args, started: time.Now(), reporter: &reporter{onEvent: req.OnEvent, warnings: map[string][]string{}}}
	defer r.removePiped()
	err := r.open(ctx)
	if err == nil {
		defer r.gate.Close()
		err = r.runner.Secrets.Error(do(r, ctx))
	}
	return r.finish(ctx, err)
}

func (r *run) open(ctx context.Context) (err error) {
	if len(r.args) == 0 {
		return errors.New("the request has no command for the engine")
	}
	if r.req.Dir, err = filepath.Abs(r.req.Dir); err != nil {
		return err
	}
	if !fsys.IsDir(r.req.Dir) {
		return fmt.Errorf("there is no folder %s", r.req.Dir)
	}
	if err := r.keepPiped(); err != nil {
		return err
	}
	if r.project, err = project.Load(r.req.Dir); err != nil {
		return err
	}
	r.record = record{Journal: journal.Journal{Dir: filepath.Join(r.project.Root, project.DataDir)}, id: journal.NewID(r.started)}
	if r.args.NeedsInputs() || r.args.WritesState() {
		r.logs = &journal.Logs{Journal: r.record.Journal, ID: r.record.id}
	}
	r.name = func(dir string) string { return fsys.Rel(r.req.Dir, dir) }
	r.tree = r.newTree(false)
	r.runner, r.reverse = r.tree.Runner, r.args.Destroys()
	if paths := r.project.PolicyPaths(); len(paths) > 0 && (r.args.Command() == "plan" || r.args.Applies()) {
		if r.policies, err = policy.Load(ctx, paths); err != nil {
			return err
		}
	}
	r.gate = capacity.NewGate(r.req.Parallelism, newMeter())
	return nil
}

// newMeter is replaced by the tests, to which the CPU is always idle.
var newMeter = capacity.NewMeter

// newTree returns a tree that remembers nothing yet.
func (r *run) newTree(offline bool) *tree.Tree {
	return tree.New(r.project, runner.New(runner.Options{
		Settings: r.req.Settings, Root: r.project.Root, Dir: r.req.Dir, Args: r.args, All: r.mode != onOne, Aside: r.mode == aside, Offline: offline, Emit: r.message,
	}))
}

func (r *run) everyStack(ctx context.Context) error {
	r.noteBeginning()
	if err := r.selectStacks(ctx); err != nil {
		return err
	}
	return r.dispatch(ctx)
}

func (r *run) dispatch(ctx context.Context) error {
	if err := r.checkRequest(); err != nil {
		return err
	}
	if err := r.preflight(ctx); err != nil {
		return err
	}
	switch {
	case r.args.Command() == "plan":
		return r.planCommand(ctx)
	case r.args.Applies():
		return r.applyCommand(ctx)
	case r.args.Command() == "show" && r.req.OutDir != "":
		return r.showBundle(ctx)
	}
	r.startRecord(ctx)
	return r.walk(ctx, r.args.Command(), r.gated(func(ctx context.Context, n *node) error {
		args := r.args
		if args.NeedsInputs() && !args.NeedsTerminal() || args.Command() == "init" {
			args = args.Insert("-input=false")
		}
		return r.runStack(ctx, n, args, runner.Console{})
	}))
}

func (r *run) say(n *node, kind runner.Kind, format string, args ...any) {
	dir := ""
	if n != nil {
		dir = n.Dir
	}
	r.runner.Say(dir, kind, fmt.Sprintf(format, args...))
}

// active returns the stacks that are to run, upstreams first.
func (r *run) active() []*node {
	return lists.Filter(r.selected, func(n *node) bool { return n.runs })
}
