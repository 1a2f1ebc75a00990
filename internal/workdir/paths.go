package workdir

import (
	"bytes"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/module"
	"github.com/terrace-iac/terrace/internal/value"
)

const maxOutwardPaths = 1000

// outwardPaths returns the folders and files outside the module that its strings name, from the
// module, through other modules too.
func (s *Spec) outwardPaths() []string {
	found := pathsInFolder(s.ModuleSource())
	for _, g := range s.Generate {
		if isCode(filepath.Base(g.Path)) {
			found = append(found, pathsInCode([]byte(g.Contents))...)
		} else {
			found = append(found, pathsInText(g.Contents)...)
		}
	}
	for i := 0; i < len(found) && i < maxOutwardPaths; i++ {
		for _, further := range pathsInFolder(filepath.Join(s.ModuleSource(), found[i])) {
			if next := path.Join(found[i], further); !slices.Contains(found, next) {
				found = append(found, next)
			}
		}
	}
	return found
}

func isCode(name string) bool { return module.IsFile(name, true) || isAutoVarFile(name) }

func pathsInFolder(dir string) (paths []string) {
	entries, _ := os.ReadDir(dir) // a folder that is missing is the engine's to report
	for _, entry := range entries {
		if isCode(entry.Name()) {
			code, _ := os.ReadFile(filepath.Join(dir, entry.Name()))
			paths = append(paths, pathsInCode(code)...)
		}
	}
	return paths
}

// pathsInCode reads the strings of HCL or JSON. A comment is no string.
func pathsInCode(code []byte) (paths []string) {
	if !bytes.Contains(code, []byte("..")) {
		return nil
	}
	tokens, _ := hclsyntax.LexConfig(code, "", hcl.InitialPos) // the engine reports bad code
	for i, token := range tokens {
		if token.Type != hclsyntax.TokenQuotedLit && token.Type != hclsyntax.TokenStringLit {
			continue
		}
		text := string(token.Bytes)
		if i >= 4 && tokens[i-1].Type == hclsyntax.TokenTemplateSeqEnd && string(tokens[i-4].Bytes) == "path" {
			text = strings.TrimPrefix(text, "/") // as in ${path.module}/../x
		}
		paths = append(paths, pathsInText(text)...)
	}
	return paths
}

// pathsInText returns the words that climb out of their folder, as far as they are no pattern.
func pathsInText(text string) (paths []string) {
	for word := range strings.FieldsFuncSeq(text, func(c rune) bool { return unicode.IsSpace(c) || strings.ContainsRune(`"'=\`, c) }) {
		if end := strings.IndexAny(word, "$*?{"); end >= 0 {
			word = word[:end]
		}
		if word = path.Clean(word); word == ".." || strings.HasPrefix(word, "../") {
			paths = append(paths, word)
		}
	}
	return paths
}

// PathsIn returns the paths in a stack's inputs that climb out of its folder.
func PathsIn(inputs map[string]config.Input) (paths []string) {
	for _, input := range inputs {
		for _, v := range cty.DeepValues(value.Plain(input.Value)) {
			if v.IsKnown() && !v.IsNull() && v.Type() == cty.String && strings.Contains(v.AsString(), "..") {
				paths = append(paths, pathsInText(v.AsString())...)
			}
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// depth returns how many folders below the root of its copy a stack with no source lies.
func (s *Spec) depth() int {
	if s.deep == 0 {
		s.deep = max(1, s.Tree.depth(s.StackDir))
		for _, p := range s.outwardPaths() {
			s.deep = max(s.deep, 1+climb(p))
		}
		for _, p := range s.InputPaths {
			s.deep = max(s.deep, climb(p))
		}
	}
	return s.deep
}

func climb(p string) int { return strings.Count(p+"/", "../") }

// PathsInFile is PathsIn for a var-file, which need not exist.
func PathsInFile(file string) []string {
	code, _ := os.ReadFile(file)
	return pathsInCode(code)
}

// InPlace returns what a path, from where the engine runs, stands for.
func (s *Spec) InPlace(path string) string {
	path = fsys.Abs(s.Dir(), path)
	if s.Root != "" {
		return path
	}
	if name, inCopy := fsys.Below(s.root(), path); inCopy {
		return s.original(filepath.ToSlash(name))
	}
	return path
}
