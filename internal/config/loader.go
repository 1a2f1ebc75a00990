package config

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/cloud"
	"github.com/terrace-iac/terrace/internal/diag"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/memo"
	"github.com/terrace-iac/terrace/internal/process"
)

// Loader evaluates the stacks of one run. Set its fields before the first call. It is safe for
// concurrent use.
type Loader struct {
	// Args is the engine's command line, the command first.
	Args []string
	// Features overrides the defaults of feature blocks.
	Features map[string]string
	// SourceFlag is what get_terragrunt_source_cli_flag returns.
	SourceFlag string
	// NoHooks leaves out all hooks. With NoOutputs, no upstream has any.
	NoHooks, NoOutputs bool
	// Root is the top of the tree, and Dir the folder in which stacks are searched for.
	Root, Dir string
	// Moment is what timestamp and uuid answer from.
	Moment Moment
	// Effects limits what any evaluation may reach.
	Effects Effects
	// HeadersOnly lets go of each stack's own file once it has the header, which is all that a listing
	// needs. Syntax trees are most of a large tree's memory. Resolve still works, and parses again.
	HeadersOnly bool

	// Env returns the environment of the stack in dir.
	Env func(ctx context.Context, dir string) (process.Env, error)
	// EnvDiffers is set if that is not the same for all stacks.
	EnvDiffers bool
	// WorkDir returns the folder in which a stack's engine will run.
	WorkDir func(dir, downloadDir, source string) (string, error)
	// Roots may be nil, for a tree with no plain root.
	Roots Roots
	// Role is assumed instead of the stacks' iam_role, if it is set.
	Role cloud.Role
	AWS  *cloud.AWS
	// Unset, if set, hears from any goroutine of each variable that get_env lacks. Its value is then unknown.
	Unset func(name string)
	// Print receives what the commands of run_cmd print.
	Print func(dir, text string)
	// Secret is told each value that sops_decrypt_file or sensitive makes.
	Secret func(cty.Value)

	// first is the world as the run found it.
	first Cache
	// The graph, and so the headers, the names of folders and the layouts of blueprints, last for the run.
	headers memo.Map[string, *Header]
	names   memo.Map[string, string]
	layouts memo.Map[string, *layout]
	// lasting holds, for the run, what --terragrunt-global-cache asks to keep, and decrypted texts.
	lasting memo.Map[string, string]
	parses  atomic.Int64
}

// Effects says what an evaluation may reach. A function that may not answers with an unknown.
type Effects int

// The limits, from the widest to the narrowest.
const (
	AllEffects Effects = iota
	// HeaderEffects runs only the commands of locals, which the header has run already.
	HeaderEffects
	// CloudEffects asks AWS who the caller is, and runs no command.
	CloudEffects
	// NoEffects uses no command and no credentials.
	NoEffects
)

// A Moment fixes the functions whose result would differ between two evaluations of one stack,
// so that an apply can resolve a stack exactly as its plan did.
type Moment struct {
	Time time.Time `json:"time"`
	Seed string    `json:"seed"`
}

// Parses returns how many files have been parsed.
func (l *Loader) Parses() int { return int(l.parses.Load()) }

// Check parses a file without evaluating it.
func (l *Loader) Check(file string) error {
	if IsPlain(file) {
		return nil
	}
	if l.HeadersOnly {
		defer l.first.files.Forget(documentAt(file))
	}
	_, err := l.parse(&l.first, file)
	return err
}

// Load returns the header of the stack with this stack file, an absolute path.
func (l *Loader) Load(ctx context.Context, file string) (*Header, error) {
	return l.headers.Get(file, func() (*Header, error) {
		if IsPlain(file) {
			return l.loadPlain(file)
		}
		if l.HeadersOnly {
			defer l.first.files.Forget(documentAt(file))
		}
		e, err := l.newPass(ctx, file, Options{}).open(file)
		if err != nil {
			return nil, err
		}
		return e.header()
	})
}

func (l *Loader) loadPlain(file string) (*Header, error) {
	if l.Roots == nil || l.Roots.RootFile(filepath.Dir(file)) == "" {
		return nil, fmt.Errorf("there is no root module in %s", diag.Path(filepath.Dir(file)))
	}
	plain, err := l.Roots.DescribeRoot(filepath.Dir(file))
	if err != nil {
		return nil, err
	}
	return &Header{Dir: filepath.Dir(file), File: file, Plain: plain}, nil
}

// Includes returns the files that a stack file includes, and reads none of them.
func (l *Loader) Includes(ctx context.Context, file string) ([]Include, error) {
	if IsPlain(file) {
		return nil, nil
	}
	n, err := l.parse(&l.first, file)
	if err != nil {
		return nil, err
	}
	e := l.newPass(ctx, file, Options{}).newEvaluation(file, n)
	var includes []Include
	for _, child := range n.children {
		if child.kind == "include" {
			include, _, err := e.readInclude(child)
			if err != nil {
				return nil, err
			}
			includes = append(includes, *include)
		}
	}
	return includes, nil
}

// UpstreamFunc gives the outputs of an upstream. mocked says that mocks will stand in if there are none.
type UpstreamFunc func(ctx context.Context, d Dependency, mocked bool) (Outputs, error)

// Options says how to resolve a stack.
type Options struct {
	// Upstream is asked only for the upstreams whose outputs are used. If it is nil, all are unknown.
	Upstream UpstreamFunc
	// Args replaces the Loader's.
	Args []string
	// Moment replaces the Loader's.
	Moment Moment
	// Effects narrows the Loader's.
	Effects Effects
	// Cache is the world that the stack sees. The default is the one that the run found.
	Cache *Cache
	// Filler stands in for outputs that are not to be had.
	Filler Filler
}

// Filler says what stands in for an output, in an evaluation that is only shown.
type Filler int

// The fillers.
const (
	NoFiller Filler = iota
	// MockFiller puts mocks in the place of unknown outputs.
	MockFiller
	// BlankFiller reads an output that the upstream lacks as "", with a warning.
	BlankFiller
)

// Outputs is what a stack offers downstream.
type Outputs struct {
	Values map[string]cty.Value
	// Unknown is set if not even their names are known.
	Unknown bool
	// Applied is set if they come from a state that exists.
	Applied bool
	// Declared names the outputs of the module. It is set only if Values is known to come from that
	// module as it is now: an output that has no value is then null, and not just yet to be applied.
	Declared func() []string
}

// Resolve evaluates all of a stack.
func (l *Loader) Resolve(ctx context.Context, s *Header, opts Options) (*Config, error) {
	e, err := l.newPass(ctx, s.File, opts).open(s.File)
	if err != nil {
		return nil, err
	}
	return e.resolve(s)
}

// ResolveEarly evaluates a stack before its turn: all upstream outputs are unknown, and so is what
// a command outside locals would print.
func (l *Loader) ResolveEarly(ctx context.Context, s *Header) (*Config, error) {
	return l.Resolve(ctx, s, Options{Effects: HeaderEffects})
}

// FileIn returns the stack file that a path stands for: itself, or the one in that folder.
func (l *Loader) FileIn(path string) string { return l.fileIn(&l.first, path) }

func (l *Loader) fileIn(cache *Cache, path string) string {
	path = l.canonical(path)
	native := filepath.Join(path, StackFile)
	switch {
	case cache.isFile(native):
		return native
	case cache.isFile(native + ".json"):
		return native + ".json"
	case cache.isFile(path):
		return path
	case l.Roots != nil && l.Roots.NamesRoot(path):
		return cmp.Or(l.Roots.RootFile(path), native)
	}
	return native
}

// canonical gives a folder below Dir the name under which a search finds it, if a link leads there.
func (l *Loader) canonical(path string) string {
	if l.Dir == "" || !strings.HasPrefix(path, l.Dir+string(filepath.Separator)) {
		return path
	}
	name, _ := l.names.Get(path, func() (string, error) {
		name := filepath.Join(l.canonical(filepath.Dir(path)), filepath.Base(path))
		if info, err := os.Lstat(name); err == nil && info.Mode()&os.ModeSymlink != 0 && l.first.kind(name) == folder {
			if rel, ok := fsys.Below(fsys.Physical(l.Dir), fsys.Physical(name)); ok {
				return filepath.Join(l.Dir, rel), nil
			}
		}
		return name, nil
	})
	return name
}

// IsFile reports whether there was a file at path when the run first asked, or it stands for a plain root.
func (l *Loader) IsFile(path string) bool {
	return l.first.isFile(path) || (IsPlain(path) && l.Roots != nil && l.Roots.RootFile(filepath.Dir(path)) == path)
}
