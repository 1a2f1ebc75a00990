package view

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/engine"
)

const summaryVersion = 1

type summaryFile struct {
	Version int `json:"format_version"`
	api.Result
}

// CheckSummaryName reports whether a file's extension names a format of summary.
func CheckSummaryName(name string) error {
	if !slices.Contains([]string{".json", ".md", ".html"}, filepath.Ext(name)) {
		return fmt.Errorf("--summary-file %s: the name must end in .json, .md or .html", name)
	}
	return nil
}

// SummaryFile renders a result in the format that a file's name asks for.
func SummaryFile(name string, r *api.Result) ([]byte, error) {
	if err := CheckSummaryName(name); err != nil {
		return nil, err
	}
	switch filepath.Ext(name) {
	case ".md":
		return Markdown(r, commentLimit), nil
	case ".html":
		return summaryHTML(r)
	}
	return summaryJSON(r)
}

func summaryJSON(r *api.Result) ([]byte, error) {
	file := summaryFile{Version: summaryVersion, Result: *r}
	file.Stacks = append([]api.StackResult{}, r.Stacks...)
	for i := range file.Stacks {
		stack := &file.Stacks[i]
		stack.Diff, stack.Changes = engine.Uncoloured(boundedDiff(stack.Diff)), append([]api.Change{}, stack.Changes...)
	}
	data, err := json.MarshalIndent(file, "", "  ")
	return append(data, '\n'), err
}

// ReadSummary parses what SummaryFile wrote as JSON.
func ReadSummary(data []byte) (*api.Result, error) {
	// The version comes first, since a later format may give a field another type.
	var head struct {
		Version int `json:"format_version"`
	}
	const advice = "give a file that --summary-file NAME.json wrote"
	if err := json.Unmarshal(data, &head); err != nil {
		if _, broken := errors.AsType[*json.SyntaxError](err); broken {
			return nil, fmt.Errorf("it is not JSON (%w): %s", err, advice)
		}
	}
	if head.Version > summaryVersion {
		return nil, fmt.Errorf("its format_version is %d, and this terrace reads %d: use a newer terrace", head.Version, summaryVersion)
	}
	var file summaryFile
	err := json.Unmarshal(data, &file)
	switch {
	case head.Version < 1:
		return nil, errors.New("it has no format_version: " + advice)
	case err != nil:
		return nil, fmt.Errorf("it is no summary (%w): %s", err, advice)
	case file.Command == "":
		return nil, errors.New("it names no command: " + advice)
	case slices.ContainsFunc(file.Stacks, func(s api.StackResult) bool { return s.Path == "" || s.Status == "" }):
		return nil, errors.New("one of its stacks has no path or no status: " + advice)
	}
	return &file.Result, nil
}
