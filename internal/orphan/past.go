package orphan

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"sync"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/stack"
	"github.com/terrace-iac/terrace/internal/state"
	"github.com/terrace-iac/terrace/internal/tree"
	"github.com/terrace-iac/terrace/internal/tree/shadow"
	"github.com/terrace-iac/terrace/internal/value"
)

// evaluate finds the stores that suspects had before their changes.
// It returns the suspects with a plain root's folder replaced by the stacks that it had.
func (f *finder) evaluate(ctx context.Context, suspects []*suspect) []*suspect {
	var (
		mu    sync.Mutex
		split = map[*suspect][]*suspect{}
	)
	byCommit := map[string][]*suspect{}
	var commits []string
	for _, s := range suspects {
		if byCommit[s.change.before] == nil {
			commits = append(commits, s.change.before)
		}
		byCommit[s.change.before] = append(byCommit[s.change.before], s)
	}
	tree.Each(commits, func(commit string) {
		past, err := f.shadowAt(ctx, commit, byCommit[commit])
		if err != nil {
			return // the journal may still know
		}
		defer past.Close()
		v := f.newVersion(past)
		tree.Each(byCommit[commit], func(s *suspect) {
			stacks := v.stacksOf(s)
			for _, s := range stacks {
				v.trace(ctx, s)
			}
			mu.Lock()
			defer mu.Unlock()
			split[s] = stacks
		})
	})
	var all []*suspect
	for _, s := range suspects {
		if stacks, evaluated := split[s]; evaluated {
			all = append(all, stacks...)
		} else {
			all = append(all, s)
		}
	}
	return all
}

// stacksOf returns a suspect for each environment that a removed folder had.
func (v version) stacksOf(s *suspect) []*suspect {
	p := v.offline.Project
	dirs := p.RootDirs(v.Path(s.dir()))
	if s.outline != nil || !config.IsPlain(s.file) || dirs[0] == v.Path(s.dir()) {
		return []*suspect{s}
	}
	return lists.Map(dirs, func(dir string) *suspect {
		one := *s
		one.file, one.id = filepath.Join(v.Real(dir), filepath.Base(s.file)), value.Digest(s.id, filepath.Base(dir))[:idLength]
		return &one
	})
}

func (v version) trace(ctx context.Context, s *suspect) {
	found, err := v.storeOf(ctx, s.file)
	if s.untraceable = found == nil && err == nil && ctx.Err() == nil; found == nil {
		return
	}
	if s.location = found.Location(found.Workspace); !v.real.NamesCommand(found) {
		s.store = found
	}
}

// A version is the tree at an old commit. None of its code runs a command.
type version struct {
	*shadow.Shadow
	real *stack.Locator
	// online may ask AWS who the caller is, since many name a bucket by the account.
	offline, online *stack.Locator
}

func (f *finder) newVersion(past *shadow.Shadow) version {
	v := version{
		Shadow: past, real: f.l,
		offline: past.Locator(f.l, config.NoEffects),
		online:  past.Locator(f.l, config.CloudEffects),
	}
	v.online.Loader.Env = func(ctx context.Context, dir string) (process.Env, error) {
		return f.l.StackEnv(ctx, stack.NearestFolder(past.Real(dir)))
	}
	return v
}

// storeOf returns the store of a stack, or nil if that cannot be told without running the stack's
// commands. An error is one that may pass, such as a lack of credentials.
func (v version) storeOf(ctx context.Context, file string) (*state.Detached, error) {
	c, err := resolve(ctx, v.offline, v.Path(file))
	if err != nil {
		return nil, nil //nolint:nilerr // it was broken then, or not there yet
	}
	if c.HasUnknown(config.PartBackend, config.PartGenerated) && !v.real.Offline() {
		if c, err = resolve(ctx, v.online, c.File); err != nil {
			return nil, err
		}
	}
	outline := v.offline.OutlineOf(ctx, c)
	if _, err := outline.Located(); err != nil { // the module is not at hand, but the backend may be generated
		bare := *c
		bare.Source = ""
		bare.Unknowns = slices.DeleteFunc(slices.Clone(c.Unknowns), func(u config.Unknown) bool { return u.Part == config.PartSource })
		outline = v.offline.OutlineOf(ctx, &bare)
	}
	found, err := v.real.DetachPast(ctx, outline, v.Real)
	if errors.Is(err, stack.ErrBackendUnknown) || (err == nil && !found.Named()) {
		return nil, nil
	}
	return found, err
}

func resolve(ctx context.Context, r *stack.Locator, file string) (*config.Config, error) {
	h, err := r.Loader.Load(ctx, file)
	if err != nil {
		return nil, err
	}
	return r.Loader.ResolveEarly(ctx, h)
}

// shadowAt returns the tree at a commit, as far as some stacks can be expected to read it.
func (f *finder) shadowAt(ctx context.Context, commit string, suspects []*suspect) (*shadow.Shadow, error) {
	if slices.ContainsFunc(suspects, func(s *suspect) bool { return s.generated }) {
		past, err := shadow.At(ctx, f.history.Repo, commit, shadow.Part{})
		if err == nil {
			_ = generate(ctx, past, f.l, config.NoEffects) // a stack that is missing then cannot be traced
		}
		return past, err
	}
	onTheWay := map[string]bool{}
	for _, s := range suspects {
		for dir := s.dir(); !onTheWay[dir]; dir = filepath.Dir(dir) {
			onTheWay[dir] = true
		}
	}
	return shadow.At(ctx, f.history.Repo, commit, shadow.Part{Keep: func(file string) bool {
		isData := slices.Contains([]string{".hcl", ".json", ".yaml", ".yml", ".tf", ".tofu", ".tfvars", ".tfbackend", ".txt", ".tpl", ".tftpl"}, filepath.Ext(file))
		return onTheWay[filepath.Dir(file)] || (isData && !f.hasStackFile(filepath.Dir(file)))
	}})
}

// Past is what git and the journal know of stacks that are gone.
type Past struct {
	// Stores has the store of each as it last was, by its folder.
	Stores map[string]*state.Detached
	// Written has the locations that runs of each have written and not emptied, by its folder.
	Written map[string][]state.Location
	// Known is set if either has heard of such a stack at all.
	Known bool
}

// Recall returns the past of the stacks that were in or below dir.
func Recall(ctx context.Context, t *tree.Tree, dir string) (Past, error) {
	f, err := newFinder(t)
	past := Past{Stores: map[string]*state.Detached{}, Written: map[string][]state.Location{}}
	if f.history = openHistory(ctx, f.l); f.history != nil {
		for _, s := range f.evaluate(ctx, f.removed(ctx, dir)) {
			if past.Known = true; s.store != nil {
				past.Stores[s.dir()] = s.store
			}
		}
	}
	for location, holding := range f.memory.Ledger.Holdings {
		if folder := filepath.Join(f.l.Root, holding.Path); fsys.Inside(dir, folder) {
			if past.Known = true; !holding.Emptied {
				past.Written[folder] = append(past.Written[folder], state.ParseLocation(f.l.Concrete(location)))
			}
		}
	}
	return past, errors.Join(err, context.Cause(ctx))
}

// LeftBehind returns the stores that hold an orphan from before a stack's backend changed. With copies,
// a state counts although the stack's present one descends from it, as after a move that broke off.
func LeftBehind(ctx context.Context, t *tree.Tree, h *config.Header, copies bool) ([]*state.Detached, error) {
	f, err := newFinder(t)
	if f.copiesCount = copies; copies { // an earlier search may have cleared the copy
		f.memory.Verdicts = map[string]verdict{}
	}
	var stores []*state.Detached
	for _, o := range f.find(ctx, []*config.Header{h}, false) {
		if o.store != nil {
			stores = append(stores, o.store)
		}
	}
	return stores, errors.Join(err, context.Cause(ctx))
}
