package cost

import (
	"fmt"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	for printed, want := range map[string]string{
		`{"currency":"USD","totalMonthlyCost":"30.5","pastTotalMonthlyCost":"10","diffTotalMonthlyCost":"20.5"}`: "20.5 USD",
		`{"currency":"EUR","totalMonthlyCost":1,"pastTotalMonthlyCost":3,"diffTotalMonthlyCost":null}`:           "-2 EUR",
		`{"currency":"USD","diffTotalMonthlyCost":"0"}`:                                                          "0 USD",
		`{"currency":"USD","totalMonthlyCost":"1","pastTotalMonthlyCost":null}`:                                  "no diffTotalMonthlyCost",
		`{"currency":"USD","diffTotalMonthlyCost":"1e999"}`:                                                      "no diffTotalMonthlyCost",
		`{"currency":"USD","diffTotalMonthlyCost":"NaN"}`:                                                        "one JSON object",
		`{"currency":"<b>","diffTotalMonthlyCost":"1"}`:                                                          "no currency",
		`{"currency":"USD","diffTotalMonthlyCost":"0","projects":[{"metadata":{"errors":[{"message":"bad"}]}}]}`: "reports an error",
		"Evaluating\n{}": "one JSON object",
		"":               "one JSON object",
	} {
		c, err := parse([]byte(printed))
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(*c.MonthlyChange, " ", c.Currency)
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", printed, got, want)
		}
	}
}
