package move

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/module"
	"github.com/terrace-iac/terrace/internal/stack"
)

// A footprint is all that a move changes on the disk. A stack that looked at none of it evaluates
// after the move as it did before, which in a large tree spares nearly all a second evaluation.
type footprint struct {
	folders []string        // the one that goes, and the topmost that comes
	edited  map[string]bool // physical paths
	// vague is set if a stack's paths do not tell whether it is reached: a link can lie on the way to
	// any path, and a module's file can be linked into any module.
	vague bool
}

func (m *Move) footprint() footprint {
	created := m.rename.to
	for !exists(filepath.Dir(created)) {
		created = filepath.Dir(created)
	}
	f := footprint{folders: []string{m.rename.from, created}, edited: map[string]bool{}, vague: m.rename.done}
	for _, e := range m.Edits {
		path := m.rename.back(filepath.Join(m.top, e.File))
		f.edited[fsys.Physical(path)] = true
		f.vague = f.vague || e.Link || (module.IsFile(filepath.Base(path), true) && !fsys.Inside(m.rename.from, path))
	}
	return f
}

// reaches reports whether the move may make a difference to a stack, which was evaluated offline on
// the disk's tree. calls has the folders of its local modules.
func (f footprint) reaches(o *stack.Outline, calls map[string]string) bool {
	read := append(slices.Clip(o.Reads.Files), o.File)
	if f.vague || len(o.Reads.Globs) > 0 || slices.ContainsFunc(o.ExtraArgs, namesBackendConfig) ||
		slices.ContainsFunc(read, func(file string) bool { return f.edited[fsys.Physical(file)] }) {
		return true
	}
	paths := slices.AppendSeq(slices.Concat(read, o.Reads.Probes, o.VarFiles(nil)), maps.Values(calls))
	for _, d := range slices.Concat(o.Dependencies, o.Indirect) {
		paths = append(paths, d.File)
	}
	if s, err := o.Located(); err == nil && len(s.States) > 0 {
		return true
	} else if err == nil && s.Origin.Local {
		paths = append(paths, s.Origin.Root, s.Spec.ModuleSource())
	}
	return slices.ContainsFunc(paths, func(path string) bool {
		// Some file systems take a name in either case.
		return slices.ContainsFunc(f.folders, func(dir string) bool { return fsys.Inside(strings.ToLower(dir), strings.ToLower(path)) })
	})
}

// namesBackendConfig reports whether init may be given a file, which is not among a stack's reads.
func namesBackendConfig(x config.ExtraArgs) bool {
	texts := slices.AppendSeq(slices.Clone(x.Arguments), maps.Values(x.Env))
	return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, "-backend-config") })
}
