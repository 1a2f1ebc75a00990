package view

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/terrace-iac/terrace/internal/api"
)

func hasCosts(stacks []api.StackResult) bool {
	return slices.ContainsFunc(stacks, func(s api.StackResult) bool { return s.Cost != nil })
}

// money is like "+12.50 USD".
func money(amount float64, currency string) string {
	if amount = math.Round(amount*100) / 100; amount == 0 {
		return strings.TrimSpace("0.00 " + oneLine(currency))
	}
	return strings.TrimSpace(fmt.Sprintf("%+.2f %s", amount, oneLine(currency)))
}

// costOf adds up the changes per month, each currency by itself. A stack that may change and has no
// estimate is never taken for 0. The result is "" if none of the stacks counts.
func costOf(stacks ...api.StackResult) string {
	sums, unknown := map[string]float64{}, 0
	for _, s := range stacks {
		if s.Cost != nil && s.Cost.MonthlyChange != nil {
			sums[s.Cost.Currency] += *s.Cost.MonthlyChange
		} else if s.Cost != nil || !atRest(s) {
			unknown++
		}
	}
	var parts []string
	for _, currency := range slices.Sorted(maps.Keys(sums)) {
		parts = append(parts, money(sums[currency], currency))
	}
	switch {
	case unknown > 0 && len(parts) == 0:
		return "unknown"
	case unknown > 0:
		parts = append(parts, "unknown for "+plural(unknown, "stack"))
	}
	return strings.Join(parts, ", and ")
}

// costLine is "" for a run with no estimates.
func costLine(r *api.Result) string {
	if !hasCosts(r.Stacks) {
		return ""
	}
	return "Change in cost per month: " + costOf(r.Stacks...)
}
