package orphan

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/git"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/tree"
	"github.com/terrace-iac/terrace/internal/tree/shadow"
	"github.com/terrace-iac/terrace/internal/workdir"
)

// Version is the tree at a commit, with the stacks of it that have been removed since. The caller must Close it.
type Version struct {
	*shadow.Shadow
	Commit string
	// Tree runs no command. Stacks are those of its entries that were asked for.
	Tree   *tree.Tree
	Stacks []*tree.Entry
}

// Removal is the stacks that a change has removed.
type Removal struct {
	// Versions has the oldest first.
	Versions []*Version
	// Base is the tree before the change. It may be one of the Versions.
	Base *Version
}

// Close removes the shadows. r may be nil.
func (r *Removal) Close() {
	if r == nil {
		return
	}
	for _, v := range append(r.Versions, r.Base) {
		if v != nil {
			v.Close()
		}
	}
}

func openVersion(ctx context.Context, t *tree.Tree, repo *git.Repo, commit string) (*Version, error) {
	past, err := shadow.At(ctx, repo, commit, shadow.Part{})
	if err != nil {
		return nil, fmt.Errorf("cannot restore the tree at %.12s, which git may have to fetch: %w", commit, err)
	}
	if err := generate(ctx, past, t.Locator, config.AllEffects); err != nil {
		t.Locator.Say("", api.Warning, fmt.Sprintf("Not all stacks can be generated as they were at %.12s, so one that was removed may be missed:\n%s", commit, past.Shown(err.Error())))
	}
	return &Version{Shadow: past, Commit: commit, Tree: tree.New(past.Locator(t.Locator, config.NoEffects))}, nil
}

// IsGone reports whether nothing is left of a stack but what git ignores, or no block generates it any more.
func IsGone(ctx context.Context, t *tree.Tree, dir string) bool {
	file := t.FileIn(dir)
	return t.IsLeftover(file) || (!t.Locator.Loader.IsFile(file) && !workdir.HasModule(dir) && !t.Ungenerated(ctx, file))
}

// Removed returns the stacks of a selection that are gone since its git ref, each at the last commit that had it.
func Removed(ctx context.Context, t *tree.Tree, s api.Selection) (_ *Removal, err error) {
	ref, workTree := tree.GitRef(s)
	repo, err := git.Open(t.Locator.Dir, t.Locator.Environment())
	if err != nil {
		return nil, err
	}
	base, err := repo.MergeBase(ctx, ref)
	if err != nil {
		return nil, err
	}
	r := &Removal{}
	if r.Base, err = openVersion(ctx, t, repo, base); err != nil {
		return nil, err
	}
	found, err := r.Base.Tree.Find()
	if err != nil {
		return r, err
	}
	last := map[*tree.Entry]string{}
	unitsAtHead := sync.OnceValues(func() ([]string, error) { return unitsAt(ctx, t.Locator, repo, "HEAD", config.AllEffects) })
	gone := lists.Filter(tree.Stacks(found), func(e *tree.Entry) bool {
		if !IsGone(ctx, t, r.Base.Real(e.Dir)) {
			return false
		}
		file := filepath.Join(r.Base.Real(r.Base.Tree.Project.FolderOf(e.Dir)), filepath.Base(e.File))
		if tree.IsGenerated(e.Dir) {
			if last[e] = base; workTree {
				return true
			}
			units, err := unitsAtHead()
			return err == nil && !slices.ContainsFunc(units, func(unit string) bool { return fsys.Inside(unit, r.Base.Real(e.Dir)) })
		}
		commit, committed := repo.LastWith(ctx, base, file)
		if last[e] = commit; fsys.Exists(file) { // it is one environment of a folder that stays
			last[e], committed = base, true
		}
		return committed || workTree
	})
	if gone, err = r.Base.Tree.SelectAmong(ctx, s, gone); err != nil {
		return r, err
	}
	return r, r.group(ctx, t, repo, gone, last)
}

// group puts each stack into the version at its last commit. The versions are destroyed from the oldest on.
// If that would take an upstream before its downstream, all stacks come from before the change.
func (r *Removal) group(ctx context.Context, t *tree.Tree, repo *git.Repo, gone []*tree.Entry, last map[*tree.Entry]string) error {
	age := map[string]int{}
	for _, e := range gone {
		if _, met := age[last[e]]; !met {
			age[last[e]] = repo.Distance(ctx, r.Base.Commit, last[e])
		}
	}
	for _, e := range gone {
		if slices.ContainsFunc(r.Base.Tree.WithUpstreams(ctx, []*tree.Entry{e}), func(upstream *tree.Entry) bool {
			return slices.Contains(gone, upstream) && last[upstream] != last[e] && age[last[upstream]] <= age[last[e]]
		}) {
			r.Versions, r.Base.Stacks = []*Version{r.Base}, gone
			return nil
		}
	}
	for _, commit := range slices.SortedFunc(maps.Keys(age), func(a, b string) int { return cmp.Or(age[a]-age[b], cmp.Compare(a, b)) }) {
		v := r.Base
		if commit != v.Commit {
			var err error
			if v, err = openVersion(ctx, t, repo, commit); err != nil {
				return err
			}
		}
		r.Versions = append(r.Versions, v)
		for _, e := range lists.Filter(gone, func(e *tree.Entry) bool { return last[e] == commit }) {
			v.Stacks = append(v.Stacks, v.entry(r.Base.Real(e.Dir)))
		}
	}
	return nil
}

func (v *Version) entry(dir string) *tree.Entry { return v.Tree.Entry(v.Tree.FileIn(v.Path(dir))) }

// RemovedAt is Removed for stacks whose commits are known, by their folders.
func RemovedAt(ctx context.Context, t *tree.Tree, s api.Selection, commits map[string]string) (*Removal, error) {
	repo, err := git.Open(t.Locator.Dir, t.Locator.Environment())
	if err != nil {
		return nil, err
	}
	r := &Removal{}
	for _, commit := range slices.Compact(slices.Sorted(maps.Values(commits))) {
		if _, err := repo.Commit(ctx, commit); err != nil {
			return r, fmt.Errorf("the bundle destroys a stack that was removed: %w", err)
		}
		v, err := openVersion(ctx, t, repo, commit)
		if err != nil {
			return r, err
		}
		r.Versions = append(r.Versions, v)
		for _, dir := range lists.Filter(slices.Sorted(maps.Keys(commits)), func(dir string) bool { return commits[dir] == commit }) {
			v.Stacks = append(v.Stacks, v.entry(dir))
		}
		if v.Stacks, err = v.Tree.SelectAmong(ctx, s, v.Stacks); err != nil {
			return r, err
		}
	}
	slices.SortStableFunc(r.Versions, func(a, b *Version) int {
		return repo.Distance(ctx, b.Commit, a.Commit) - repo.Distance(ctx, a.Commit, b.Commit)
	})
	r.Base = r.Versions[0]
	return r, nil
}
