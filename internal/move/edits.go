package move

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/diag"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/module"
	"github.com/terrace-iac/terrace/internal/project"
	"github.com/terrace-iac/terrace/internal/workdir"
)

// Edit is a file whose paths are rewritten, or a link that gets another target.
type Edit struct {
	// File is its place after the move, from the top of the repository.
	File   string `json:"file"`
	Link   bool   `json:"link,omitempty"`
	Before []byte `json:"before"`
	After  []byte `json:"after"`
}

// Line is a line that an edit changes.
type Line struct {
	Number        int
	Before, After string
}

// Lines returns the lines that change. No edit adds or removes one.
func (e Edit) Lines() []Line {
	var lines []Line
	after := strings.Split(string(e.After), "\n")
	for i, before := range strings.Split(string(e.Before), "\n") {
		if i < len(after) && before != after[i] {
			lines = append(lines, Line{Number: i + 1, Before: strings.TrimSpace(before), After: strings.TrimSpace(after[i])})
		}
	}
	return lines
}

func (e Edit) current(path string) ([]byte, error) {
	if e.Link {
		target, err := os.Readlink(path)
		return []byte(target), err
	}
	return os.ReadFile(path)
}

// write makes the edit in one step, unless it is made already.
func (e Edit) write(path string) error {
	current, err := e.current(path)
	switch {
	case err != nil || bytes.Equal(current, e.After):
		return err
	case !bytes.Equal(current, e.Before):
		return fmt.Errorf("%s has changed since the move began", diag.Path(path))
	case e.Link:
		next := path + ".terrace-new"
		if err := fsys.Remove(next); err != nil {
			return err
		}
		if err := os.Symlink(string(e.After), next); err != nil {
			return err
		}
		return os.Rename(next, path)
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	return fsys.Replace(path, e.After, info.Mode().Perm())
}

// A user is a stack as far as it decides what the paths in its files mean. It is on the disk.
type user struct {
	file     string
	includes []config.Include
	// hasSource is set if its module files are laid over another folder's, from which they count.
	hasSource bool
}

var notWrittenByHand = regexp.MustCompile(`^(\.git|\.terraform|node_modules|terrace-(sources|[0-9a-f]{16})|` +
	regexp.QuoteMeta(workdir.CacheDir) + `|` + regexp.QuoteMeta(project.DataDir) + `|` + regexp.QuoteMeta(config.GeneratedDir) + `)$`)

// findEdits returns the edits that keep each written path under top leading to the same thing.
func findEdits(r rename, top string, users []user) ([]Edit, error) {
	scopes, stacks := scopesOf(r, users)
	var edits []Edit
	err := filepath.WalkDir(top+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		name, earlier := entry.Name(), r.earlier(path)
		e := Edit{File: fsys.Rel(top, r.forward(earlier)), Link: entry.Type()&fs.ModeSymlink != 0}
		isModule := module.IsFile(name, true)
		owner, inStack := stacks[filepath.Dir(path)]
		switch {
		case entry.IsDir() && filepath.Clean(path) != top && notWrittenByHand.MatchString(name):
			return filepath.SkipDir
		case e.Link:
			if e.Before, err = e.current(path); err == nil {
				e.After = []byte(r.redirect(lead{base: filepath.Dir(earlier)}, lead{base: filepath.Dir(r.forward(earlier))}, string(e.Before)))
			}
		case !entry.Type().IsRegular() || (isModule && owner.hasSource):
		case isModule || (name != workdir.LockFile && (strings.HasSuffix(name, ".hcl") || strings.HasSuffix(name, ".hcl.json"))):
			uses := scopes[fsys.Physical(path)]
			if uses == nil {
				uses = []scope{{file: earlier, dir: filepath.Dir(earlier), module: isModule, root: isModule && inStack}}
			}
			e.Before, e.After, err = rewriteFile(r, top, path, uses)
		}
		if !bytes.Equal(e.Before, e.After) {
			edits = append(edits, e)
		}
		return err
	})
	return edits, err
}

// scopesOf returns the scopes of the stack files and their includes, and the stacks by folder.
func scopesOf(r rename, users []user) (map[string][]scope, map[string]user) {
	scopes, stacks, included := map[string][]scope{}, map[string]user{}, map[string]bool{}
	for _, u := range users {
		for _, include := range u.includes {
			included[include.File] = true
		}
	}
	for _, u := range users {
		if included[u.file] { // a parent, whose paths count from the stacks that include it
			continue
		}
		if config.IsPlain(u.file) { // it is a module's file like the others
			stacks[filepath.Dir(u.file)] = u
			continue
		}
		own := scope{file: r.earlier(u.file), dir: r.earlier(filepath.Dir(u.file)), root: true}
		for _, include := range u.includes {
			own.includes = append(own.includes, config.Include{Name: include.Name, File: r.earlier(include.File)})
			file := fsys.Physical(include.File)
			scopes[file] = append(scopes[file], scope{file: r.earlier(include.File), dir: own.dir, included: true})
		}
		file := fsys.Physical(u.file)
		scopes[file], stacks[filepath.Dir(u.file)] = append(scopes[file], own), u
	}
	return scopes, stacks
}

// rewriteFile makes the splices on which all uses of a file agree. The others cannot be made.
func rewriteFile(r rename, top, path string, uses []scope) (before, after []byte, err error) {
	if info, err := os.Stat(path); err != nil || info.Size() > diag.MaxFileSize {
		return nil, nil, err
	}
	if before, err = os.ReadFile(path); err != nil {
		return nil, nil, err
	}
	moves := slices.ContainsFunc(uses, func(s scope) bool { return fsys.Inside(r.from, s.dir) || fsys.Inside(r.from, s.file) })
	if !moves && !bytes.Contains(before, []byte(filepath.Base(r.from))) {
		return nil, nil, nil
	}
	if _, err := diag.ParseFile(path); err != nil { // it also keeps out what is nested too deeply
		return nil, nil, nil //nolint:nilerr // a broken file is no part of a working stack
	}
	return before, rewrite(r, top, before, strings.HasSuffix(path, ".json"), uses), nil
}

func rewrite(r rename, top string, src []byte, isJSON bool, uses []scope) []byte {
	var body *hclsyntax.Body
	if !isJSON {
		file, diags := hclsyntax.ParseConfig(append(slices.Clip(src), '\n'), "", hcl.InitialPos)
		if diags.HasErrors() {
			return src
		}
		body = file.Body.(*hclsyntax.Body)
	}
	var agreed map[int]splice
	for i, use := range uses {
		w := &rewriter{rename: r, src: append(slices.Clip(src), '\n'), sides: use.sides(r, top), splices: map[int]splice{}}
		if isJSON {
			w.jsonFile()
		} else {
			w.file(body)
		}
		if i == 0 {
			agreed = w.splices
		}
		if maps.DeleteFunc(agreed, func(at int, s splice) bool { return w.splices[at] != s }); len(agreed) == 0 {
			break
		}
	}
	return spliced(src, 0, len(src), agreed)
}
