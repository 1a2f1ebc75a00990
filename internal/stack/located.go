package stack

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/diag"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/module"
	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/source"
	"github.com/terrace-iac/terrace/internal/workdir"
)

// Located is a resolved stack with its module and its state found. Every field is set, and none
// changes. Generated files that are not known yet are left out of the module.
type Located struct {
	*config.Config
	Engine *engine.Engine
	Origin source.Source // zero for a stack with no source
	Spec   *workdir.Spec
	Module *module.Module
	State  Address
	// States are those that it reads, as far as its module tells before init.
	States []StateRead

	// env is the stack's environment as it was when the stack was located.
	env process.Env
	// assigned names the variables that the var-files which the engine loads by itself set.
	assigned []string
}

// Environment returns the stack's environment as it was when the stack was located.
func (s *Located) Environment() process.Env { return s.env }

// ErrSourceUnknown is Locate's answer for a stack whose source is not known yet.
var ErrSourceUnknown = errors.New("its source is not known yet")

// Locate finds a stack's module, which it downloads if need be, and its state.
func (l *Locator) Locate(ctx context.Context, c *config.Config) (*Located, error) {
	return l.locate(ctx, c, l.Offline())
}

func (l *Locator) locate(ctx context.Context, c *config.Config, offline bool) (*Located, error) {
	l.Secrets.Give(c.Dir, c.Settings())
	if c.HasUnknown(config.PartSource) {
		return nil, ErrSourceUnknown
	}
	s := &Located{Config: c}
	var err error
	if s.Engine, err = l.engineFor(ctx, c.Folder(), c.Engine, offline); err != nil {
		return nil, err
	}
	if s.Spec, s.Origin, err = l.spec(c.Folder(), c.DownloadDir, c.Source); err != nil {
		return nil, sourceError(c, err)
	}
	s.Spec.Include, s.Spec.Exclude, s.Spec.Tofu = c.IncludeInCopy, c.ExcludeFromCopy, s.Engine.Tofu
	switch {
	case s.Spec.Root == "" && c.Plain != nil:
		layOutPlain(s)
	case s.Spec.Root == "":
		s.Spec.InputPaths = workdir.PathsIn(c.Inputs)
	default:
		if s.Spec.Root, err = l.fetchWithRetries(ctx, s, offline); err != nil {
			return nil, err
		}
		if !s.Origin.Local || s.Origin.File() != "" {
			s.Spec.UseDownload()
		}
	}
	if s.Spec.Generate, err = generatedFiles(c); err != nil {
		return nil, err
	}
	if s.Module, s.assigned, err = s.Spec.ReadModule(l.Modules); err != nil {
		return nil, err
	}
	if s.env, err = l.StackEnv(ctx, c.Dir); err != nil {
		return nil, err
	}
	if err := l.followBareInit(s); err != nil {
		return nil, err
	}
	if s.State, err = l.findState(s); err != nil {
		return nil, err
	}
	l.findReads(s)
	return s, nil
}

// engineName returns the program of a stack in dir with this terraform_binary, or "" for the usual one.
func (l *Locator) engineName(dir, configured string) string {
	name := cmp.Or(l.Engine, configured)
	if l.Engine != "" {
		dir = l.Dir
	}
	if name == "" || filepath.Base(name) == name {
		return name
	}
	return fsys.Abs(dir, name)
}

func (l *Locator) engineFor(ctx context.Context, dir, configured string, offline bool) (*engine.Engine, error) {
	name := l.engineName(dir, configured)
	if offline { // only which files it reads matters
		return &engine.Engine{Tofu: !strings.Contains(filepath.Base(name), "terraform")}, nil
	}
	return l.Engines.Find(ctx, name, dir, l.env)
}

func sourceError(c *config.Config, err error) error {
	if c.Source == "" || errors.Is(err, ErrNotFetched) || errors.Is(err, context.Canceled) {
		return err
	}
	return diag.At(c.SourceRange, "Cannot get the module", err.Error())
}

// spec lays out a working copy. Its Root is the source's address until that is fetched.
func (l *Locator) spec(dir, downloadDir, raw string) (*workdir.Spec, source.Source, error) {
	spec := &workdir.Spec{StackDir: dir, Tree: l.tree}
	if l.DownloadDir != "" {
		spec.DownloadDir = fsys.Abs(l.Dir, l.DownloadDir)
	} else if downloadDir != "" {
		spec.DownloadDir = fsys.Abs(dir, downloadDir)
	}
	// --source names the module of the stack at hand, not of its upstreams, unless all are run.
	override := l.Source
	if (l.Many && raw == "") || (!l.Many && dir != l.Dir) {
		override = ""
	}
	if raw == "" && override == "" {
		return spec, source.Source{}, nil
	}
	raw, err := source.Rewrite(raw, override, l.Many, l.SourceMap)
	if err != nil {
		return nil, source.Source{}, err
	}
	origin, err := source.Parse(raw, dir)
	spec.Root, spec.Subdir = origin.Root, origin.Subdir
	return spec, origin, err
}

func (l *Locator) workDir(dir, downloadDir, raw string) (string, error) {
	spec, _, err := l.spec(dir, downloadDir, raw)
	if err != nil {
		return "", err
	}
	return spec.Dir(), nil
}

// generatedFiles returns the generate blocks, and the file that remote_state generates.
func generatedFiles(c *config.Config) ([]config.Generate, error) {
	remote := c.RemoteState
	if remote == nil || remote.Generate == nil {
		return c.Generate, nil
	}
	block, err := RemoteBackend(remote).ForEngine().Block(remote.Encryption)
	if err != nil {
		return nil, diag.At(remote.Range, "Invalid remote_state", err.Error())
	}
	file := *remote.Generate
	file.Contents = string(block)
	return append(slices.Clip(c.Generate), file), nil
}

// Empty reports whether the stack has nothing for the engine to do: no source, no module files, and
// no generated code beyond settings. A root terragrunt.hcl is often such a one.
func (s *Located) Empty() bool {
	return s.Spec.Root == "" && len(s.Unknowns) == 0 && !workdir.HasModule(s.Folder()) &&
		!slices.ContainsFunc(s.Generate, func(g config.Generate) bool { return declaresObjects.MatchString(g.Contents) }) &&
		!slices.ContainsFunc(s.Hooks, func(h config.Hook) bool { return h.Range.Filename == s.File })
}

var declaresObjects = regexp.MustCompile(`\b(resource|data|module|output|import|removed)\b`)

// UsesThatCount leaves out the references to outputs that reach only inputs which the module lacks.
func (s *Located) UsesThatCount() []config.Use {
	var taken, idle []config.Use
	for name, input := range s.Inputs {
		if s.Module.Variables[name] != nil {
			taken = append(taken, input.Uses...)
		} else {
			idle = append(idle, input.Uses...)
		}
	}
	return lists.Filter(s.Uses, func(use config.Use) bool {
		return !slices.Contains(idle, use) || slices.Contains(taken, use)
	})
}

// EngineVersion returns the version of a stack's engine.
func (l *Locator) EngineVersion(ctx context.Context, s *Located) (string, error) {
	return s.Engine.Version(context.WithoutCancel(ctx), s.Folder(), l.env) // the whole run shares the answer
}
