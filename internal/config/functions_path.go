package config

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/diag"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/git"
	"github.com/terrace-iac/terrace/internal/glob"
	"github.com/terrace-iac/terrace/internal/value"
)

func (f *frame) originalDir([]string) (string, error) {
	f.personal++
	return filepath.ToSlash(filepath.Dir(f.file)), nil
}

// includeDir returns the folder of the include that a function means: the file that it stands in,
// or for the stack's own file the only or the named one. With no include it is the stack's folder.
func (f *frame) includeDir(args []string) (string, error) {
	switch {
	case f.include != nil:
		return filepath.Dir(f.include.File), nil
	case len(f.parents) == 0:
		return f.dir, nil
	case !slices.ContainsFunc(f.parents, func(p *frame) bool { return p.include.File != f.parents[0].include.File }):
		return filepath.Dir(f.parents[0].include.File), nil
	case len(args) == 0:
		return "", errors.New("the file has several includes, so it needs the name of one")
	}
	for _, parent := range slices.Backward(f.parents) {
		if parent.include.Name == args[0] {
			return filepath.Dir(parent.include.File), nil
		}
	}
	return "", fmt.Errorf("there is no include %q", args[0])
}

func (f *frame) parentDir(args []string) (string, error) {
	dir, err := f.includeDir(args)
	return filepath.ToSlash(dir), err
}

func (f *frame) relativeToInclude(args []string) (string, error) {
	dir, err := f.includeDir(args)
	return relative(dir, f.dir, err)
}

func (f *frame) relativeFromInclude(args []string) (string, error) {
	dir, err := f.includeDir(args)
	return relative(f.dir, dir, err)
}

func relative(from, to string, err error) (string, error) {
	if err != nil {
		return "", err
	}
	rel, err := filepath.Rel(from, to)
	return filepath.ToSlash(rel), err
}

// findInParents finds a file or a folder above the stack's.
func (f *frame) findInParents(args []string) (string, error) {
	names := []string{StackFile, StackFile + ".json"}
	if len(args) > 0 && args[0] != "" {
		names = args[:1]
	}
	for dir := f.dir; dir != filepath.Dir(dir); {
		dir = filepath.Dir(dir)
		for _, name := range names {
			path := filepath.Join(dir, name)
			if f.noteProbe(path); f.opts.Cache.kind(path) != absent {
				return filepath.ToSlash(path), nil
			}
		}
	}
	if len(args) == 2 {
		return args[1], nil
	}
	if len(args) == 0 {
		return "", fmt.Errorf(`no folder above %s holds %s; if the parent has another name, give it: find_in_parent_folders("root.hcl")`, diag.Path(f.dir), StackFile)
	}
	return "", fmt.Errorf("no folder above %s holds %s", diag.Path(f.dir), names[0])
}

func (f *frame) repoRoot([]string) (string, error) {
	root, ok := git.Root(f.dir)
	if !ok {
		return "", fmt.Errorf("%s is not in a git repository", f.dir)
	}
	return filepath.ToSlash(root), nil
}

func (f *frame) pathFromRepoRoot([]string) (string, error) {
	root, err := f.repoRoot(nil)
	return relative(root, f.dir, err)
}

func (f *frame) pathToRepoRoot([]string) (string, error) {
	root, err := f.repoRoot(nil)
	return relative(f.dir, root, err)
}

// workingDir evaluates just the source, since hooks beside it may call get_working_dir.
func (f *frame) workingDir([]string) (cty.Value, error) {
	f.personal++
	var source attr
	for _, other := range f.top.frames() {
		n := other.node.child("terraform")
		if n == nil || n.attr("source") == nil || (other.include != nil && other.include.strategy == noMerge) {
			continue
		}
		var err error
		if source, err = other.evaluate(n.attr("source"), cty.String); err != nil {
			return cty.NilVal, err
		}
	}
	doc, err := f.top.document("download_dir")
	if err != nil || !source.known() {
		return cty.UnknownVal(cty.String), err
	}
	raw := ""
	if source.value != cty.NilVal && !source.value.IsNull() {
		raw = value.Plain(source.value).AsString()
	}
	dir, err := f.loader.WorkDir(f.top.dir, doc.text("download_dir"), raw)
	return cty.StringVal(filepath.ToSlash(dir)), err
}

func (f *frame) markAsRead(args []string) (string, error) {
	if args[0] != "" {
		f.noteRead(fsys.Abs(f.dir, args[0]))
	}
	return args[0], nil
}

// markGlobAsRead keeps within a boundary, so that a pattern with an empty value in it does not search the whole disk.
func (f *frame) markGlobAsRead(args []string) (cty.Value, error) {
	const flag = "--terragrunt-boundary"
	boundary, bounded := git.Root(f.dir)
	if len(args) > 1 {
		named, ok := strings.CutPrefix(strings.Join(args[:len(args)-1], "="), flag+"=")
		if !ok || named == "" {
			return cty.NilVal, errors.New("it takes one pattern, and before that only " + flag + "=FOLDER")
		}
		boundary, bounded = fsys.Abs(f.dir, named), true
	}
	pattern := fsys.Abs(f.dir, args[len(args)-1])
	if base := glob.Base(pattern); bounded && !fsys.Inside(boundary, base) && !fsys.Inside(fsys.Physical(boundary), fsys.Physical(base)) {
		return cty.NilVal, fmt.Errorf("the pattern starts in %s, outside %s; a first argument %s=FOLDER allows more", base, boundary, flag)
	}
	matches, wider, err := glob.Files(pattern)
	if err != nil {
		return cty.NilVal, err
	}
	f.noteGlob(wider)
	for _, path := range matches {
		f.noteRead(path)
	}
	return value.Strings(matches), nil
}
