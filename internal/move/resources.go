package move

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/job"
	"github.com/terrace-iac/terrace/internal/journal"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/orphan"
	"github.com/terrace-iac/terrace/internal/plan"
	"github.com/terrace-iac/terrace/internal/project"
	"github.com/terrace-iac/terrace/internal/secret"
	"github.com/terrace-iac/terrace/internal/stack"
	"github.com/terrace-iac/terrace/internal/state"
	"github.com/terrace-iac/terrace/internal/suggest"
	"github.com/terrace-iac/terrace/internal/tree"
)

// Resources is a move of objects from one stack's state to another's. They are written to the second and read
// back before they leave the first, so a kill leaves them in both at worst, and the same command finishes.
// The caller must Close it.
type Resources struct {
	From, To End
	// Objects are the managed ones that move.
	Objects []plan.Relocation
	// Backups is the folder with both states as they were, once they have been changed.
	Backups string
	// Secrets hides the instance keys that are secrets, once the states have been read.
	Secrets secret.Masker

	t        *tree.Tree
	r        *job.Runner
	carried  secret.Places
	asked    []plan.Relocation
	book     journal.Journal
	handover journal.Handover
	resumed  bool
}

// End is one of the two stacks.
type End struct {
	Name string
	// Gone is set for a stack that has been removed.
	Gone bool

	dir      string
	store    *state.Detached
	located  *stack.Located
	pulled   *state.State
	document *state.Document
	unlock   func()
}

// PrepareResources finds the two states. addresses are values of --resource. The first stack may have been
// removed. Unless forced, it refuses an address that the second stack's code lacks.
func PrepareResources(ctx context.Context, t *tree.Tree, from, to string, addresses []string, force bool) (*Resources, error) {
	asked, err := parseResources(addresses)
	if err != nil {
		return nil, err
	}
	from, to = throughLinks(t.Locator.Root, from), throughLinks(t.Locator.Root, to)
	m := &Resources{
		From: End{Name: t.Locator.Name(from), dir: from, unlock: func() {}}, To: End{Name: t.Locator.Name(to), dir: to, unlock: func() {}},
		t: t, r: job.NewRunner(t, job.UsualCopies), asked: asked,
		book:     journal.Journal{Dir: filepath.Join(t.Project.Root, project.DataDir)},
		handover: journal.Handover{From: t.Project.Path(from), To: t.Project.Path(to), Resources: slices.Sorted(slices.Values(lists.Map(asked, spell)))},
	}
	if err := m.findUnfinished(); err != nil {
		return nil, err
	}
	if err := m.findStores(ctx, from, to); err != nil || force {
		return m, err
	}
	return m, m.checkDeclared()
}

// Close gives back the locks, and removes what the move has in temporary folders. m may be nil.
func (m *Resources) Close() {
	if m == nil {
		return
	}
	for _, end := range []End{m.From, m.To} {
		end.unlock()
		end.store.Close()
	}
}

func (m *Resources) findUnfinished() error {
	all, err := m.book.Handovers()
	ends := []string{m.handover.From, m.handover.To}
	for _, h := range all {
		if h.From == ends[0] && h.To == ends[1] && slices.Equal(h.Resources, m.handover.Resources) {
			m.resumed = true
		} else if slices.Contains(ends, h.From) || slices.Contains(ends, h.To) {
			return h.Unfinished(func(path string) string { return m.t.Locator.Name(filepath.Join(m.t.Project.Root, path)) })
		}
	}
	return err
}

func (m *Resources) findStores(ctx context.Context, from, to string) (err error) {
	r := m.r
	w := newWorld(nil, r, unchanged)
	open := func(end *End, dir string) (err error) {
		if end.store, end.located, err = w.store(ctx, m.t.FileIn(dir)); err != nil {
			return inStack(end.Name, err)
		}
		if end.located.HasHooksBefore("plan", "apply") && end.store.Workspace == state.Default && !end.store.Single() {
			if all, err := end.store.Workspaces(ctx); err != nil || len(all) > 1 {
				return inStack(end.Name, cmp.Or(err, errors.New("it has several workspaces, and its hooks may choose any: name one with TF_WORKSPACE")))
			}
		}
		return inStack(end.Name, r.RequireSaved(ctx, &config.Header{Dir: end.located.Dir, File: m.t.FileIn(dir), Plain: end.located.Plain}))
	}
	if !r.Loader.IsFile(m.t.FileIn(to)) {
		return fmt.Errorf("there is no stack in %s: write its code first", m.To.Name)
	}
	if err := open(&m.To, to); err != nil {
		return err
	}
	if m.From.Gone = !r.Loader.IsFile(m.t.FileIn(from)); !m.From.Gone {
		err = open(&m.From, from)
	} else if past, recallErr := orphan.Recall(ctx, m.t, from); recallErr != nil {
		return recallErr
	} else if m.From.store = formerStore(past, &pair{oldDir: from, to: m.To.store}); m.From.store == nil {
		return fmt.Errorf("there is no stack in %s, and neither git nor the journal tells where its state was", m.From.Name)
	}
	if err == nil && m.From.location() == m.To.location() {
		return fmt.Errorf("%s and %s have one state: within that, use a moved block", m.From.Name, m.To.Name)
	}
	r.HideStatesAt(m.To.located, unchanged)
	return cmp.Or(err, r.AutoBootstrap(ctx, m.To.located))
}

func (e *End) location() state.Location { return e.store.Location(e.store.Workspace) }

// checkDeclared keeps an object from a state whose next apply would delete it.
func (m *Resources) checkDeclared() error {
	s := m.To.located
	blocks := s.Module.Blocks()
	for _, r := range m.asked {
		if !s.HasSetupHooks() && len(s.Unknowns) == 0 && !slices.ContainsFunc(blocks, func(block string) bool {
			_, within := plan.Within(block, r.To)
			return within
		}) {
			return api.Stopf("the code of %s has no %s, so its next apply would delete that.%s Move the code first, or pass --force",
				m.To.Name, r.To, suggest.Hint(plan.BlockOf(r.To), blocks))
		}
	}
	return nil
}

// Inspect reads both states, and finds the objects. It takes no lock.
func (m *Resources) Inspect(ctx context.Context) error {
	if err := m.each(func(e *End) error { return e.pull(ctx) }); err != nil {
		return err
	}
	if m.From.document == nil {
		return fmt.Errorf("%s has no state at %s", m.From.Name, m.From.location().Shown())
	}
	if m.To.document == nil {
		m.To.document = m.From.document.Blank()
	}
	for _, r := range m.asked {
		if !hasWithin(m.From.document, r.From) && !hasWithin(m.To.document, r.To) {
			blocks := lists.Map(m.From.document.Objects(), func(o *state.Object) string { return plan.BlockOf(o.Address) })
			return fmt.Errorf("the state of %s has no %s.%s", m.From.Name, r.From, suggest.Hint(r.From, blocks))
		}
	}
	m.traceSecrets(ctx)
	var err error
	m.Objects, err = handOver(m.asked, m.From.document, m.To.document, m.resumed)
	return inStack(m.To.Name, err)
}

func (m *Resources) each(do func(*End) error) error {
	return errors.Join(tree.Map([]*End{&m.From, &m.To}, func(e *End) error { return inStack(e.Name, do(e)) })...)
}

func (e *End) pull(ctx context.Context) (err error) {
	e.pulled, e.document = &state.State{}, nil
	if e.store.Workspace != state.Default { // asking for one that is not there would create it
		if all, err := e.store.Workspaces(ctx); err != nil || !slices.Contains(all, e.store.Workspace) {
			return err
		}
	}
	if e.pulled, err = e.store.Pull(ctx, e.store.Workspace); err == nil && e.pulled.Exists() {
		e.document, err = e.pulled.Document()
	}
	return err
}

// Unsettled lists what a plan of both stacks does to the objects other than to keep or to update them.
func (m *Resources) Unsettled(result *api.Result) (lines []string) {
	arrived := map[string]bool{}
	for _, o := range m.Objects {
		arrived[m.Secrets.Addresses(o.To)] = true
	}
	for _, s := range result.Stacks {
		if s.Path != m.From.Name && s.Path != m.To.Name {
			continue
		}
		if s.Status == api.Deferred || s.Status == api.Skipped {
			lines = append(lines, fmt.Sprintf("%s is %s, so its plan shows nothing: %s", s.Path, s.Status, s.Reason))
		}
		for _, c := range s.Changes {
			if slices.ContainsFunc(m.asked, func(r plan.Relocation) bool {
				_, left := plan.Within(r.From, c.Address)
				_, came := plan.Within(r.To, c.Address)
				if s.Path == m.From.Name {
					return left && c.Action == api.Create
				}
				// One that its provider does not find there, as in another region, is made again.
				return came && c.Destructive() || c.Action == api.Create && arrived[m.Secrets.Addresses(c.Address)]
			}) {
				lines = append(lines, fmt.Sprintf("%s would %s %s", s.Path, c.Action, m.Secrets.Addresses(c.Address)))
			}
		}
	}
	return lines
}
