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

	"github.com/terrace-iac/terrace/internal/backend"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/move/store"
	"github.com/terrace-iac/terrace/internal/runner"
	"github.com/terrace-iac/terrace/internal/tree"
)

// unreadFor is how long after its commit a removal is reported whose state cannot be read.
const unreadFor = 14 * 24 * time.Hour

// fromJournal returns the states whose stacks are gone, or lead elsewhere.
func (f *finder) fromJournal() []*suspect {
	var suspects []*suspect
	under := f.t.Project.Path(f.r.Dir) + "/"
	for portable, holding := range f.memory.Ledger.Holdings {
		if holding.Emptied || (under != "./" && !strings.HasPrefix(holding.Path+"/", under)) {
			continue
		}
		dir := filepath.Join(f.r.Root, holding.Path)
		site := f.present[dir]
		if site == nil && f.hasStack(dir) {
			continue
		}
		if site != nil && f.r.Portable(f.r.Location(site)) == portable {
			continue
		}
		s := &suspect{id: runner.Digest(portable, holding.Run)[:idLength], file: filepath.Join(dir, config.StackFile), site: site, location: f.r.Concrete(portable)}
		if site != nil {
			// One stack may serve several accounts or environments in turn, each with a state of its own.
			if s.file = site.File; backendOf(f.memory, site).varies || withoutServer(s.location) == withoutServer(f.r.Location(site)) {
				continue
			}
		}
		suspects = append(suspects, s)
	}
	slices.SortFunc(suspects, func(a, b *suspect) int { return strings.Compare(a.location, b.location) })
	return suspects
}

func withoutServer(location string) string {
	place, _, _ := strings.Cut(location, " (at ")
	return place
}

func (f *finder) stackFiles() []string {
	names := []string{config.StackFile, config.StackFile + ".json"}
	if f.r.StackFile != "" {
		names = append(names, filepath.Base(f.r.StackFile))
	}
	return names
}

func (f *finder) hasStack(dir string) bool {
	return slices.ContainsFunc(f.stackFiles(), func(name string) bool { return fsys.Exists(filepath.Join(dir, name)) })
}

// cleared reports whether an earlier search accounted for a suspect, in a way that still holds.
func (f *finder) cleared(ctx context.Context, s *suspect) bool {
	verdict, ok := f.memory.Verdicts[s.id]
	if !ok || verdict.Owner == "" {
		return ok
	}
	file := filepath.Join(f.r.Root, verdict.Owner)
	site := f.present[filepath.Dir(file)]
	if site == nil {
		if stack, err := f.r.Loader.Load(ctx, file); err == nil {
			site, _ = f.r.Glance(ctx, stack)
		}
	}
	return site != nil && f.leadsTo(site, verdict.Location)
}

// leadsTo reports whether a stack has its state at a location, in any workspace.
func (f *finder) leadsTo(site *runner.Site, location string) bool {
	if own := f.r.Location(site); own == "" || own == location {
		return own != ""
	}
	_, ok := store.WorkspaceAt(located(site).Store.ForEngine(), f.r.Environment(), location)
	return ok
}

// located gives a site whose module is not at hand the store that its remote_state names.
func located(site *runner.Site) *runner.Site {
	if site.Store.Type == "" && site.RemoteState != nil && site.RemoteState.Backend != "local" {
		return runner.BackendOnly(site.Config)
	}
	return site
}

// everyStack returns the stacks of the whole repository.
func (f *finder) everyStack(ctx context.Context) []*runner.Site {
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
		f.all = slices.AppendSeq(sitesOf(ctx, others, f.r.Glance), maps.Values(f.present))
		slices.SortFunc(f.all, func(a, b *runner.Site) int { return strings.Compare(a.File, b.File) })
	}
	return f.all
}

func unchanged(text string) string { return text }

// storeAt finds a way to a state of which only the location is known: that of a stack whose state
// is in the same bucket or on the same server.
func (f *finder) storeAt(ctx context.Context, s *suspect) *store.Store {
	scheme, rest, remote := strings.Cut(s.location, "://")
	if f.r.Offline || (!remote && s.site == nil) {
		return nil
	}
	server, _, _ := strings.Cut(rest, "/")
	try := func(sites ...*runner.Site) *store.Store {
		for _, site := range sites {
			if site == nil || (remote && !strings.HasPrefix(f.r.Location(site), scheme+"://"+server+"/")) {
				continue
			}
			if near, err := store.Of(ctx, f.r, located(site), unchanged); err == nil && near.At(s.location) != nil {
				return near.At(s.location)
			}
		}
		return nil
	}
	if found := try(s.site); found != nil || !remote {
		return found
	}
	return try(f.everyStack(ctx)...)
}

// read returns a suspect's state, or nil if it cannot be read.
func (f *finder) read(ctx context.Context, s *suspect) *backend.State {
	if s.store == nil && !filepath.IsAbs(s.location) {
		return nil
	}
	if s.store == nil {
		data, err := os.ReadFile(s.location)
		if err != nil && fsys.Exists(s.location) {
			return nil
		}
		state, _ := backend.ParseState(data)
		return state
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
	for _, site := range f.everyStack(ctx) {
		if f.leadsTo(site, s.location) {
			return site.File, true
		}
	}
	return "", s.state != nil && s.site != nil && f.wasMigrated(ctx, s)
}

// wasMigrated reports whether the suspect is the copy that `init -migrate-state` leaves behind.
func (f *finder) wasMigrated(ctx context.Context, s *suspect) bool {
	current, err := store.Of(ctx, f.r, located(s.site), unchanged)
	if err != nil {
		return false
	}
	defer current.Close()
	state, err := current.Read(ctx, current.Workspace)
	return err == nil && descends(state, s.state)
}

// descends reports whether state is a later version of old. Not every backend keeps the lineage.
func descends(state, old *backend.State) bool {
	if state.Exists() && state.Lineage == old.Lineage {
		return true
	}
	objects, shared := map[[2]string]bool{}, 0
	for _, r := range state.Resources {
		objects[identity(r)] = true
	}
	for _, r := range old.Resources {
		if r.Managed && objects[identity(r)] {
			shared++
		}
	}
	return 2*shared > old.ManagedCount()
}

func identity(r backend.Resource) [2]string {
	var object struct{ ID json.RawMessage }
	_ = json.Unmarshal(r.Attributes, &object) // one without an id goes by its address alone
	return [2]string{r.Address, string(object.ID)}
}

// worthSaying decides on a state that was not read. After a proper destroy elsewhere it is empty,
// so with no word from the journal it is reported only while the removal is news.
func (f *finder) worthSaying(s *suspect) bool {
	if holding, ok := f.memory.Ledger.Holdings[f.r.Portable(s.location)]; ok {
		return !holding.Emptied
	}
	return s.change != nil && (s.change.latest || (!f.r.Offline && time.Since(s.change.time) < unreadFor))
}
