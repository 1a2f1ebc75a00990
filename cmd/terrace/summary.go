package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/view"
	"github.com/terrace-iac/terrace/orchestrator"
)

func (a *app) summaryCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "summary FILE.json...", GroupID: groupInspect, Short: "Merge the summaries of several runs into one",
		Long: "Merge JSON summaries, such as those of shards or environments, and print the table or write files.\n" +
			"A later result for a stack wins. The worst exit code goes into the summary; this command's own is 0.",
		Example: "  terrace summary shared.json dev.json prod.json\n  terrace summary shard-*.json --summary-file plan.md --summary-file plan.html",
		RunE:    func(_ *cobra.Command, files []string) error { return a.mergeSummaries(files) },
	}
	cmd.Flags().StringArrayVar(&a.summaryFiles, "summary-file", nil, "write to this `file` in place of the table: .json, .md or .html")
	return cmd
}

func (a *app) mergeSummaries(files []string) error {
	if len(files) == 0 {
		return errors.New("which summaries should be merged? For example: terrace summary dev.json prod.json")
	}
	results, err := a.readSummaries(files)
	if err := errors.Join(a.checkSummaryFiles(), err); err != nil {
		return err
	}
	merged := view.Merge(results)
	if len(a.summaryFiles) == 0 {
		if merged.Command == "drift" {
			a.screen.Drift(merged, false)
		} else {
			a.screen.Summary(a.screen.Stdout, merged)
		}
		a.screen.Failures(merged, false)
	}
	var errs []error
	for _, name := range a.summaryFiles {
		data, err := view.SummaryFile(name, merged)
		if err == nil {
			err = writeOutput(fsys.Abs(a.req.Dir, name), data)
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

func (a *app) readSummaries(files []string) ([]*orchestrator.Result, error) {
	results, errs := make([]*orchestrator.Result, len(files)), make([]error, len(files))
	for i, name := range files {
		data, err := os.ReadFile(fsys.Abs(a.req.Dir, name))
		if err != nil {
			errs[i] = fmt.Errorf("cannot read the summary: %w", err)
		} else if results[i], err = view.ReadSummary(data); err != nil {
			errs[i] = fmt.Errorf("cannot read the summary %s: %w", name, err)
		}
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	for i, r := range results { // either view would hide what the other kind has found
		if (r.Command == "drift") != (results[0].Command == "drift") {
			return nil, fmt.Errorf("%s is of %s, and %s of %s: drift merges only with drift", files[0], results[0].Command, files[i], r.Command)
		}
	}
	return results, nil
}
