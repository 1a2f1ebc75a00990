package view

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/terrace-iac/terrace/internal/api"
)

// A reportRow is a stack in Terragrunt's run report, whose fields and words scripts rely on.
type reportRow struct {
	Started, Ended time.Time
	Name, Result   string
	Reason         string `json:",omitempty"`
	Cause          string `json:",omitempty"`
	Cmd            string `json:",omitempty"`
}

// Report renders a result as for --report-file. format is "json" or "csv".
func Report(format string, r *api.Result) ([]byte, error) {
	rows := make([]reportRow, len(r.Stacks))
	for i, stack := range r.Stacks {
		rows[i] = newReportRow(r, stack)
	}
	switch format {
	case "json":
		data, err := json.MarshalIndent(rows, "", "  ")
		return append(data, '\n'), err
	case "csv":
		records := [][]string{{"Name", "Started", "Ended", "Result", "Reason", "Cause", "Ref", "Cmd", "Args"}}
		for _, row := range rows {
			records = append(records, []string{asText(row.Name), row.Started.Format(time.RFC3339), row.Ended.Format(time.RFC3339), row.Result, row.Reason, asText(row.Cause), "", row.Cmd, ""})
		}
		var out bytes.Buffer
		err := csv.NewWriter(&out).WriteAll(records)
		return out.Bytes(), err
	}
	return nil, fmt.Errorf("--report-format is json or csv, not %q", format)
}

// asText keeps a spreadsheet from taking a cell for a formula.
func asText(cell string) string {
	if cell != "" && strings.ContainsRune("=+-@", rune(cell[0])) {
		return "'" + cell
	}
	return cell
}

func newReportRow(r *api.Result, stack api.StackResult) reportRow {
	row := reportRow{Name: stack.Path, Started: cmp.Or(stack.Started, r.Ended), Ended: cmp.Or(stack.Ended, r.Ended), Result: "succeeded", Cmd: r.Command}
	switch {
	case stack.Status == api.Failed || stack.Status == api.Stopped:
		row.Result, row.Reason, row.Cause = "failed", "run error", stack.Error
	case stack.Status == api.Blocked:
		row.Result, row.Reason, row.Cause = "early exit", "ancestor error", strings.Join(stack.Causes, ", ")
	case stack.Status == api.Cancelled:
		row.Result = "early exit"
	case stack.Status == api.Skipped:
		row.Result, row.Reason = "excluded", "exclude block"
	case stack.Ignored != "":
		row.Reason, row.Cause = "error ignored", stack.Ignored
	case stack.Retried != "":
		row.Reason, row.Cause = "retry succeeded", stack.Retried
	}
	return row
}
