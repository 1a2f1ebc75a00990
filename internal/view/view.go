// Package view turns the events and results of runs into text for people and files for programs.
// It is the only package that formats output.
package view

import (
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/terrace-iac/terrace/internal/api"
)

// Screen is where a command prints.
type Screen struct {
	Stdout, Stderr io.Writer
	Color          bool
	// Terminal is set if both streams are a terminal.
	Terminal bool
	// Quiet leaves out notices, and Silent warnings too.
	Quiet, Silent bool
	// Debug adds the reasons for which a slower way was taken.
	Debug bool
	// FullDiff prints the engine's text of each plan at a terminal too, in place of a digest.
	FullDiff bool
	// Bare prints the engine's lines without the stack's name.
	Bare bool
	// LogFormat, if set, is one of LogFormats, for all that terrace itself says on stderr.
	LogFormat string
	// Env is the environment, which tells the CI system.
	Env map[string]string

	// window, if set, stands in for the terminal's size.
	window func() (columns, rows int)
}

// size returns the terminal's size at this moment, or that which suits a log.
func (s *Screen) size() (columns, rows int) {
	if s.window != nil {
		return s.window()
	}
	if file, ok := s.Stderr.(*os.File); ok && s.Terminal {
		if columns, rows, err := term.GetSize(int(file.Fd())); err == nil && columns > 0 && rows > 0 {
			return columns, rows
		}
	}
	return 100, 24
}

// write prints whole lines in one piece. Nothing in them can move the cursor or command a CI system.
func (s *Screen) write(to io.Writer, text string) {
	_, _ = io.WriteString(to, safeText(text, s.Color)) // a closed pipe must not stop a run
}

type style string

const (
	bold   style = "1"
	faint  style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	cyan   style = "36"
)

func (s *Screen) paint(how style, text string) string {
	if !s.Color || text == "" {
		return text
	}
	return "\x1b[" + string(how) + "m" + text + reset
}

func statusStyle(status api.Status) style {
	switch status {
	case api.Failed, api.Stopped:
		return red
	case api.Succeeded:
		return green
	case api.Planned, api.Previewed:
		return cyan
	case api.Deferred, api.Blocked, api.Cancelled:
		return yellow
	}
	return faint
}

// Error prints the error that ended a command.
func (s *Screen) Error(err error) { s.problem("Error", err.Error()) }

// Stop prints why a command waits for a person.
func (s *Screen) Stop(err error) {
	s.problem("Stopped", strings.TrimPrefix(err.Error(), api.ErrStopped.Error()+": "))
}

func (s *Screen) problem(label, text string) {
	s.tell(errorLevel, s.paint(red, label+":")+" ", strings.TrimPrefix(text, "Error: "))
}

// Notice prints a remark of terrace's own.
func (s *Screen) Notice(text string) {
	if !s.Quiet {
		s.tell(infoLevel, "", text)
	}
}

// Warning prints a warning of terrace's own.
func (s *Screen) Warning(text string) {
	if !s.Silent {
		s.tell(warnLevel, s.paint(yellow, "Warning:")+" ", text)
	}
}
