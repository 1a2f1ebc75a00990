package module

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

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

// detourEnd leads from each file of m to its copy in the folder originals.
func (m *Module) detourEnd(originals string) string {
	copies := map[string]string{}
	for _, name := range m.Files {
		for _, dir := range []string{m.Dir, realPath(m.Dir)} { // abspath may give either
			copies[filepath.ToSlash(filepath.Join(dir, name))] = filepath.ToSlash(filepath.Join(originals, name))
		}
	}
	return "] : /*" + guard + "*/lookup(" + objectText(copies, quote) + ", abspath(" + guard + "), " + guard + ")][0]"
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
