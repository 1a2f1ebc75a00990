package view

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/json"
	"html"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/journal"
)

//go:embed page/page.html page/page.css page/*.js
var pageFiles embed.FS

// pageScripts share one scope, in this order.
var pageScripts = []string{"model.js", "graph.js", "lists.js", "panel.js", "address.js", "main.js"}

// The diffs of a page share pageTextLimit bytes, and so do its logs.
const (
	pageTextLimit = 8 << 20
	pageLogLimit  = 256 << 10
)

// pageData is what the page's script draws; model.js has the same types. Times are in
// milliseconds from the run's start.
type pageData struct {
	Version int `json:"format_version"`
	// Command is "" for a graph with no run.
	Command  string      `json:"command"`
	Verdict  string      `json:"verdict"`
	Detail   string      `json:"detail"`
	Cost     string      `json:"cost,omitempty"`
	Like     string      `json:"like"`
	Started  time.Time   `json:"started,omitzero"`
	Took     int64       `json:"took"`
	Stacks   []pageStack `json:"stacks"`
	Losses   []lossList  `json:"losses,omitempty"`
	Remarks  []remark    `json:"remarks,omitempty"`
	Critical []string    `json:"critical,omitempty"`

	Meanings map[api.DriftClass]string `json:"meanings,omitempty"`
	api.DriftReport
}

type pageStack struct {
	Path        string       `json:"path"`
	Environment string       `json:"environment"`
	Owner       string       `json:"owner,omitempty"`
	Upstreams   []string     `json:"upstreams,omitempty"`
	Status      string       `json:"status"`
	Outcome     string       `json:"outcome,omitempty"`
	Cost        string       `json:"cost,omitempty"`
	Reason      string       `json:"reason,omitempty"`
	Causes      []string     `json:"causes,omitempty"`
	Error       string       `json:"error,omitempty"`
	Warnings    []string     `json:"warnings,omitempty"`
	Changes     []api.Change `json:"changes,omitempty"`
	Diff        string       `json:"diff,omitempty"`
	Marks       string       `json:"marks,omitempty"`
	Log         string       `json:"log,omitempty"`
	Span        []int64      `json:"span,omitempty"`

	api.StackDrift
}

func summaryHTML(r *api.Result) ([]byte, error) {
	v := verdictOf(r)
	data := pageData{
		Command: oneLine(r.Command), Verdict: v.head, Detail: v.detail, Like: string(v.like), Started: r.Started, Took: r.Ended.Sub(r.Started).Milliseconds(),
		Losses: lossesOf(r), Remarks: append(failuresOf(r), warningsOf(r)...), Critical: names(criticalPath(r.Stacks)),
		Cost: costLine(r), Meanings: classMeanings, DriftReport: r.DriftReport,
	}
	for i := range data.Remarks {
		data.Remarks[i].Text = cleanText(data.Remarks[i].Text)
	}
	var sizes []int
	for _, s := range r.Stacks {
		sizes = append(sizes, len(s.Diff))
	}
	diffLimit, logLimit := fairShare(sizes, pageTextLimit), min(pageTextLimit/max(len(r.Stacks), 1), pageLogLimit)
	for _, s := range r.Stacks {
		stack := newPageStack(s, r.Started)
		if data.Cost != "" {
			stack.Cost = costOf(s)
		}
		lines := diffLines(excerpt(strings.NewReader(s.Diff), int64(len(s.Diff)), int64(diffLimit)))
		stack.Diff, stack.Marks, stack.Log = strings.Join(lines, "\n"), diffMarks(lines), readLog(s.LogFile, int64(logLimit))
		data.Stacks = append(data.Stacks, stack)
	}
	return data.render()
}

func newPageStack(s api.StackResult, began time.Time) pageStack {
	stack := pageStack{
		Path: oneLine(s.Path), Environment: oneLine(s.Environment), Owner: oneLine(s.Owner), Upstreams: names(s.Upstreams),
		Status: oneLine(string(s.Status)), Outcome: stackOutcome(s), Reason: oneLine(s.Reason), Causes: names(s.Causes),
		Error: cleanText(s.Error), StackDrift: s.StackDrift,
	}
	for _, warning := range s.Warnings {
		stack.Warnings = append(stack.Warnings, cleanText(warning))
	}
	for _, c := range s.Changes {
		stack.Changes = append(stack.Changes, api.Change{Address: oneLine(c.Address), Action: c.Action})
	}
	if !s.Started.IsZero() {
		stack.Span = []int64{s.Started.Sub(began).Milliseconds(), s.Ended.Sub(began).Milliseconds()}
	}
	return stack
}

func names(list []string) []string {
	clean := slices.Clone(list)
	for i, name := range clean {
		clean[i] = oneLine(name)
	}
	return clean
}

// graphPage is the page for a graph that has not been run.
func graphPage(entries []Listed) ([]byte, error) {
	var data pageData
	for _, e := range entries {
		if e.Type != "stack" { // a blueprint is not run
			data.Stacks = append(data.Stacks, pageStack{Path: oneLine(e.Path), Environment: oneLine(e.Environment), Upstreams: names(e.Dependencies)})
		}
	}
	data.Verdict = plural(len(data.Stacks), "stack")
	return data.render()
}

// readLog returns a stack's log, or "". The name may come from another job's summary, which must
// not be able to put just any file of this machine on a page.
func readLog(name string, limit int64) string {
	info, err := os.Lstat(name)
	if err != nil || !info.Mode().IsRegular() || filepath.Base(name) != filepath.Base(journal.Journal{}.LogFile("", "")) {
		return ""
	}
	file, err := os.Open(name)
	if err != nil {
		return ""
	}
	defer file.Close()
	return cleanText(strings.TrimRight(excerpt(file, info.Size(), limit), "\n"))
}

// excerpt returns a text, or if it is over the limit its start and its end, where the error is.
func excerpt(from io.ReaderAt, size, limit int64) string {
	read := func(offset, length int64) string {
		data, _ := io.ReadAll(io.NewSectionReader(from, offset, length)) // a part is better than nothing
		return string(data)
	}
	if size <= limit {
		return read(0, size)
	}
	start, end := read(0, limit/2), read(size-limit/2, limit/2)
	if i := strings.LastIndexByte(start, '\n'); i >= 0 {
		start = start[:i]
	}
	end = end[strings.IndexByte(end, '\n')+1:]
	return start + "\n… " + plural(int(size)-len(start)-len(end), "byte") + " left out …\n" + end
}

// render fills in the page. All of a user's text is JSON with < > & escaped, which the script puts
// into text nodes. The policy lets only the page's own script and style take effect, by their hashes.
func (data pageData) render() ([]byte, error) {
	data.Version, data.Stacks = summaryVersion, append([]pageStack{}, data.Stacks...)
	encoded, err := json.Marshal(data)
	if err != nil {
		return nil, err
	}
	script, style := "\n\"use strict\";\n", "\n"+pageFile("page.css")
	for _, name := range pageScripts {
		script += pageFile(name)
	}
	policy := "default-src 'none'; script-src " + policyHash(script) + "; style-src " + policyHash(style) +
		"; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
	return []byte(strings.NewReplacer(
		"{{policy}}", policy, "{{title}}", html.EscapeString(defuse(data.Verdict)), "{{style}}", style,
		"{{data}}", string(defuseJSON(encoded)), "{{script}}", script,
	).Replace(pageFile("page.html"))), nil
}

// pageFile ends lines as a browser does before it takes a hash, whatever the checkout did.
func pageFile(name string) string {
	data, _ := fs.ReadFile(pageFiles, "page/"+name) // it is embedded
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

func policyHash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
