package orphan

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/git"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/stack"
	"github.com/terrace-iac/terrace/internal/value"
	"github.com/terrace-iac/terrace/internal/workdir"
)

// The bounds of the search in git. Commits count along first parents.
const (
	removalDepth = 1000 // commits searched for removed stacks
	backendDepth = 50   // commits searched for changed backends
	maxVersions  = 25   // old versions of the tree that are evaluated, for each of the two
)

// A change is a commit, or what is not committed yet.
type change struct {
	commit string // "" for the work tree
	before string // the commit that it changed
	time   time.Time
	// latest is set for the work tree and for HEAD.
	latest bool
}

// history is the recent past of a repository, newest first.
type history struct {
	*git.Repo
	changes []*change
}

// openHistory returns nil if there is no git, no repository or no commit.
func openHistory(ctx context.Context, r *stack.Locator) *history {
	repo, err := git.OpenPast(r.Dir, r.Environment())
	if err != nil {
		return nil
	}
	out, err := repo.Output(ctx, "rev-list", "--first-parent", "--parents", "--timestamp", "--max-count="+strconv.Itoa(removalDepth), "HEAD", "--")
	if err != nil {
		return nil
	}
	h := &history{Repo: repo}
	for line := range strings.Lines(out) {
		fields := strings.Fields(line)
		if len(fields) >= 2 && h.changes == nil {
			h.changes = []*change{{before: fields[1], time: time.Now(), latest: true}}
		}
		if len(fields) >= 3 { // the first commit of a clone has no parent
			seconds, _ := strconv.ParseInt(fields[0], 10, 64)
			h.changes = append(h.changes, &change{commit: fields[1], before: fields[2], time: time.Unix(seconds, 0), latest: len(h.changes) == 1})
		}
	}
	return h
}

// scan returns the files that each change touched, among those that the options of git's diff select.
func (h *history) scan(ctx context.Context, m *memory, changes []*change, options ...string) map[*change][]string {
	question := value.Digest(options...)[:8]
	key := func(c *change) string { return question + c.commit[:min(len(c.commit), idLength)] }
	var unseen strings.Builder
	for _, c := range changes {
		if _, seen := m.Scans[key(c)]; !seen && c.commit != "" {
			unseen.WriteString(c.commit + " " + c.before + "\n")
		}
	}
	var committed map[string][]git.Difference
	if unseen.Len() > 0 {
		if out, err := h.Feed(ctx, unseen.String(), slices.Concat([]string{"diff-tree", "--stdin", "-r"}, git.RawDiff, options)...); err == nil {
			committed = git.ParseRaw(string(out))
		}
	}
	files := map[*change][]string{}
	for _, c := range changes {
		names, seen := m.Scans[key(c)]
		switch {
		case c.commit == "":
			out, _ := h.Output(ctx, slices.Concat([]string{"diff-index"}, git.RawDiff, []string{c.before}, options)...)
			names = namesOf(git.ParseRaw(out)[""])
		case !seen && committed != nil:
			names = namesOf(committed[c.commit])
			m.Scans[key(c)], m.changed = names, true
		}
		for _, name := range names {
			files[c] = append(files[c], filepath.Join(h.Dir, name))
		}
	}
	return files
}

func namesOf(differences []git.Difference) (names []string) {
	for _, d := range differences {
		names = append(names, d.Name)
	}
	return names
}

// fromHistory returns the stacks that git knows in a version which may lead elsewhere, newest first.
func (f *finder) fromHistory(ctx context.Context, removedToo bool) []*suspect {
	if f.history = openHistory(ctx, f.l); f.history == nil {
		return nil
	}
	var suspects []*suspect
	if removedToo {
		suspects = f.removed(ctx, f.l.Dir)
	}
	suspects = append(suspects, f.redirected(ctx)...)
	setting := setting(f.l)
	for _, s := range suspects {
		s.id = value.Digest(setting, s.change.before, s.file)[:idLength]
	}
	return suspects
}

// removed returns the stacks under dir that are gone, each as it last was.
func (f *finder) removed(ctx context.Context, dir string) []*suspect {
	options := []string{"--diff-filter=D", "--"}
	for _, name := range f.stackFiles() {
		options = append(options, "*"+name)
	}
	if f.plain {
		options = append(options, "*.tf", "*.tofu", "*.tf.json", "*.tofu.json")
	}
	isGone := func(file string) bool {
		folder := filepath.Dir(file)
		if config.IsPlain(file) {
			return !workdir.HasModule(folder) && !f.hasStack(folder)
		}
		return slices.Contains(f.stackFiles(), filepath.Base(file)) && !f.hasStack(folder)
	}
	files := f.history.scan(ctx, f.memory, f.history.changes, options...)
	var suspects []*suspect
	seen, versions := map[string]bool{}, 0
	for _, c := range f.history.changes {
		count := len(suspects)
		isStackFile := func(file string) bool { return !config.IsPlain(file) }
		for _, file := range slices.Concat(lists.Filter(files[c], isStackFile), lists.Filter(files[c], config.IsPlain)) {
			if folder := filepath.Dir(file); !seen[folder] && fsys.Inside(dir, folder) && isGone(file) {
				seen[folder], suspects = true, append(suspects, &suspect{file: file, change: c})
			}
		}
		if len(suspects) > count {
			if versions++; versions == maxVersions {
				break
			}
		}
	}
	return append(suspects, f.removedUnits(ctx, dir)...)
}

// redirected returns the watched stacks as they were before each change to a line that their
// backends may depend on.
func (f *finder) redirected(ctx context.Context) []*suspect {
	names := map[string]bool{}
	for _, outline := range f.present {
		if s, err := outline.Located(); outline.RemoteState != nil || (err == nil && s.Module.Backend != nil) {
			names["backend"] = true
			for _, name := range backendOf(f.memory, outline).names {
				names[name] = true
			}
			for name := range outline.State.Settings {
				names[name] = names[name] || slices.Contains(locating, name)
			}
		}
	}
	if maps.DeleteFunc(names, func(_ string, counts bool) bool { return !counts }); len(names) == 0 {
		return nil
	}
	changes := f.history.changes[:min(len(f.history.changes), backendDepth+1)]
	pattern := `(^|[^[:alnum:]_])(` + strings.Join(slices.Sorted(maps.Keys(names)), "|") + `)"?[[:space:]]*[=:"]`
	files := f.history.scan(ctx, f.memory, changes, "--diff-filter=M", "-G"+pattern, "--", "*.hcl", "*.json", "*.yaml", "*.yml", "*.tf", "*.tofu", "*.tfvars", "*.tfbackend")
	if len(files) == 0 {
		return nil
	}
	readers := f.readers()
	var suspects []*suspect
	versions := 0
	for _, c := range changes {
		reached := map[*stack.Outline]bool{}
		for _, file := range files[c] {
			for _, outline := range slices.Concat(readers[file], readers[filepath.Dir(file)]) {
				if !reached[outline] && versions < maxVersions {
					reached[outline], suspects = true, append(suspects, &suspect{file: outline.File, outline: outline, change: c})
				}
			}
		}
		if len(reached) > 0 {
			versions++
		}
	}
	return suspects
}

// readers maps files and folders to the watched stacks that read them.
func (f *finder) readers() map[string][]*stack.Outline {
	readers := map[string][]*stack.Outline{}
	for _, outline := range f.present {
		paths := append(slices.Clip(outline.Reads.Files), outline.Folder())
		if s, err := outline.Located(); err == nil && s.Origin.Local && s.RemoteState == nil {
			paths = append(paths, s.Spec.ModuleSource())
		}
		for _, path := range paths {
			readers[path] = append(readers[path], outline)
		}
	}
	return readers
}
