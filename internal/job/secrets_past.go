package job

import (
	"context"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/git"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/module"
	"github.com/terrace-iac/terrace/internal/secret"
	"github.com/terrace-iac/terrace/internal/tree"
	"github.com/terrace-iac/terrace/internal/tree/shadow"
)

// A state holds a secret for longer than the code names it. A new checkout has no record of that, so the
// stack is also traced as it was before the last changes to its code. None of that code runs a
// command.

const (
	pastDepth    = 50 // commits, along first parents
	pastVersions = 3  // of one stack
)

// recentEdits lists the changes to stack files and modules, newest first.
type recentEdits struct {
	repo  *git.Repo
	edits []edit
}

// An edit is the files that a commit, or the work tree, has changed, with the commit before it.
type edit struct {
	before string
	files  []git.Difference
}

func (r *Runner) findRecentEdits(ctx context.Context) (recent recentEdits) {
	var err error
	if recent.repo, err = git.OpenPast(r.Root, r.Environment()); err != nil {
		return recent
	}
	modified := slices.Concat(git.RawDiff, []string{"--diff-filter=MD", "--", "*.hcl", "*.hcl.json", "*.tf", "*.tofu", "*.tf.json"})
	commits, err := recent.repo.Output(ctx, "rev-list", "--first-parent", "--parents", "--max-count="+strconv.Itoa(pastDepth), "HEAD", "--")
	if err != nil {
		return recent
	}
	var pairs []string
	for line := range strings.Lines(commits) {
		if ids := strings.Fields(line); len(ids) > 1 {
			pairs = append(pairs, ids[0]+" "+ids[1]+"\n")
		}
	}
	uncommitted, _ := recent.repo.Output(ctx, slices.Concat([]string{"diff-index", "HEAD"}, modified)...) // what git cannot tell is left out
	committed, _ := recent.repo.Feed(ctx, strings.Join(pairs, ""), slices.Concat([]string{"diff-tree", "--stdin", "-r"}, modified)...)
	recent.edits = []edit{{"HEAD", git.ParseRaw(uncommitted)[""]}}
	byCommit := git.ParseRaw(string(committed))
	for _, pair := range pairs {
		ids := strings.Fields(pair)
		recent.edits = append(recent.edits, edit{ids[1], byCommit[ids[0]]})
	}
	return recent
}

// recallSecrets adds the places that secrets reached in earlier versions of the stack, and reports
// whether there are any. It asks only once.
func (j *Job) recallSecrets(ctx context.Context) (found bool) {
	if j.recalled {
		return false
	}
	j.recalled = true
	recent, _ := j.r.recent.Get(struct{}{}, func() (recentEdits, error) { return j.r.findRecentEdits(context.WithoutCancel(ctx)), nil })
	files, versions := lists.Map(append([]string{j.File}, j.Reads.Files...), fsys.Physical), 0
	var past secret.Places
	var folders []string
	if cty.ObjectVal(j.inputs).ContainsMarked() { // else a secret can have come only by other stack files
		folders = lists.Map(j.localFolders(), fsys.Physical)
	}
	for _, e := range recent.edits {
		top := fsys.Physical(recent.repo.Dir)
		isOurs := func(d git.Difference) bool {
			file := filepath.Join(top, d.Name)
			return slices.Contains(files, file) || slices.ContainsFunc(folders, func(dir string) bool { return fsys.Inside(dir, file) })
		}
		if versions < pastVersions && slices.ContainsFunc(e.files, isOurs) {
			versions, past = versions+1, past.With(j.placesAt(ctx, recent.repo, e.before))
		}
	}
	j.secrets.AddPlaces(past)
	j.recorded = j.recorded.With(past)
	return past != nil
}

// localFolders returns those of the checkout that hold the stack's code.
func (j *Job) localFolders() []string {
	folders := []string{j.Folder()}
	if j.Origin.Local || j.Source == "" {
		for _, m := range append(j.r.Modules.LocalModules(j.Module), j.Module) {
			folders = append(folders, m.Dir)
		}
	}
	return folders
}

// placesAt returns where secrets went in the stack at a commit, or nil if nowhere or if that cannot be told.
func (j *Job) placesAt(ctx context.Context, repo *git.Repo, commit string) secret.Places {
	paths := append(j.localFolders(), j.Reads.Files...)
	past, err := shadow.At(ctx, repo, commit, shadow.Part{Paths: lists.Filter(paths, func(path string) bool { return fsys.Inside(repo.Dir, path) })})
	if err != nil {
		return nil
	}
	defer past.Close()
	then := NewRunner(tree.New(past.Locator(j.r.Locator, config.NoEffects)), SecondCopies)
	h, err := then.Loader.Load(ctx, past.Path(j.File))
	if err != nil {
		return nil
	}
	inputs := then.declaredInputs(ctx, h)
	if !cty.ObjectVal(inputs).ContainsMarked() {
		return nil
	}
	m := j.Module // if the earlier one is not at hand, all that this one lacks counts as secret
	if s, err := then.LocateEarly(ctx, h); err == nil {
		m = s.Module
	}
	if places := m.FlowOf(inputs, module.FlowOptions{BeforeInit: true}).Places; takesSecret(m, inputs) || m == j.Module {
		return places
	}
	return nil
}
