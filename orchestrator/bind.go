package orchestrator

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/backend"
	"github.com/terrace-iac/terrace/internal/bundle"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/git"
	"github.com/terrace-iac/terrace/internal/runner"
	"github.com/terrace-iac/terrace/internal/value"
	"github.com/terrace-iac/terrace/internal/workdir"
)

// A binder describes what a plan is made from, in terms that are the same in every checkout.
type binder struct {
	*run
	ignored func() map[string]bool
}

func (r *run) newBinder(ctx context.Context) *binder {
	return &binder{run: r, ignored: sync.OnceValue(func() map[string]bool {
		ignored := map[string]bool{}
		if repo, err := git.Open(r.project.Root, r.runner.Environment()); err == nil {
			paths, _ := repo.Ignored(ctx) // without git, every file counts
			for _, path := range paths {
				ignored[path] = true
			}
		}
		return ignored
	})}
}

// bindBefore notes the code and the state from which a stack is about to be planned.
func (p *planning) bindBefore(ctx context.Context, o *outcome) (err error) {
	if p.binder == nil {
		return nil
	}
	b := &o.binding
	if b.Code, b.Local, err = p.binder.code(o.site, p.args); err != nil {
		return err
	}
	if p.into.Stored() { // within one run, the engine's own check of the serial is enough
		b.State, err = p.stateBefore(ctx, o)
	}
	return err
}

// bindAfter notes the rest of what its plan is made from.
func (p *planning) bindAfter(ctx context.Context, o *outcome) (err error) {
	if p.binder == nil {
		return nil
	}
	b := &o.binding
	if b.Values = p.binder.values(o.site, p.args); o.site.HookChoseWorkspace() {
		b.State = nil
	}
	if b.Engine, err = p.engineVersion(ctx, o.site); err != nil {
		return err
	}
	// What changed meanwhile is the work of init and of hooks.
	after, _, err := p.binder.code(o.site, p.args)
	for _, file := range slices.AppendSeq(slices.Collect(maps.Keys(b.Code)), maps.Keys(after)) {
		if b.Code[file] != after[file] && (!bundle.IsCode(file) || len(o.job.HookResults) > 0) {
			delete(b.Code, file)
			b.Local = append(b.Local, file)
		}
	}
	b.Local = slices.Compact(slices.Sorted(slices.Values(b.Local)))
	return err
}

// stateBefore reads the state before the plan does, so that a change in between makes the plan stale.
func (p *planning) stateBefore(ctx context.Context, o *outcome) (*bundle.State, error) {
	if o.job == nil {
		state, err := p.runner.State(ctx, o.site.Header)
		if err != nil {
			return nil, nil //nolint:nilerr // a deferred stack's state may be out of reach as yet
		}
		return p.stateVersion(o.site, state), nil
	}
	state, err := o.job.State(ctx)
	if err != nil {
		return nil, err
	}
	return p.stateVersion(o.site, state), nil
}

func (r *run) engineVersion(ctx context.Context, site *runner.Site) (string, error) {
	if r.req.OutDir == "" { // a review within one run has one engine
		return site.Engine.Name(), nil
	}
	version, err := r.runner.Version(ctx, site)
	return site.Engine.Name() + " " + version, err
}

func (r *run) stateVersion(site *runner.Site, state *backend.State) *bundle.State {
	return &bundle.State{Location: r.runner.Portable(site.Store.Location), Lineage: state.Lineage, Serial: state.Serial}
}

// code returns the digests of a stack's files, and which of them git ignores.
func (b *binder) code(site *runner.Site, args engine.Args) (digests map[string]string, local []string, err error) {
	files := append([]string{site.File}, site.Reads.Files...)
	if site.Sketch != nil {
		if files, err = b.runner.CodeFiles(site, args); err != nil {
			return nil, nil, err
		}
	}
	digests = map[string]string{}
	for _, file := range files {
		if b.isOutput(file) {
			continue
		}
		data, err := os.ReadFile(file)
		if err != nil {
			continue // an optional file
		}
		name := b.project.Path(file)
		switch {
		case site.Sketch != nil && site.Spec.Root != "" && !site.Origin.Local && fsys.Inside(site.Spec.Root, file):
			name = "<source>/" + fsys.Rel(site.Spec.Root, file)
		case !filepath.IsLocal(name) && slices.Contains(site.Reads.Files, file) && !bundle.IsCode(name):
			continue // a file of this machine, such as a key: what it gives is among the values
		case b.isIgnored(file) || filepath.Base(file) == workdir.LockFile: // the bundle has a copy of that
			local = append(local, name)
		}
		text := strings.ReplaceAll(string(data), "\r\n", "\n") // line ends differ between checkouts of one commit
		if filepath.Base(file) == config.ValuesFile {
			text = b.runner.Portable(text)
		}
		digests[name] = runner.Digest(text)
	}
	return digests, local, nil
}

// isOutput is true of the files that runs write for their users.
func (b *binder) isOutput(file string) bool {
	name := filepath.Base(file)
	inOutDir := slices.ContainsFunc([]string{b.req.OutDir, b.req.JSONOutDir}, func(dir string) bool {
		return dir != "" && fsys.Inside(fsys.Abs(b.req.Dir, dir), file)
	})
	if bundle.IsCode(name) || name == workdir.LockFile {
		return false
	}
	// A shell has just emptied the file that takes a plan's output, or is filling it.
	info, err := os.Stat(file)
	busy := err == nil && !b.bound && (info.Size() == 0 || info.ModTime().After(b.started))
	return inOutDir || busy || strings.HasSuffix(name, ".log") || name == "error-signals.json"
}

func (b *binder) isIgnored(file string) bool {
	for ; file != filepath.Dir(file); file = filepath.Dir(file) {
		if b.ignored()[file] {
			return true
		}
	}
	return false
}

// values returns the digests of what a stack hands to its module. The environment is left out: it
// holds credentials, which a plan and its apply need not share.
func (b *binder) values(site *runner.Site, args engine.Args) map[string]string {
	digest := func(texts ...string) string { return runner.Digest(b.runner.Portable(strings.Join(texts, "\x00"))) }
	values := map[string]string{"the source": digest(site.Source)}
	for name, variable := range site.Module.Variables {
		input, set := site.Inputs[name]
		switch label := "input " + name; {
		case variable.Ephemeral:
		case site.OpenInputs || (set && !input.Value.IsWhollyKnown()):
			values[label] = ""
		case set:
			values[label] = digest(string(value.JSON(withoutEmpties(input.Value))))
		}
	}
	for _, g := range site.Generate {
		if !g.Disabled {
			values["generated "+g.Path] = digest(g.Contents)
		}
	}
	var flags []string
	for _, x := range site.ExtraArgs {
		if slices.Contains(x.Commands, args.Command()) {
			flags = append(flags, shaping(append(engine.Args{"plan"}, x.Arguments...))[1:]...)
		}
	}
	values["extra_arguments"] = digest(flags...)
	return values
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

// shaping returns a command with only the flags that decide what its plan holds.
func shaping(args engine.Args) engine.Args {
	return args.Rewrite(func(arg engine.Arg) []string {
		if slices.Contains(engine.PlanFlags, arg.Name) {
			return arg.Words
		}
		return nil
	})
}

// isEphemeral reports whether arg sets a variable that no plan may keep.
func isEphemeral(site *runner.Site, arg engine.Arg) bool {
	name, _, _ := strings.Cut(arg.Value, "=")
	return arg.Name == "var" && site != nil && site.Sketch != nil && site.Module.Variables[name] != nil && site.Module.Variables[name].Ephemeral
}
