package orphan

import (
	"context"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/stack"
	"github.com/terrace-iac/terrace/internal/state"
	"github.com/terrace-iac/terrace/internal/tree"
	"github.com/terrace-iac/terrace/internal/value"
)

// unreadFor is how long after its commit a removal is reported whose state cannot be read.
const unreadFor = 14 * 24 * time.Hour

// fromJournal returns the states whose stacks are gone, or lead elsewhere.
func (f *finder) fromJournal() []*suspect {
	var suspects []*suspect
	under := f.t.Project.Path(f.l.Dir) + "/"
	for portable, holding := range f.memory.Ledger.Holdings {
		if holding.Emptied || (under != "./" && !strings.HasPrefix(holding.Path+"/", under)) {
			continue
		}
		dir := filepath.Join(f.l.Root, holding.Path)
		outline := f.present[dir]
		if outline == nil && f.hasStack(dir) {
			continue
		}
		if outline != nil && f.l.Portable(outline.State.Location.String()) == portable {
			continue
		}
		s := &suspect{id: value.Digest(portable, holding.Run)[:idLength], file: filepath.Join(dir, config.StackFile), outline: outline, location: state.ParseLocation(f.l.Concrete(portable))}
		if outline != nil {
			// One stack may serve several accounts or environments in turn, each with a state of its own.
			if s.file = outline.File; backendOf(f.memory, outline).varies || (s.location.Place == outline.State.Location.Place && s.location.Query == outline.State.Location.Query) {
				continue
			}
		}
		suspects = append(suspects, s)
	}
	slices.SortFunc(suspects, func(a, b *suspect) int { return strings.Compare(a.location.String(), b.location.String()) })
	return suspects
}

func (f *finder) stackFiles() []string {
	names := []string{config.StackFile, config.StackFile + ".json"}
	if f.l.StackFile != "" {
		names = append(names, filepath.Base(f.l.StackFile))
	}
	return names
}

func (f *finder) hasStack(dir string) bool {
	return f.hasStackFile(dir) || f.t.IsPlainRoot(dir)
}

func (f *finder) hasStackFile(dir string) bool {
	return slices.ContainsFunc(f.stackFiles(), func(name string) bool { return fsys.Exists(filepath.Join(dir, name)) })
}

// cleared reports whether an earlier search accounted for a suspect, in a way that still holds.
func (f *finder) cleared(ctx context.Context, s *suspect) bool {
	verdict, ok := f.memory.Verdicts[s.id]
	if !ok || verdict.Owner == "" {
		return ok
	}
	file := filepath.Join(f.l.Root, verdict.Owner)
	outline := f.present[filepath.Dir(file)]
	if outline == nil {
		if h, err := f.l.Loader.Load(ctx, file); err == nil {
			outline, _ = f.l.OutlineLocally(ctx, h)
		}
	}
	return outline != nil && f.leadsTo(outline, state.ParseLocation(verdict.Location))
}

// leadsTo reports whether a stack has its state at a location, in any workspace.
func (f *finder) leadsTo(outline *stack.Outline, location state.Location) bool {
	if own := outline.State.Location; !own.Known() || own == location {
		return own.Known()
	}
	_, ok := outline.State.ForEngine().WorkspaceAt(location, f.l.Environment())
	return ok
}

// everyStack returns the stacks of the whole repository.
func (f *finder) everyStack(ctx context.Context) []*stack.Outline {
	if f.all == nil {
		entries, _ := f.t.Everywhere() // with none, nothing is accounted for
		entries = tree.Stacks(entries)
		f.t.Load(ctx, entries)
		var others []*config.Header
		for _, e := range entries {
			if e.Header != nil && !e.Parent && f.present[e.Dir] == nil {
				others = append(others, e.Header)
			}
		}
		f.all = slices.AppendSeq(outlinesOf(ctx, others, f.l.OutlineLocally), maps.Values(f.present))
		slices.SortFunc(f.all, func(a, b *stack.Outline) int { return strings.Compare(a.File, b.File) })
	}
	return f.all
}

func unchanged(text string) string { return text }

// storeAt finds a way to a state of which only the location is known: that of a stack whose state
// is in the same bucket or on the same server.
func (f *finder) storeAt(ctx context.Context, s *suspect) *state.Detached {
	remote := s.location.Host() != ""
	if f.l.Offline() || (!remote && s.outline == nil) {
		return nil
	}
	try := func(outlines ...*stack.Outline) *state.Detached {
		for _, outline := range outlines {
			if outline == nil || (remote && outline.State.Location.Host() != s.location.Host()) {
				continue
			}
			if near, err := f.l.Detach(ctx, outline, unchanged); err == nil && near.At(s.location) != nil {
				return near.At(s.location)
			}
		}
		return nil
	}
	if found := try(s.outline); found != nil || !remote {
		return found
	}
	return try(f.everyStack(ctx)...)
}

// read returns a suspect's state, or nil if it cannot be read.
func (f *finder) read(ctx context.Context, s *suspect) *state.State {
	if s.store == nil && !s.location.IsFile() {
		return nil
	}
	if s.store == nil {
		data, err := os.ReadFile(s.location.Place)
		if err != nil && fsys.Exists(s.location.Place) {
			return nil
		}
		read, _ := state.Parse(data)
		return read
	}
	defer s.store.Close()
	if state, err := s.store.Read(ctx, s.store.Workspace); err == nil {
		return state
	}
	return nil
}

// accountFor reports whether a suspect is no orphan. owner is the stack that leads to it, if any.
func (f *finder) accountFor(ctx context.Context, s *suspect) (owner string, accounted bool) {
	if s.state != nil && s.state.ManagedCount() == 0 {
		return "", true
	}
	if s.state == nil && !f.worthSaying(s) {
		return "", false
	}
	for _, outline := range f.everyStack(ctx) {
		if f.leadsTo(outline, s.location) {
			return outline.File, true
		}
	}
	return "", s.state != nil && s.outline != nil && !f.copiesCount && f.wasMigrated(ctx, s)
}

// wasMigrated reports whether the suspect is the copy that `init -migrate-state` leaves behind.
func (f *finder) wasMigrated(ctx context.Context, s *suspect) bool {
	current, err := f.l.Detach(ctx, s.outline, unchanged)
	if err != nil {
		return false
	}
	defer current.Close()
	state, err := current.Read(ctx, current.Workspace)
	return err == nil && descends(state, s.state)
}

// descends reports whether later is a version of old. Not every backend keeps the lineage.
func descends(later, old *state.State) bool {
	if later.Exists() && later.Lineage == old.Lineage {
		return true
	}
	objects, shared := map[[2]string]bool{}, 0
	for _, r := range later.Resources {
		objects[identity(r)] = true
	}
	for _, r := range old.Resources {
		if r.Managed && objects[identity(r)] {
			shared++
		}
	}
	return 2*shared > old.ManagedCount()
}

func identity(r state.Resource) [2]string {
	var object struct{ ID json.RawMessage }
	_ = json.Unmarshal(r.Attributes, &object) // one without an id goes by its address alone
	return [2]string{r.Address, string(object.ID)}
}

// worthSaying decides on a state that was not read. After a proper destroy elsewhere it is empty,
// so with no word from the journal it is reported only while the removal is news.
func (f *finder) worthSaying(s *suspect) bool {
	if holding, ok := f.memory.Ledger.Holdings[f.l.Portable(s.location.String())]; ok {
		return !holding.Emptied
	}
	return s.change != nil && (s.change.latest || (!f.l.Offline() && time.Since(s.change.time) < unreadFor))
}
