package view

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/terrace-iac/terrace/internal/api"
)

// A remark is an error or a warning, with all the stacks that share it. The run's own has none.
type remark struct {
	Label  string   `json:"label"`
	Text   string   `json:"text"`
	Stacks []string `json:"stacks"`
}

// remarks gathers texts by their cause. Each is shown in the words of the first stack that has it.
type remarks struct {
	list    []remark
	byCause map[[2]string]int
}

func (r *remarks) add(label, text, stack string) {
	if r.byCause == nil {
		r.byCause = map[[2]string]int{}
	}
	same, alike := [2]string{label, text}, [2]string{label, causeOf(text, stack)}
	i, known := r.byCause[same]
	if !known {
		i, known = r.byCause[alike]
	}
	if !known {
		i, r.list = len(r.list), append(r.list, remark{Label: label, Text: text, Stacks: []string{}})
	}
	r.byCause[same], r.byCause[alike] = i, i
	if stack != "" {
		r.list[i].Stacks = append(r.list[i].Stacks, oneLine(stack))
	}
}

var (
	placeFirst = regexp.MustCompile(`^[^\n]+\.(hcl|json)(:\d+)?: `)
	lineNumber = regexp.MustCompile(`(?m)(\.hcl|\.json):\d+|^ *\d+ \||\bLine \d+`)
)

// causeOf takes from a mistake in a file what differs among stacks that have each made it: the
// stack's own folder, and the numbers of lines. The code that is quoted stays as it is.
func causeOf(text, stack string) string {
	if stack == "" || !placeFirst.MatchString(text) {
		return text
	}
	own := regexp.MustCompile(`(^|[\s/])` + regexp.QuoteMeta(strings.ToValidUTF8(stack, "?")) + `($|[\s/:.,])`)
	var cause strings.Builder
	for line := range strings.Lines(text) {
		if !strings.Contains(line, " | ") {
			line = own.ReplaceAllString(line, "$1\x00$2")
		}
		cause.WriteString(lineNumber.ReplaceAllString(line, "$1"))
	}
	return cause.String()
}

// failuresOf returns the cause of each failure and stop, once.
func failuresOf(r *api.Result) []remark {
	var found remarks
	add := func(stopped bool, text, stack string) {
		if text != "" && stopped {
			found.add("Stopped", strings.TrimPrefix(text, api.ErrStopped.Error()+": "), stack)
		} else if text != "" {
			found.add("Error", strings.TrimPrefix(text, "Error: "), stack)
		}
	}
	for _, stack := range r.Stacks {
		add(stack.Status == api.Stopped, stack.Error, stack.Path)
	}
	add(r.ExitCode == api.ExitStopped, r.Error, "")
	return found.list
}

func warningsOf(r *api.Result) []remark {
	var found remarks
	for _, stack := range r.Stacks {
		for _, step := range stack.Steps {
			found.add("Order of deletions", step, stack.Path)
		}
	}
	for _, text := range r.Warnings {
		found.add("Warning", text, "")
	}
	for _, stack := range r.Stacks {
		for _, text := range stack.Warnings {
			found.add("Warning", text, stack.Path)
		}
	}
	return found.list
}

// caveatsOf returns the reasons of the stacks that have nothing to do, which only a table of all stacks shows.
func caveatsOf(r *api.Result) []remark {
	var found remarks
	for _, stack := range r.Stacks {
		if atRest(stack) && stack.Reason != "" {
			found.add(map[api.Status]string{api.Unchanged: "No change", api.Skipped: "Skipped"}[stack.Status], stack.Reason, stack.Path)
		}
	}
	return found.list
}

// Causes joins the errors of stacks, each cause once. It is nil if there are none.
func Causes(failed []api.StackResult) error {
	var errs []error
	for _, m := range failuresOf(&api.Result{Stacks: failed}) {
		if len(m.Stacks) > 1 {
			m.Text += "\nIt is the same in " + m.where(itself) + "."
		}
		errs = append(errs, errors.New(m.Text))
	}
	return errors.Join(errs...)
}

// title is like "Error in db, app".
func (m remark) title(show func(string) string) string {
	if len(m.Stacks) == 0 {
		return m.Label
	}
	return m.Label + " in " + m.where(show)
}

// where is like "db, app", or for more "3 stacks (db, app, web)".
func (m remark) where(show func(string) string) string {
	if len(m.Stacks) <= 2 {
		return firstFew(m.Stacks, show)
	}
	return fmt.Sprintf("%d stacks (%s)", len(m.Stacks), firstFew(m.Stacks, show))
}
