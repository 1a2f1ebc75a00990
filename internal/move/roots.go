package move

import (
	"bytes"
	"iter"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/project"
	"github.com/terrace-iac/terrace/internal/value"
)

// edit changes a file further, by its place after the move. change is given its content so far.
func (m *Move) edit(path string, change func(text []byte) []byte) error {
	i := slices.IndexFunc(m.Edits, func(e Edit) bool { return e.File == fsys.Rel(m.top, path) })
	if i >= 0 {
		m.Edits[i].After = change(m.Edits[i].After)
		return nil
	}
	onDisk := path
	if !m.rename.done {
		onDisk = m.rename.back(path)
	}
	before, err := os.ReadFile(onDisk)
	if err != nil {
		return err
	}
	if after := change(before); !bytes.Equal(before, after) {
		m.Edits = append(m.Edits, Edit{File: fsys.Rel(m.top, path), Before: before, After: after})
	}
	return nil
}

// renameRoots rewrites the paths of plain roots in terrace.hcl, where they start with the folder that moves.
func (m *Move) renameRoots() error {
	p := m.t.Project
	if len(p.Roots)+len(p.RootSettings) == 0 {
		return nil
	}
	return m.edit(filepath.Join(p.Root, project.File), func(text []byte) []byte {
		splices := map[int]splice{}
		for pattern, at := range rootPatterns(text) {
			if rest, ok := strings.CutPrefix(path.Clean(pattern), p.Path(m.rename.from)); ok && (rest == "" || rest[0] == '/') {
				splices[at.Start.Byte] = splice{at.Start.Byte, at.End.Byte, string(value.Literal(cty.StringVal(p.Path(m.rename.to) + rest)).Bytes())}
			}
		}
		return spliced(text, 0, len(text), splices)
	})
}

// rootPatterns yields those that are written out in roots, in after, and as the label of a root block.
func rootPatterns(text []byte) iter.Seq2[string, hcl.Range] {
	return func(yield func(string, hcl.Range) bool) {
		file, diags := hclsyntax.ParseConfig(text, "", hcl.InitialPos)
		if diags.HasErrors() {
			return
		}
		body := file.Body.(*hclsyntax.Body)
		attrs := []*hclsyntax.Attribute{body.Attributes["roots"]}
		for _, b := range lists.Filter(body.Blocks, func(b *hclsyntax.Block) bool { return b.Type == "root" }) {
			if attrs = append(attrs, b.Body.Attributes["after"]); !yield(b.Labels[0], b.LabelRanges[0]) {
				return
			}
		}
		for _, a := range lists.Filter(attrs, func(a *hclsyntax.Attribute) bool { return a != nil }) {
			items, _ := hcl.ExprList(a.Expr) // any other expression is left as it is
			for _, item := range items {
				if v, diags := item.Value(nil); !diags.HasErrors() && v.Type() == cty.String && !yield(v.AsString(), item.Range()) {
					return
				}
			}
		}
	}
}

// compareRootSettings tells of a plain root that a pattern of terrace.hcl would no longer match.
func (c *comparison) compareRootSettings() {
	if c.before.Plain == nil || !c.moves() {
		return
	}
	before, after := c.worlds.before.offline.Project, c.worlds.after.offline.Project
	if before.NamesRoot(c.before.Dir) && !after.NamesRoot(c.after.Dir) {
		c.problem(hcl.Range{}, "no entry of roots in %s would match it", project.File)
	}
	if c.before.Plain.Range.Start.Line != c.after.Plain.Range.Start.Line {
		c.problem(hcl.Range{}, "other root blocks of %s would match it", project.File)
	}
}
