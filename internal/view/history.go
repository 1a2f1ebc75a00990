package view

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/journal"
)

// History prints runs from the journal.
func (s *Screen) History(runs []*journal.Run, asJSON bool) error {
	if asJSON {
		return writeJSON(s.Stdout, struct {
			Version int            `json:"format_version"`
			Runs    []*journal.Run `json:"runs"`
		}{summaryVersion, append([]*journal.Run{}, runs...)})
	}
	if len(runs) == 0 {
		s.Notice("No run here has changed anything yet.")
	}
	for _, run := range runs {
		var out strings.Builder
		fmt.Fprintln(&out, s.paint(bold, oneLine(runTitle(run))))
		for _, stack := range run.Stacks {
			fmt.Fprintf(&out, "  %s  %s\n", oneLine(stack.Path), s.paint(statusStyle(api.Status(stack.Status)), stack.Status))
			for _, c := range stack.Changes {
				fmt.Fprintf(&out, "    %-7s  %s\n", c.Action, oneLine(c.Address))
			}
			for _, hook := range stack.Hooks {
				fmt.Fprintf(&out, "    %-7s  %s, exit %d\n", "hook", oneLine(hook.Name), hook.ExitCode)
			}
		}
		s.write(s.Stdout, out.String()+"\n")
	}
	return nil
}

func runTitle(run *journal.Run) string {
	commit, end, command := cmp.Or(run.Commit[:min(len(run.Commit), 12)], "no commit"), "did not end", strings.Join(run.Command, " ")
	if run.Dirty {
		commit += " (dirty)"
	}
	if run.End != nil {
		end = fmt.Sprintf("exit %d", run.End.ExitCode)
	}
	if run.Many {
		command = "run-all " + command
	}
	return strings.Join([]string{run.Started.Local().Format(time.DateTime), run.User, commit, command, end}, "  ")
}
