package module

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/funcs"
)

// A module may read its own files, as when it hashes its folder to know when to build. In a preview
// those are rewritten, so each call that reads a file is led to the original:
//
//	filesha1(PATH)
//	filesha1([for terrace_preview in [PATH] : lookup({"/the/main.tf" = "/originals/main.tf"}, abspath(…), …)][0])

const detourStart = "[for " + guard + " in ["

// detour matches what is put around a path.
var detour = regexp.MustCompile(regexp.QuoteMeta(detourStart) + `|\] : /\*` + guard + `\*/.*?` + guard + `\)\]\[0\]`)

// Files says what a preview's file functions are to find.
type Files struct {
	// Originals is a folder that holds what Module.Originals returns.
	Originals string
	// Unwritten lists files that do not exist yet, as the code names them. Their content is unknown.
	Unwritten []string
	// StandIns is a folder that holds what StandIns returns.
	StandIns string
}

func (m *Module) detourEnd(files Files) string {
	copies, unwritten := map[string]string{}, []string{}
	for _, dir := range []string{m.Dir, realPath(m.Dir)} { // abspath may give either
		for _, name := range m.Files {
			copies[filepath.ToSlash(filepath.Join(dir, name))] = filepath.ToSlash(filepath.Join(files.Originals, name))
		}
		for _, name := range files.Unwritten {
			unwritten = append(unwritten, filepath.ToSlash(fsys.Abs(dir, name)))
		}
	}
	path := "lookup(" + objectText(copies, quote) + ", abspath(" + guard + "), " + guard + ")"
	if len(unwritten) > 0 {
		path = "contains(" + tupleText(unwritten, quote) + ", abspath(" + guard + ")) ? " + unknownString + " : " + path
	}
	return "] : /*" + guard + "*/" + path + "][0]"
}

// FilesMayReachProviders reports whether a provider could be configured from what a file function
// gives. It is false only where all settings come from variables, and only the root module has any.
func (m *Module) FilesMayReachProviders() bool {
	for key, dir := range m.installed() {
		if child, err := m.parser.Load(dir, m.tofu); key != "" && (err != nil || len(child.each("provider")) > 0) {
			return true
		}
	}
	return slices.ContainsFunc(m.each("provider"), func(b *block) bool {
		refs := b.refs()
		_, locals := m.behind(refs)
		for _, name := range locals {
			if refs = append(refs, m.locals[name].refs...); callsOutside(m.locals[name].expr) {
				return true
			}
		}
		return b.callsOutside() || slices.ContainsFunc(refs, func(ref reference) bool {
			return !slices.Contains([]string{"var", "local", "path", "terraform"}, ref.path.RootName())
		})
	})
}

// detours returns the edits that put one around each path in a block.
func detours(b *block, end string) (edits []edit) {
	for _, path := range b.pathsRead() {
		edits = append(edits, insert(path.Start.Byte, detourStart), insert(path.End.Byte, end))
	}
	return edits
}

// pathsRead returns the first argument of each call that reads a file's content.
func (b *block) pathsRead() (paths []hcl.Range) {
	if b.kind == "terraform" || b.kind == "variable" { // init has read the one, and the other may be moved
		return nil
	}
	for _, a := range b.attrs {
		native, ok := a.expr.(hclsyntax.Expression)
		if !ok {
			continue
		}
		_ = hclsyntax.VisitAll(native, func(node hclsyntax.Node) hcl.Diagnostics {
			if call, ok := node.(*hclsyntax.FunctionCallExpr); ok && len(call.Args) > 0 && !call.ExpandFinal && readsContent(call.Name) {
				paths = append(paths, call.Args[0].Range())
			}
			return nil
		})
	}
	for _, nested := range b.blocks {
		paths = append(paths, nested.pathsRead()...)
	}
	return paths
}

func readsContent(function string) bool {
	name := strings.TrimPrefix(function, "core::")
	return slices.Contains(funcs.FileNames(), name) && name != "abspath" && name != "fileset" && name != "fileexists"
}

// Originals returns the files that a preview must find in its folder of originals, by name.
func (m *Module) Originals() map[string][]byte {
	originals := map[string][]byte{}
	if slices.ContainsFunc(m.files, func(f *file) bool {
		return slices.ContainsFunc(f.blocks, func(b *block) bool { return len(b.pathsRead()) > 0 })
	}) {
		for _, f := range m.files {
			originals[f.name] = f.src
		}
	}
	return originals
}
