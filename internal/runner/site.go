package runner

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/terrace-iac/terrace/internal/backend"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/diag"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/source"
	"github.com/terrace-iac/terrace/internal/workdir"
)

// Site is a resolved stack with its module and its state found. Finding them runs no engine and
// writes no working copy. Generated files that are not known yet are left out.
type Site struct {
	*config.Config
	*workdir.Sketch
	Engine *engine.Engine
	Origin source.Source // zero for a stack with no source
	Spec   *workdir.Spec
	Store  Store
}

// ErrSourceUnknown is Locate's answer for a stack whose source is not known yet.
var ErrSourceUnknown = errors.New("its source is not known yet")

// Locate finds a stack's module, which it downloads if need be, and its state.
func (r *Runner) Locate(ctx context.Context, c *config.Config) (*Site, error) {
	return r.locate(ctx, c, r.Offline)
}

func (r *Runner) locate(ctx context.Context, c *config.Config, offline bool) (*Site, error) {
	if c.HasUnknown(config.PartSource) {
		return nil, ErrSourceUnknown
	}
	s := &Site{Config: c}
	var err error
	if s.Engine, err = r.engineFor(ctx, c.Dir, c.Engine, offline); err != nil {
		return nil, err
	}
	if s.Spec, s.Origin, err = r.spec(c.Dir, c.DownloadDir, c.Source); err != nil {
		return nil, sourceError(c, err)
	}
	s.Spec.Include, s.Spec.Exclude, s.Spec.Generate, s.Spec.Tofu = c.IncludeInCopy, c.ExcludeFromCopy, c.Generate, s.Engine.Tofu
	if s.Spec.Root != "" {
		if s.Spec.Root, err = r.fetch(ctx, s, offline); err != nil {
			return nil, sourceError(c, err)
		}
	}
	if err := s.addBackendFile(); err != nil {
		return nil, err
	}
	if s.Sketch, err = s.Spec.Sketch(r.Modules); err != nil {
		return nil, err
	}
	return s, r.findStore(ctx, s)
}

func sourceError(c *config.Config, err error) error {
	if c.Source == "" || errors.Is(err, ErrNotFetched) || errors.Is(err, context.Canceled) {
		return err
	}
	return diag.At(c.SourceRange, "Cannot get the module", err.Error())
}

// spec lays out a working copy. Its Root is the source's address until that is fetched.
func (r *Runner) spec(dir, downloadDir, raw string) (*workdir.Spec, source.Source, error) {
	spec := &workdir.Spec{StackDir: dir}
	if r.DownloadDir != "" {
		spec.DownloadDir = fsys.Abs(r.Dir, r.DownloadDir)
	} else if downloadDir != "" {
		spec.DownloadDir = fsys.Abs(dir, downloadDir)
	}
	// --source names the module of the stack at hand, not of its upstreams, unless all are run.
	override := r.Source
	if (r.All && raw == "") || (!r.All && dir != r.Dir) {
		override = ""
	}
	if raw == "" && override == "" {
		return spec, source.Source{}, nil
	}
	raw, err := source.Rewrite(raw, override, r.All, r.SourceMap)
	if err != nil {
		return nil, source.Source{}, err
	}
	origin, err := source.Parse(raw, dir)
	spec.Root, spec.Subdir = origin.Root, origin.Subdir
	return spec, origin, err
}

func (r *Runner) workDir(dir, downloadDir, raw string) (string, error) {
	spec, _, err := r.spec(dir, downloadDir, raw)
	if err != nil {
		return "", err
	}
	return spec.Dir(), nil
}

// addBackendFile adds the file that remote_state generates.
func (s *Site) addBackendFile() error {
	remote := s.RemoteState
	if remote == nil || remote.Generate == nil {
		return nil
	}
	block, err := backend.Config{Type: remote.Backend, Settings: remote.Settings}.ForEngine().Block(remote.Encryption)
	if err != nil {
		return diag.At(remote.Range, "Invalid remote_state", err.Error())
	}
	file := *remote.Generate
	file.Contents = string(block)
	s.Spec.Generate = append(slices.Clip(s.Spec.Generate), file)
	return nil
}

// Empty reports whether the stack has nothing for the engine to do: no source, no module files, and
// no generated code beyond settings. A root terragrunt.hcl is often such a one.
func (s *Site) Empty() bool {
	return s.Spec.Root == "" && len(s.Unknowns) == 0 && !workdir.HasModule(s.Dir) &&
		!slices.ContainsFunc(s.Generate, func(g config.Generate) bool { return declaresObjects.MatchString(g.Contents) }) &&
		!slices.ContainsFunc(s.Hooks, func(h config.Hook) bool { return h.Range.Filename == s.File })
}

var declaresObjects = regexp.MustCompile(`\b(resource|data|module|output|import|removed)\b`)

// Look resolves a stack ahead of its turn, with all upstream outputs unknown, and locates it.
// If only locating fails, the Site still has its Config.
func (r *Runner) Look(ctx context.Context, stack *config.Header) (*Site, error) {
	return r.looks.Get(stack.File, func() (*Site, error) { return r.look(ctx, stack, r.Offline) })
}

// Glance is Look with no need of an engine, and no download.
func (r *Runner) Glance(ctx context.Context, stack *config.Header) (*Site, error) {
	return r.look(ctx, stack, true)
}

func (r *Runner) look(ctx context.Context, stack *config.Header, offline bool) (*Site, error) {
	c, err := r.Loader.Resolve(ctx, stack, config.Options{Ahead: true})
	if err != nil {
		return nil, err
	}
	site, err := r.locate(ctx, c, offline)
	if err != nil {
		return &Site{Config: c}, err
	}
	return site, nil
}

// CodeFiles lists the files that decide what a stack does with these arguments.
func (r *Runner) CodeFiles(s *Site, args engine.Args) ([]string, error) {
	files, err := s.Spec.List(s.Spec.Code(r.Modules, s.Module))
	if err != nil {
		return nil, fmt.Errorf("cannot list the stack's files: %w", err)
	}
	files = slices.Concat(files, []string{s.File}, s.Reads.Files, s.VarFiles(args))
	slices.Sort(files)
	return slices.Compact(files), nil
}

// VarFiles returns every place where a var-file of the stack's, or of args, could be.
func (s *Site) VarFiles(args engine.Args) []string {
	names := args.Values("var-file")
	for _, x := range s.ExtraArgs {
		names = slices.Concat(names, x.RequiredVarFiles, x.OptionalVarFiles, append(engine.Args{"plan"}, x.Arguments...).Values("var-file"))
	}
	var files []string
	for _, name := range names {
		files = append(files, fsys.Abs(s.Dir, name))
		if s.Spec != nil && s.Origin.Local {
			files = append(files, fsys.Abs(s.Spec.ModuleSource(), name))
		}
	}
	return files
}

// PassesSecrets reports whether a secret goes to a variable that the engine will not mask. Its former
// value can then be found, and masked, only in a plan file.
func (s *Site) PassesSecrets() bool {
	for name, variable := range s.Module.Variables {
		if input, set := s.Inputs[name]; set && !variable.Sensitive && input.Value.ContainsMarked() {
			return s.Store.Type != "cloud" && s.Store.Type != "remote"
		}
	}
	return false
}

// UsesThatCount leaves out the references to outputs that reach only inputs which the module lacks.
func (s *Site) UsesThatCount() []config.Use {
	var taken, idle []config.Use
	for name, input := range s.Inputs {
		if s.Module.Variables[name] != nil {
			taken = append(taken, input.Uses...)
		} else {
			idle = append(idle, input.Uses...)
		}
	}
	return lists.Filter(s.Uses, func(use config.Use) bool { return !slices.Contains(idle, use) || slices.Contains(taken, use) })
}
