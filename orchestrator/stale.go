package orchestrator

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/bundle"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/runner"
)

// A reviewed is a stack's part of the bundle that is being applied.
type reviewed struct {
	*bundle.Entry
	bundle.Review
	progress bundle.Progress
}

func (v *reviewed) status() Status { return Status(v.Status) }

// load matches the selected stacks with the bundle's entries, and reads their files.
func (a *applying) load() error {
	a.reviews = map[*node]*reviewed{}
	err := a.checkEach(func(n *node) (err error) {
		path := a.project.Path(n.Dir)
		switch e := a.bundle.Entry(path); {
		case e == nil && a.bundle.Expects(path):
			return staleError("it was added since the plan")
		case e == nil || Status(e.Status) == Skipped:
			n.runs, n.result = false, StackResult{Status: Skipped, Reason: "it was not planned"}
		default:
			a.reviews[n], err = a.read(e)
		}
		return err
	})
	if err != nil {
		return err
	}
	if len(a.reviews) == 0 && len(a.selected) > 0 && len(a.bundle.Entries()) > 0 && a.req.Select.Narrows() && a.req.Select.Changed == "" && a.req.Select.Shards == 0 {
		return api.Stopf("the bundle has a plan for none of the selected stacks")
	}
	for _, e := range a.bundle.Entries() {
		dir := filepath.Join(a.project.Root, e.Path)
		if Status(e.Status).Pending() && fsys.Inside(a.req.Dir, dir) && !fsys.IsDir(dir) {
			return api.Stopf("the bundle is stale: it has a plan for %s, which is gone. Plan again", a.runner.Name(dir))
		}
	}
	return a.settleDirection()
}

func (a *applying) read(e *bundle.Entry) (*reviewed, error) {
	own := *e
	own.Args = lists.Map(e.Args, a.runner.Concrete)
	v := &reviewed{Entry: &own}
	var reviewErr, progressErr error
	v.Review, reviewErr = a.bundle.Review(e)
	v.progress, progressErr = a.bundle.Progress(e)
	if damaged, ok := errors.AsType[*bundle.DamagedError](errors.Join(reviewErr, progressErr)); ok {
		return v, staleError(damaged.Error())
	}
	return v, errors.Join(reviewErr, progressErr)
}

// settleDirection goes downstream first if the bundle destroys.
func (a *applying) settleDirection() error {
	var destroying, building []string
	for n, v := range a.reviews {
		if engine.Args(v.Args).Destroys() {
			destroying = append(destroying, n.Name)
		} else {
			building = append(building, n.Name)
		}
	}
	switch {
	case len(building) > 0 && len(destroying) > 0:
		return api.Stopf("the bundle destroys %s but not %s. Select one kind, or plan into separate folders", slices.Min(destroying), slices.Min(building))
	case len(building) > 0 && a.reverse:
		return api.Stopf("the bundle does not destroy. Plan with `terrace run-all plan -destroy`")
	}
	a.reverse = a.reverse || len(destroying) > 0
	return nil
}

func staleError(changes ...string) error {
	const shown = 5
	if len(changes) > shown {
		changes = append(changes[:shown:shown], fmt.Sprintf("%d more changes", len(changes)-shown))
	}
	return api.Stopf("its plan is stale: %s\nPlan again, and review the new plan.", strings.Join(changes, "; "))
}

// checkFresh holds every stack that is still to be applied against its binding.
func (a *applying) checkFresh(ctx context.Context) error {
	return a.checkAtOnce(func(n *node) error {
		v := a.reviews[n]
		if v.progress.Phase == bundle.Applied || v.Code == nil {
			return nil
		}
		changes, err := a.changesSincePlan(ctx, n, v)
		if err == nil && len(changes) > 0 {
			return staleError(changes...)
		}
		return err
	})
}

func (a *applying) changesSincePlan(ctx context.Context, n *node, v *reviewed) ([]string, error) {
	site, err := a.asPlanned(ctx, n, v, a.expected)
	if err != nil {
		// An edit is the likelier cause, and the more useful answer.
		if n.look != nil {
			if code, _, codeErr := a.binder.code(n.look, v.Args); codeErr == nil && len(v.CodeChanges(code)) > 0 {
				return v.CodeChanges(code), nil
			}
		}
		return nil, err
	}
	code, _, err := a.binder.code(site, v.Args)
	if err != nil {
		return nil, err
	}
	if v.Engine == "" { // it was deferred before its module was looked at, or with less of it
		code = onlyBound(code, v.Code)
	}
	changes := v.CodeChanges(code)
	if v.Engine == "" || site.Sketch == nil || len(site.Unknowns) > 0 {
		return changes, nil
	}
	if len(changes) == 0 && v.status() != Deferred {
		changes = v.ValueChanges(a.binder.values(site, v.Args))
	}
	changes = append(changes, a.unplannedFlags(site, v)...)
	if version, err := a.engineVersion(ctx, site); err != nil {
		return nil, err
	} else if version != v.Engine {
		changes = append(changes, fmt.Sprintf("it was planned with %s, and this is %s", v.Engine, version))
	}
	want := v.State
	if v.progress.Phase == bundle.Started {
		want = v.progress.State
	}
	if want == nil {
		return changes, nil
	}
	state, err := a.runner.State(ctx, n.Header)
	if err == nil {
		if change := want.Change(*a.stateVersion(site, state)); change != "" {
			changes = append(changes, change)
		}
	}
	return changes, err
}

func onlyBound(now, bound map[string]string) map[string]string {
	kept := map[string]string{}
	for file := range bound {
		if digest, ok := now[file]; ok {
			kept[file] = digest
		}
	}
	return kept
}

// unplannedFlags names the flags of the apply that would have made another plan.
func (a *applying) unplannedFlags(site *runner.Site, v *reviewed) []string {
	var changes []string
	planned := engine.Args(v.Args)
	for _, arg := range shaping(a.args).Without("destroy", "refresh").Parse() {
		if !slices.Contains(lists.Map(planned.Values(arg.Name), a.runner.Portable), a.runner.Portable(arg.Value)) && !isEphemeral(site, arg) {
			changes = append(changes, fmt.Sprintf("it was not planned with this -%s", arg.Name))
		}
	}
	return changes
}

// asPlanned resolves a stack as its plan did, but for the upstreams' outputs.
func (a *applying) asPlanned(ctx context.Context, n *node, v *reviewed, upstream func(context.Context, config.Dependency, bool) (config.Outputs, error)) (*runner.Site, error) {
	c, err := a.runner.Loader.Resolve(ctx, n.Header, config.Options{Upstream: upstream, Args: v.Args, Moment: v.Moment})
	if err != nil {
		return nil, err
	}
	site, err := a.runner.Locate(ctx, c)
	if errors.Is(err, runner.ErrSourceUnknown) {
		return &runner.Site{Config: c}, nil
	}
	return site, err
}

// expected gives the outputs that an upstream will have at its downstream's turn.
func (a *applying) expected(ctx context.Context, d config.Dependency, _ bool) (config.Outputs, error) {
	n := a.byFile[d.File]
	if v := a.reviews[n]; v != nil && !a.reverse && v.progress.Phase != bundle.Applied {
		if f, ok, err := a.futureIn(ctx, a.bundle, v.Entry, n.Header); ok || err != nil {
			return f.Outputs, err
		}
	}
	return a.runner.Current(ctx, d, false)
}
