package move

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/stack"
	"github.com/terrace-iac/terrace/internal/value"
)

// A strayRead is a terraform_remote_state that would not follow its upstream's state to the new place.
type strayRead struct {
	reader, owner *comparison
	// before and after are the read on both sides of the move.
	before, after stack.StateRead
}

func statesOf(o *stack.Outline) []stack.StateRead {
	if o == nil {
		return nil
	}
	if s, err := o.Located(); err == nil {
		return s.States
	}
	return nil
}

func (m *Move) strayReads(all []*comparison) (found []strayRead) {
	env := m.r.Environment()
	owners := lists.Filter(all, func(c *comparison) bool { return c.before != nil && c.after != nil && (c.moves() || c.redirected) })
	for _, reader := range all {
		before, after := statesOf(reader.before), statesOf(reader.after)
		for i := range min(len(before), len(after)) {
			now, expected, owner := m.worlds.after.Real(after[i].Location.String()), m.worlds.before.Real(before[i].Location.String()), (*comparison)(nil)
			for _, c := range owners {
				if workspace, ok := c.before.State.ForEngine().WorkspaceAt(before[i].Location, env); ok {
					expected, owner = m.worlds.after.Real(c.after.State.ForEngine().Location(workspace, env).String()), c
				}
			}
			if now != expected && before[i].Location.Known() && (owner != nil || !m.rename.done) {
				found = append(found, strayRead{reader, owner, before[i], after[i]})
			}
		}
	}
	return found
}

// redirectReads rewrites the settings of such reads, where they are written out. It reports whether it did any.
func (m *Move) redirectReads(all []*comparison) bool {
	splices := map[string]map[int]splice{}
	for _, stray := range lists.Filter(m.strayReads(all), func(s strayRead) bool { return s.owner != nil }) {
		was, now := stray.owner.before.State.Settings, stray.owner.after.State.Settings
		for name, v := range value.Members(stray.after.Config) {
			old, had := was[name]
			fresh, has := now[name]
			if !had || !has {
				continue
			}
			old, fresh = value.Plain(old), value.Plain(fresh)
			if !v.IsKnown() || !v.RawEquals(old) || !fresh.IsKnown() || fresh.IsNull() || fresh.Type() != cty.String || fresh.RawEquals(old) {
				continue
			}
			at, text, literal := stray.after.Respell(name, m.worlds.after.Real(fresh.AsString()))
			if file := m.worlds.after.Real(at.Filename); literal && m.isEditable(at.Filename, file, stray.after.Source(at)) {
				if splices[file] == nil {
					splices[file] = map[int]splice{}
				}
				splices[file][at.Start.Byte] = splice{at.Start.Byte, at.End.Byte, text}
			}
		}
	}
	for _, file := range slices.Sorted(maps.Keys(splices)) {
		_ = m.edit(file, func(text []byte) []byte { return spliced(text, 0, len(text), splices[file]) }) // checkReads tells of one that stays
	}
	if !m.rename.done || !m.intent.resumed {
		m.intent.Edits = m.Edits
	}
	return len(splices) > 0
}

// isEditable reports whether a module's file is one of the repository's own, with this content.
func (m *Move) isEditable(inShadow, file string, content []byte) bool {
	rel, inside := fsys.Below(m.top, file)
	text, _ := os.ReadFile(inShadow)
	return inside && !slices.ContainsFunc(strings.Split(filepath.ToSlash(rel), "/"), notWrittenByHand.MatchString) && bytes.Equal(text, content)
}

func (m *Move) checkReads(all []*comparison) {
	for _, stray := range m.strayReads(all) {
		c, count := stray.reader, len(stray.reader.problems)
		if stray.owner != nil {
			c.problem(stray.after.Range, "%s would no longer read the state of %s, and its settings cannot be rewritten", stray.after.Address, stray.owner.name())
		} else {
			c.problem(stray.after.Range, "%s would read another state than %s", stray.after.Address, stray.before.Location.Shown())
		}
		m.Problems = append(m.Problems, c.problems[count:]...)
	}
	m.Problems = lists.Distinct(m.Problems)
}
