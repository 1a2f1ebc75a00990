package view

import (
	"fmt"

	"github.com/terrace-iac/terrace/internal/move"
)

// Move prints what a move is about to do. mask hides the secrets in a text.
func (s *Screen) Move(m *move.Move, mask func(string) string) {
	row := func(kind, format string, args ...any) { s.moveRow(kind, mask(fmt.Sprintf(format, args...))) }
	if m.Renames {
		row("folder", "%s -> %s", m.Old, m.New)
	}
	for _, t := range m.Transfers {
		detail := plural(t.Resources, "resource")
		if t.Workspace != "default" {
			detail = "workspace " + t.Workspace + ", " + detail
		}
		row("state", "%s -> %s (%s)", t.From.Shown(), t.To.Shown(), detail)
	}
	for _, e := range m.Edits {
		for _, line := range e.Lines() {
			if e.Link {
				row("link", "%s: %s -> %s", m.Path(e), line.Before, line.After)
			} else {
				row("path", "%s:%d: %s", m.Path(e), line.Number, line.After)
			}
		}
	}
	for _, note := range m.Notes {
		row("note", "%s", note)
	}
	for _, problem := range m.Problems {
		row("broken", "%s", problem)
	}
}

// MovedResources prints the objects that change stacks.
func (s *Screen) MovedResources(m *move.Resources) {
	for _, o := range m.Objects {
		s.moveRow("object", fmt.Sprintf("%s: %s -> %s: %s", m.From.Name, m.Secrets.Addresses(o.From), m.To.Name, m.Secrets.Addresses(o.To)))
	}
}

func (s *Screen) moveRow(kind, text string) {
	s.write(s.Stdout, s.paint(bold, fmt.Sprintf("%-7s", kind))+" "+cleanText(text)+"\n")
}
