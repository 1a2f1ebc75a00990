package drift

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/diag"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/project"
	"github.com/terrace-iac/terrace/internal/state"
	"github.com/terrace-iac/terrace/internal/tree"
)

func (s *survey) hasInventory(name string) bool {
	return slices.ContainsFunc(s.Tree.Project.Inventories, func(i project.Inventory) bool { return i.Name == name })
}

// listInventories returns the ids of each inventory that could be listed, by its name.
func (s *survey) listInventories(ctx context.Context) (map[string][]string, error) {
	inventories := s.Tree.Project.Inventories
	if s.opts.NoInventory {
		return nil, nil
	}
	ids, errs := make([][]string, len(inventories)), make([]error, len(inventories))
	var listings sync.WaitGroup
	for i := range inventories {
		listings.Go(func() { ids[i], errs[i] = s.list(ctx, inventories[i]) })
	}
	listings.Wait()
	listed := map[string][]string{}
	for i, inventory := range inventories {
		if errs[i] != nil {
			errs[i] = fmt.Errorf("%s: inventory %q is not checked: %w", diag.Place(inventory.Range), inventory.Name, errs[i])
			continue
		}
		if listed[inventory.Name] = ids[i]; len(ids[i]) == 0 {
			s.Say(nil, api.Warning, "Inventory %q lists nothing. Check its account and region.", inventory.Name)
		}
	}
	return listed, errors.Join(errs...)
}

func (s *survey) list(ctx context.Context, inventory project.Inventory) ([]string, error) {
	env, err := s.Runner.StackEnv(ctx, s.Tree.Project.Root)
	if err == nil {
		env, err = s.Runner.AWS.Assume(ctx, env, s.Runner.Loader.Role)
	}
	if err != nil {
		return nil, err
	}
	if len(inventory.Command) == 0 {
		return s.Runner.AWS.TaggedResources(ctx, env, inventory.Regions)
	}
	printed, err := process.Output(ctx, process.Command{Path: inventory.Command[0], Args: inventory.Command[1:], Dir: s.Tree.Project.Root, Env: env})
	if err != nil {
		return nil, err
	}
	ids, err := ParseInventory(printed)
	if err != nil {
		return nil, fmt.Errorf("what its command printed cannot be read: %w", err)
	}
	return ids, nil
}

// findUnmanaged holds the inventories against every state of the tree. While a state cannot be
// read, an id that matches none of the others may be its own, so that inventory is not judged.
func (s *survey) findUnmanaged(ctx context.Context, listed map[string][]string) error {
	s.unmanaged = map[string][]string{}
	if len(listed) == 0 {
		return nil
	}
	managed, unread := s.readEveryState(ctx)
	doubtful := 0
	for name, ids := range listed {
		if ids = slices.DeleteFunc(ids, managed.Has); len(ids) > 0 && len(unread) > 0 {
			doubtful += len(ids)
			continue
		}
		for i, id := range ids {
			ids[i] = s.Runner.Secrets.Mask(id)
		}
		s.unmanaged[name] = lists.Distinct(ids)
	}
	if doubtful == 0 || ctx.Err() != nil {
		return ctx.Err()
	}
	return fmt.Errorf("cannot tell what is unmanaged: the ids that match no state (%d) may belong to one that cannot be read.\n  %s\n"+
		"Mend that, or leave the inventories out with --no-inventory", doubtful, strings.Join(unread, "\n  "))
}

// readEveryState returns what the tree's states hold, and a line for each that cannot be read.
func (s *survey) readEveryState(ctx context.Context) (managed *Managed, unread []string) {
	managed = &Managed{}
	all, err := s.everywhere()
	if err != nil {
		return managed, []string{err.Error()}
	}
	type reading struct {
		state *state.State
		err   error
	}
	readings := tree.Map(all, func(e *tree.Entry) (r reading) {
		r.state, r.err = s.stateOf(ctx, e)
		return r
	})
	for i, e := range all {
		if r := readings[i]; r.err != nil {
			first, _, _ := strings.Cut(strings.TrimPrefix(r.err.Error(), "Error: "), "\n")
			unread = append(unread, e.Name+": "+first)
		} else if r.state != nil {
			managed.Add(r.state)
		}
	}
	return managed, unread
}

// stateOf returns nil for an entry that has no state of its own.
func (s *survey) stateOf(ctx context.Context, e *tree.Entry) (*state.State, error) {
	switch {
	case e.Blueprint && !fsys.IsDir(filepath.Join(e.Dir, config.GeneratedDir)) && (s.Request.NoGenerate || e.External):
		return nil, errors.New("its stacks are not generated; run `terrace stack generate` there")
	case e.Blueprint || e.Parent:
		return nil, nil
	case e.Header == nil:
		return nil, e.Err
	}
	if o, err := s.Runner.Outline(ctx, e.Header); err == nil && o.Empty() {
		return nil, nil
	}
	return s.Runner.State(ctx, e.Header)
}
