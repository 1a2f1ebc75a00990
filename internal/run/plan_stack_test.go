package run

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/job"
	"github.com/terrace-iac/terrace/internal/plan"
	"github.com/terrace-iac/terrace/internal/stack"
)

func TestClassify(t *testing.T) {
	file, previewed := []byte("plan"), []config.Use{{Output: "previewed"}}
	creates := &plan.Plan{Changes: []plan.Change{{Address: "x.a", Action: plan.Create}}}
	saved, broken := &job.Plan{Plan: creates, File: file}, errors.New("broken")
	outputs := &job.Plan{Plan: &plan.Plan{ChangedOutputs: []string{"a"}}, File: file}
	unknown := fmt.Errorf("wrapped: %w", &stack.UnknownError{What: "count", Uses: []config.Use{{Output: "unknown"}}})
	lookup := &engine.Failure{Command: "plan", Stderr: "Error: not found\n\n  with data.x.a,\n"}
	located := &stack.Located{Config: &config.Config{Uses: []config.Use{{Output: "used"}}}}
	for name, c := range map[string]struct {
		plan          *job.Plan
		err           error
		mocked, below bool
		want          string
	}{
		"changes":             {saved, nil, false, true, "planned, plan, uses used"},
		"only outputs":        {outputs, nil, false, false, "planned, plan, uses used"},
		"no changes":          {&job.Plan{Plan: &plan.Plan{}, File: file}, nil, false, true, "unchanged, plan"},
		"a preview":           {&job.Plan{Plan: creates, Preview: previewed}, nil, false, true, "previewed, plan, uses previewed"},
		"an empty preview":    {&job.Plan{Plan: &plan.Plan{}, Preview: previewed}, nil, false, true, "previewed, plan, uses previewed"},
		"incomplete":          {&job.Plan{Plan: &plan.Plan{Incomplete: true}, File: file}, nil, false, true, "deferred, plan, unknown"},
		"mocks":               {saved, nil, true, false, "deferred, plan"},
		"mocks, no changes":   {&job.Plan{Plan: &plan.Plan{}, File: file}, nil, true, false, "deferred, plan"},
		"an unknown":          {saved, unknown, false, false, "deferred, unknown, uses unknown"},
		"a lookup, below":     {saved, lookup, false, true, "deferred, lookup data.x.a"},
		"a lookup, not below": {nil, lookup, false, false, "error"},
		"an error, below":     {nil, broken, false, true, "error"},
		"an error with mocks": {nil, broken, true, true, "error"},
		"an ignored error":    {nil, nil, false, false, "succeeded"},
	} {
		sp := &stackPlan{status: api.Deferred, located: located, plan: c.plan}
		if c.mocked {
			sp.mocks = []config.Mock{{}}
		}
		err := sp.classify(c.err, func(*engine.Lookup) bool { return c.below })
		if c.want == "error" {
			if !errors.Is(err, c.err) {
				t.Errorf("%s: got %v", name, err)
			}
		} else if got := classified(sp); got != c.want || err != nil {
			t.Errorf("%s: got %q, %v, want %q", name, got, err, c.want)
		}
	}
}

func classified(sp *stackPlan) string {
	parts := []string{string(sp.status)}
	if sp.plan != nil {
		parts = append(parts, "plan")
	}
	if sp.unknown != "" {
		parts = append(parts, "unknown")
	}
	if sp.lookup != nil {
		parts = append(parts, "lookup "+sp.lookup.Address)
	}
	for _, use := range sp.uses {
		parts = append(parts, "uses "+use.Output)
	}
	return strings.Join(parts, ", ")
}
