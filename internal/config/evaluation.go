package config

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/diag"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/funcs"
	"github.com/terrace-iac/terrace/internal/process"
)

// A pass is one stage of one stack, and what it found on the way.
type pass struct {
	ctx    context.Context
	loader *Loader
	opts   Options
	file   string // the stack's
	// roleless is set while iam_role itself is worked out.
	roleless bool

	top      *evaluation
	chain    []string // the files being evaluated, outermost first
	inLocals int
	env      process.Env
	// ownReads holds the files read so far whose values, or errors, are this stack's alone.
	ownReads map[string]result
	opened   int

	// personal counts the uses of anything that belongs to this stack, and not just to a file.
	personal int
	reads    Reads
	uses     []Use
	indirect []Dependency
	missing  []Dependency
	mocked   []Mock
	warnings []string
}

// An evaluation is a file with its includes: the stack's own, or one that it reads.
type evaluation struct {
	*pass
	path, dir string
	own       *frame
	parents   []*frame
	// overlay is the autoinclude beside a stack file, or nil.
	overlay   *frame
	upstreams map[dependencyID]*upstream
}

// A frame is one file within an evaluation, with the results so far.
type frame struct {
	*evaluation
	node    *node
	include *Include // nil for the evaluation's own file, and for its overlay
	results map[*expression]*result
	blocks  map[*node]*block
	copies  map[*node][]*node // of the blocks with an expansion
}

// A result is an evaluated expression, or one in progress.
type result struct {
	attr
	err  error
	done bool
}

func (l *Loader) newPass(ctx context.Context, file string, opts Options) *pass {
	if opts.Args == nil {
		opts.Args = l.Args
	}
	if opts.Moment == (Moment{}) {
		opts.Moment = l.Moment
	}
	if opts.Cache == nil {
		opts.Cache = &l.first
	}
	opts.Effects = max(opts.Effects, l.Effects)
	return &pass{ctx: ctx, loader: l, opts: opts, file: file}
}

// early reports whether the stack is evaluated before its turn.
func (p *pass) early() bool { return p.opts.Effects >= HeaderEffects }

func (p *pass) command() string {
	if len(p.opts.Args) == 0 {
		return ""
	}
	return p.opts.Args[0]
}

// open starts the evaluation of a file, as far as its includes.
func (p *pass) open(path string) (*evaluation, error) {
	if slices.Contains(p.chain, path) || len(p.chain) >= MaxReadDepth {
		return nil, p.chainError(path)
	}
	if p.opened++; p.opened > maxReads {
		return nil, diag.OverLimit(hcl.Range{Filename: p.file}, "Too many files read", fmt.Sprintf("The limit is %d for one stack.", maxReads))
	}
	if path == p.file && IsPlain(path) {
		return p.newEvaluation(path, emptyNode(path)), nil
	}
	n, err := p.loader.parse(p.opts.Cache, path)
	if err != nil {
		return nil, err
	}
	e := p.newEvaluation(path, n)
	p.chain = append(p.chain, path)
	add := e.addFiles
	if n.schema == blueprintSchema {
		add = e.addParts
	}
	if err := add(); err != nil {
		e.close()
		return nil, err
	}
	return e, nil
}

// addFiles adds a stack file's parents and its overlay.
func (e *evaluation) addFiles() error {
	for _, child := range e.own.node.children {
		if child.kind == "include" {
			if err := e.addParent(child); err != nil {
				return err
			}
		}
	}
	return e.addOverlay()
}

func (p *pass) newEvaluation(path string, n *node) *evaluation {
	e := &evaluation{pass: p, path: path, dir: filepath.Dir(path)}
	e.own = e.newFrame(n, nil)
	if p.top == nil {
		p.top = e
	}
	return e
}

func (e *evaluation) close() { e.chain = e.chain[:len(e.chain)-1] }

func (p *pass) chainError(path string) error {
	start := slices.Index(p.chain, path)
	if start < 0 {
		return funcs.Fault(fmt.Errorf("files read one another more than %d deep, from %s", MaxReadDepth, diag.Path(p.chain[0])))
	}
	var names []string
	for _, file := range append(slices.Clone(p.chain[start:]), path) {
		names = append(names, diag.Path(file))
	}
	return fmt.Errorf("files read one another in a cycle: %s", strings.Join(names, " -> "))
}

func (e *evaluation) newFrame(n *node, include *Include) *frame {
	return &frame{evaluation: e, node: n, include: include, results: map[*expression]*result{}, blocks: map[*node]*block{}}
}

func (e *evaluation) readInclude(n *node) (*Include, hcl.Range, error) {
	b, err := e.own.block(n)
	if err != nil {
		return nil, n.place, err
	}
	path := b.attrs["path"]
	if !path.known() || b.text("path") == "" {
		return nil, n.place, diag.At(n.place, "The include has no path", "It must be known without outputs, and in a check without commands or credentials.")
	}
	include := &Include{Name: n.name, File: fsys.Abs(e.dir, b.text("path")), Expose: b.flag("expose")}
	include.strategy, err = parseStrategy(b)
	return include, path.place, err
}

// parseInclude parses the file that an include block names.
func (e *evaluation) parseInclude(n *node, s *schema) (*Include, *node, error) {
	include, place, err := e.readInclude(n)
	if err != nil {
		return nil, nil, err
	}
	if !e.opts.Cache.isFile(include.File) {
		return nil, nil, diag.At(place, "Included file not found", "There is no file "+diag.Path(include.File)+".")
	}
	e.noteRead(include.File)
	parsed, err := e.loader.parseAs(e.opts.Cache, document{include.File, s})
	return include, parsed, err
}

func (e *evaluation) addParent(n *node) error {
	include, parent, err := e.parseInclude(n, stackSchema)
	if err != nil {
		return err
	}
	if nested := parent.child("include"); nested != nil {
		return diag.At(nested.place, "Only one level of include is allowed",
			fmt.Sprintf("%s includes this file. Include both from there, or use read_terragrunt_config.", diag.Path(e.path)))
	}
	e.parents = append(e.parents, e.newFrame(parent, include))
	return nil
}

// frames returns the parents, the file itself and its overlay: later ones win.
func (e *evaluation) frames() []*frame {
	if e.overlay != nil {
		return append(slices.Clip(e.parents), e.own, e.overlay)
	}
	return append(slices.Clip(e.parents), e.own)
}

// allLocals evaluates the locals of every file, used or not.
func (e *evaluation) allLocals() error {
	for _, f := range e.frames() {
		if n := f.node.child("locals"); n != nil {
			for _, x := range n.attrs {
				if _, err := f.local(x); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (f *frame) local(x *expression) (cty.Value, error) {
	f.inLocals++
	defer func() { f.inLocals-- }()
	a, err := f.evaluate(x, cty.DynamicPseudoType)
	return a.value, err
}

// locals returns the file's locals as an object, or null if it has none.
func (f *frame) locals() (cty.Value, error) {
	n := f.node.child("locals")
	if n == nil {
		return null, nil
	}
	values := make(map[string]cty.Value, len(n.attrs))
	for _, x := range n.attrs {
		v, err := f.local(x)
		if err != nil {
			return cty.NilVal, err
		}
		values[x.name] = v
	}
	return cty.ObjectVal(values), nil
}

func (p *pass) noteRead(path string)  { p.reads.Files = append(p.reads.Files, path) }
func (p *pass) noteProbe(path string) { p.reads.Probes = append(p.reads.Probes, path) }
func (p *pass) noteGlob(glob string)  { p.reads.Globs = append(p.reads.Globs, glob) }

// environment returns the stack's environment, which may come from --auth-provider-cmd.
func (p *pass) environment() (process.Env, error) {
	if p.env != nil {
		return p.env, nil
	}
	var err error
	p.env, err = p.loader.Env(p.ctx, filepath.Dir(p.file))
	return p.env, funcs.Fault(err)
}
