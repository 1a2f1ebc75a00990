// Package cost has a team's command estimate the price of a plan, and reads its answer in Infracost's format.
package cost

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/process"
)

// patience keeps a price service that hangs from holding up a run.
const patience = 5 * time.Minute

// Estimate runs a command with the path of a plan's JSON as its last argument.
func Estimate(ctx context.Context, c process.Command, planJSON []byte) (*api.Cost, error) {
	dir, err := os.MkdirTemp("", "terrace-cost")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	file := filepath.Join(dir, "plan.json")
	if err := os.WriteFile(file, planJSON, 0o600); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	c.Args = append(slices.Clip(c.Args), file)
	printed, err := process.Output(ctx, c)
	if err != nil {
		return nil, err
	}
	return parse(printed)
}

// ReportedError is one that the command has put into its answer.
type ReportedError struct {
	// Said is the command's own words, which may quote any part of the plan.
	Said string
}

func (*ReportedError) Error() string { return "the command reports an error" }

var currencyCode = regexp.MustCompile(`^[A-Z]{3}$`)

func parse(printed []byte) (*api.Cost, error) {
	var answer struct {
		Currency string      `json:"currency"`
		After    json.Number `json:"totalMonthlyCost"`
		Before   json.Number `json:"pastTotalMonthlyCost"`
		Change   json.Number `json:"diffTotalMonthlyCost"`
		Projects []struct {
			Metadata struct{ Errors []struct{ Message string } }
		}
	}
	if json.Unmarshal(printed, &answer) != nil { // the decoder's words could quote the plan
		return nil, errors.New("the command must print one JSON object as Infracost's --format=json does, and nothing else")
	}
	for _, project := range answer.Projects { // Infracost reports a plan that it cannot read here, with totals of 0
		if failures := project.Metadata.Errors; len(failures) > 0 {
			return nil, &ReportedError{failures[0].Message}
		}
	}
	c := &api.Cost{Currency: answer.Currency, MonthlyChange: amount(answer.Change), MonthlyBefore: amount(answer.Before), MonthlyAfter: amount(answer.After)}
	if c.MonthlyChange == nil && c.MonthlyBefore != nil && c.MonthlyAfter != nil {
		c.MonthlyChange = new(*c.MonthlyAfter - *c.MonthlyBefore)
	}
	switch {
	case c.MonthlyChange == nil:
		return nil, errors.New("the command gives no diffTotalMonthlyCost")
	case !currencyCode.MatchString(c.Currency):
		return nil, errors.New(`the command gives no currency of three letters, such as "USD"`)
	}
	return c, nil
}

func amount(n json.Number) *float64 {
	if number, err := n.Float64(); err == nil {
		return &number
	}
	return nil
}
