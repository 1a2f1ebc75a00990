package review

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/git"
	"github.com/terrace-iac/terrace/internal/memo"
	"github.com/terrace-iac/terrace/internal/stack"
	"github.com/terrace-iac/terrace/internal/state"
	"github.com/terrace-iac/terrace/internal/value"
	"github.com/terrace-iac/terrace/internal/workdir"
)

// Binder describes what a plan is made from, in terms that are the same in every checkout.
type Binder struct {
	l *stack.Locator
	// outDirs hold what the run writes for its user.
	outDirs []string
	// busySince, if set, leaves out the files other than code that are being written since then.
	busySince time.Time
	ignored   func() map[string]bool
	isTracked func(file string) bool
	// spelled has the whole digests of files, by those of their texts: many stacks share a module.
	spelled memo.Map[string, string]
}

// NewBinder returns a binder for a plan that started at busySince, or with the zero time for an apply.
func NewBinder(ctx context.Context, l *stack.Locator, outDirs []string, busySince time.Time) *Binder {
	isTracked := func(file string) bool {
		repo := git.Repo{Dir: filepath.Dir(file), Env: l.Environment()}
		listed, _ := repo.Output(ctx, "--literal-pathspecs", "ls-files", "--", filepath.Base(file)) // without git, none is
		return listed != ""
	}
	return &Binder{l: l, outDirs: outDirs, busySince: busySince, isTracked: isTracked, ignored: sync.OnceValue(func() map[string]bool {
		ignored := map[string]bool{}
		if repo, err := git.Open(l.Root, l.Environment()); err == nil {
			paths, _ := repo.Ignored(ctx) // without git, every file counts
			for _, path := range paths {
				ignored[path] = true
			}
		}
		return ignored
	})}
}

// Code returns a binding with the digests of a stack's files.
func (b *Binder) Code(o *stack.Outline, args engine.Args) (Binding, error) {
	files, err := b.l.CodeFiles(o, args)
	download := ""
	if s, err := o.Located(); err == nil && !s.Origin.Local {
		download = s.Spec.Root
	}
	bound := Binding{Code: map[string]string{}, Outline: o}
	for _, file := range files {
		if b.isOutput(file) {
			continue
		}
		data, err := os.ReadFile(file)
		if err != nil {
			continue // an optional file
		}
		name := fsys.Rel(b.l.Root, file)
		switch {
		case download != "" && fsys.Inside(download, file):
			name = "<source>/" + fsys.Rel(download, file)
		case !filepath.IsLocal(name) && slices.Contains(o.Reads.Files, file) && !IsCode(name):
			continue // a file of this machine, such as a key: what it gives is among the values
		case b.isIgnored(file) || filepath.Base(file) == workdir.LockFile: // the review has a copy of that
			bound.Local = append(bound.Local, name)
		}
		text := strings.ReplaceAll(string(data), "\r\n", "\n") // line ends differ between checkouts of one commit
		switch filepath.Base(file) {
		case config.ValuesFile, config.AutoincludeFile, config.BlueprintAutoincludeFile: // a blueprint may have written paths there
			text = b.l.Portable(text)
		}
		if bound.Code[name] = value.Digest(text); IsCode(name) && filepath.Ext(name) != ".json" {
			bound.Code[name], _ = b.spelled.Get(bound.Code[name], func() (string, error) { return digestOfCode(text), nil })
		}
	}
	return bound, err
}

// WithoutOwnWork returns the binding that was taken before a plan, less the files that init and hooks
// have changed since. Code counts as their work only if a hook has run.
func WithoutOwnWork(before, after Binding, hooked bool) Binding {
	kept := Binding{Code: maps.Clone(before.Code), Local: slices.Clone(before.Local), Outline: before.Outline}
	for _, file := range slices.AppendSeq(slices.Collect(maps.Keys(before.Code)), maps.Keys(after.Code)) {
		if before.Code[file] != after.Code[file] && (!IsCode(file) || hooked) {
			delete(kept.Code, file)
			kept.Local = append(kept.Local, file)
		}
	}
	kept.Local = slices.Compact(slices.Sorted(slices.Values(kept.Local)))
	return kept
}

// isOutput is true of the files that runs write for their users.
func (b *Binder) isOutput(file string) bool {
	name := filepath.Base(file)
	if IsCode(name) || name == workdir.LockFile {
		return false
	}
	// A shell has just emptied the file that takes a plan's output, or is filling it.
	info, err := os.Stat(file)
	busy := err == nil && !b.busySince.IsZero() && (info.ModTime().After(b.busySince) || (info.Size() == 0 && b.mayTakeOutput(file, info)))
	return busy || strings.HasSuffix(name, ".log") || name == "error-signals.json" ||
		slices.ContainsFunc(b.outDirs, func(dir string) bool { return fsys.Inside(dir, file) })
}

// mayTakeOutput tells a file that a shell has emptied for this run from an empty one of the stack's own.
func (b *Binder) mayTakeOutput(file string, info os.FileInfo) bool {
	const startUp = time.Minute
	return info.ModTime().After(b.busySince.Add(-startUp)) && !b.isTracked(file)
}

func (b *Binder) isIgnored(file string) bool {
	for ; file != filepath.Dir(file); file = filepath.Dir(file) {
		if b.ignored()[file] {
			return true
		}
	}
	return false
}

// Values returns the digests of what a stack hands to its module. The environment is left out: it
// holds credentials, which a plan and its apply need not share.
func (b *Binder) Values(s *stack.Located, args engine.Args) map[string]string {
	digest := func(texts ...string) string { return value.Digest(b.l.Portable(strings.Join(texts, "\x00"))) }
	values := map[string]string{"the source": digest(s.Source)}
	for name, variable := range s.Module.Variables {
		input, set := s.Inputs[name]
		switch label := "input " + name; {
		case variable.Ephemeral:
		case s.OpenInputs || (set && !input.Value.IsWhollyKnown()):
			values[label] = ""
		case set:
			values[label] = digest(string(value.JSON(withoutEmpties(input.Value))))
		}
	}
	for _, g := range s.Generate {
		if g.Partial {
			values["generated "+g.Path] = ""
		} else if !g.Disabled {
			values["generated "+g.Path] = digest(g.Contents)
		}
	}
	var flags []string
	for _, x := range s.ExtraArgs {
		if slices.Contains(x.Commands, args.Command()) {
			flags = append(flags, append(engine.Args{"plan"}, x.Arguments...).OnlyPlanFlags()[1:]...)
		}
	}
	values["extra_arguments"] = digest(flags...)
	return values
}

// Settings returns the digest for the field of that name.
func (b *Binder) Settings(s *stack.Located, args engine.Args) string {
	settings, known := s.SettingsJSON()
	if !known {
		return ""
	}
	texts := []string{b.l.Portable(settings)}
	for _, file := range s.Outline().VarFiles(s.FullArgs(args)) { // also those that env_vars name
		data, _ := os.ReadFile(file) // it need not be in every place
		texts = append(texts, string(data))
	}
	return value.Digest(texts...)
}

// withoutEmpties reads an empty collection as null: providers plan the one and then report the other.
func withoutEmpties(v cty.Value) cty.Value {
	members, items := value.Members(v), value.Items(v)
	for name, member := range members {
		members[name] = withoutEmpties(member)
	}
	for i, item := range items {
		items[i] = withoutEmpties(item)
	}
	switch {
	case len(members) > 0:
		return cty.ObjectVal(members)
	case len(items) > 0:
		return cty.TupleVal(items)
	case value.IsMapping(v) || value.IsSequence(v):
		return cty.NullVal(cty.DynamicPseudoType)
	}
	return v
}

// VersionOf identifies a state that has been read.
func VersionOf(l *stack.Locator, s *state.State) *StateVersion {
	return &StateVersion{Location: l.Portable(s.Location.String()), Lineage: s.Lineage, Serial: s.Serial}
}

// WayBack returns the path from the engine's folder to the stack's, or "" if the state is not local.
// A saved plan finds a local state by a path that starts like this one.
func WayBack(s *stack.Located) string {
	if !s.State.Local() {
		return ""
	}
	return fsys.Rel(s.Spec.Dir(), s.Dir)
}

// PathsMoved reports whether a saved plan might not find its local state from the working copy as it
// lies now. With no record of the way, that is sure only where a source fixes it.
func (b Binding) PathsMoved(s *stack.Located) bool {
	return b.WayBack != WayBack(s) && (b.WayBack != "" || s.Spec.Root == "")
}
