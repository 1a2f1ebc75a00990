package check

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"github.com/hashicorp/hcl/v2"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/project"
	"github.com/terrace-iac/terrace/internal/source"
	"github.com/terrace-iac/terrace/internal/tree"
)

// Command is the engine's command as which stacks are checked: the one that allows the fewest mocks.
const Command = "apply"

// Check examines the chosen stacks of a tree. Its locator is offline, and its Args are Command and any flags.
// ungenerated is the error, if any, of generating the blueprints' stacks.
func Check(ctx context.Context, t *tree.Tree, chosen []*tree.Entry, ungenerated error) *Report {
	report := &Report{}
	for _, d := range problemsIn(ungenerated, t.Locator.Dir) {
		if why := needsMore(d, false); why != "" {
			report.Add(unchecked(*d.Subject, "The stacks of this blueprint", why))
		} else if d.Summary == tree.NotDownloaded {
			report.Add(unchecked(*d.Subject, "What this block generates", "its source has not been downloaded yet"))
		} else {
			report.Add(invalid(d))
		}
	}
	stacks := runnable(ctx, t, chosen)
	report.Stacks = len(stacks)
	report.Add(checkEach(t, stacks, func(x *checker, e *tree.Entry) { x.check(ctx, t, e) })...)
	report.Add(slices.Concat(cycles(ctx, t, stacks), sharedStates(ctx, t, stacks), unusedInherited(ctx, t, stacks), emptyEnvironments(t))...)
	for _, sentence := range t.IdleRoots() {
		report.Add(Finding{Rule: IdleRoot, Severity: Warning, Place: startOf(filepath.Join(t.Project.Root, project.File)), Message: sentence})
	}
	return report.mask(t.Locator.Secrets.Mask)
}

// runnable loads the chosen stacks, less the files that only serve others.
func runnable(ctx context.Context, t *tree.Tree, chosen []*tree.Entry) []*tree.Entry {
	stacks := tree.Stacks(chosen)
	t.WithUpstreams(ctx, stacks)
	isTemplate := t.Templates(ctx)
	return slices.DeleteFunc(stacks, func(e *tree.Entry) bool { return e.Parent || isTemplate(e) })
}

func checkEach(t *tree.Tree, stacks []*tree.Entry, do func(*checker, *tree.Entry)) []Finding {
	var mu sync.Mutex
	var findings []Finding
	tree.Each(stacks, func(e *tree.Entry) {
		x := &checker{l: t.Locator, header: e.Header, args: t.Locator.Args}
		if e.Header == nil {
			x.header = &config.Header{Dir: e.Dir, File: e.File}
		}
		do(x, e)
		mu.Lock()
		defer mu.Unlock()
		findings = append(findings, x.findings...)
	})
	return findings
}

func (x *checker) check(ctx context.Context, t *tree.Tree, e *tree.Entry) {
	switch {
	case e.Header == nil:
		x.broken(e.Err, "This stack")
		return
	case e.Header.Exclude.Covers("plan") && e.Header.Exclude.Covers("apply"):
		x.skip(startOf(e.File), "This stack", "it is excluded from plans and applies")
		return
	}
	if x.dependencies(ctx, t); e.Header.Plain != nil { // its order may name no stack
		x.broken(e.Err, "Its order")
	}
	var err error
	if x.outline, err = x.l.Outline(ctx, x.header); err != nil {
		x.broken(err, "This stack")
		return
	}
	var absent error
	x.located, absent = x.outline.Located()
	x.module(absent)
	x.pinned()
	c, err := x.resolve(ctx)
	x.broken(err, "The inputs")
	x.upstreams(ctx, c)
	if err == nil && absent == nil && !x.located.Empty() {
		x.inputs(ctx, c)
	}
	if absent == nil {
		x.reads(ctx, t, e)
	}
}

// broken reports why a stack does not evaluate. what is the part that goes unchecked for that.
func (x *checker) broken(err error, what string) {
	for _, d := range problemsIn(err, x.header.File) {
		if why := needsMore(d, len(x.header.Dependencies) > 0); why != "" {
			x.skip(*d.Subject, what, why)
		} else {
			x.add(invalid(d))
		}
	}
}

// module reports why the stack's module could not be read, if it could not.
func (x *checker) module(err error) {
	place := x.outline.SourceRange
	if place.Filename == "" {
		place = startOf(x.header.File)
	}
	switch why := moduleAbsence(err); {
	case err == nil:
	case why != "":
		x.skip(place, "The inputs", why)
	case x.outline.HasHooks(config.ReadConfig, config.InitFromModule):
		x.skip(place, "The inputs", "its module cannot be read until its hooks have run")
	default:
		x.broken(err, "The inputs")
	}
}

// dependencies reports upstreams that are missing, broken, or in another environment.
func (x *checker) dependencies(ctx context.Context, t *tree.Tree) {
	for _, d := range x.header.Dependencies {
		upstream, err := x.l.Upstream(ctx, d)
		if err != nil {
			if !x.l.Loader.IsFile(d.File) && t.Ungenerated(ctx, d.File) {
				x.skip(d.Range, "This upstream", "it has not been generated")
			} else if !x.l.Loader.IsFile(d.File) || !d.SkipOutputs {
				x.broken(err, "This stack")
			}
			continue
		}
		if t.IsLeftover(d.File) {
			x.fail(Invalid, d.Range, "Missing upstream stack", "No unit block describes "+x.l.Name(upstream.Dir)+" any more.")
		}
		x.crossEnvironment(t, upstream.Dir, d.Range)
	}
}

func (x *checker) crossEnvironment(t *tree.Tree, upstreamDir string, place hcl.Range) {
	own, other := t.Project.Environment(x.header.Dir), t.Project.Environment(upstreamDir)
	if !own.IsShared() && !other.IsShared() && own.Name != other.Name {
		x.warn(CrossEnvironment, place,
			fmt.Sprintf("%s is in the environment %s, and depends on %s, which is in %s.", x.l.Name(x.header.Dir), own.Name, x.l.Name(upstreamDir), other.Name),
			fmt.Sprintf("Depend on a stack of %s instead, or move what both need to a shared stack.", own.Name))
	}
}

func (x *checker) pinned() {
	origin, _ := source.Parse(x.outline.Source, x.header.Dir) // one that does not parse has been reported
	if s, err := x.outline.Located(); err == nil {
		origin = s.Origin
	}
	if origin.Root != "" && !x.l.Pinned(origin) {
		x.warn(UnpinnedSource, x.outline.SourceRange, fmt.Sprintf("The source %s names no fixed revision, so it can change between two runs.", origin),
			"Pin it: ?ref=TAG or a commit for git, ?version=X.Y.Z for a registry, ?checksum=sha256:SUM for an archive.")
	}
}
