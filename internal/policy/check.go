package policy

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/rego"
	"github.com/open-policy-agent/opa/v1/storage"
	"github.com/open-policy-agent/opa/v1/storage/inmem"
	"github.com/open-policy-agent/opa/v1/topdown"
	"github.com/open-policy-agent/opa/v1/util"

	"github.com/terrace-iac/terrace/internal/api"
)

// Subject is the stack whose plan is checked. Policies see it as data.terrace.
type Subject struct {
	Path, Environment, Owner string
	// Cost is nil if there is no estimate.
	Cost *api.Cost
}

// Verdict holds the messages of the rules that fired, sorted and without repeats.
type Verdict struct{ Denials, Warnings []string }

// Check runs the policies on a plan as `show -json` prints it. It is safe for concurrent use.
func (s *Set) Check(ctx context.Context, planJSON []byte, subject Subject) (Verdict, error) {
	run, err := s.start(planJSON, subject)
	if err != nil {
		return Verdict{}, err
	}
	excepted, err := run.query(ctx, "[label | label := data.main.exception[_][_]]")
	if err != nil {
		return Verdict{}, err
	}
	labels, _ := excepted.([]any)
	var v Verdict
	for _, r := range s.rules {
		if slices.Contains(labels, any(r.label())) {
			continue
		}
		result, err := run.query(ctx, "data.main."+r.name)
		if err == nil {
			err = r.judge(result, &v)
		}
		if err != nil {
			return Verdict{}, err
		}
	}
	slices.Sort(v.Denials)
	slices.Sort(v.Warnings)
	return Verdict{Denials: slices.Compact(v.Denials), Warnings: slices.Compact(v.Warnings)}, nil
}

// evaluation is a Set at work on one plan.
type evaluation struct {
	set   *Set
	input ast.Value
	store storage.Store
}

func (s *Set) start(planJSON []byte, subject Subject) (evaluation, error) {
	var members map[string]any
	if err := util.UnmarshalJSON(planJSON, &members); err != nil || members == nil {
		// The decoder's own words could quote a secret.
		return evaluation{}, errors.New("cannot run the policies: the plan is not a JSON object")
	}
	input, err := ast.InterfaceToValue(members)
	return evaluation{set: s, input: input, store: inmem.NewFromASTObject(s.dataFor(subject))}, err
}

func (s *Set) dataFor(subject Subject) ast.Object {
	data := s.data.Copy()
	data.Insert(ast.StringTerm("terrace"), ast.NewTerm(ast.MustInterfaceToValue(
		map[string]any{"path": subject.Path, "environment": subject.Environment, "owner": subject.Owner, "cost": costData(subject.Cost)})))
	// A rule whose message names the file that conftest checks would never fire without this.
	data.Insert(ast.StringTerm("conftest"), ast.NewTerm(ast.MustInterfaceToValue(
		map[string]any{"file": map[string]any{"name": "plan.json", "dir": subject.Path}})))
	return data
}

// costData leaves out an amount that is not known: in Rego, null is less than any number.
func costData(c *api.Cost) map[string]any {
	if c == nil || c.MonthlyChange == nil {
		return map[string]any{"known": false}
	}
	data := map[string]any{"known": true, "currency": c.Currency}
	for name, amount := range map[string]*float64{"monthly_change": c.MonthlyChange, "monthly_before": c.MonthlyBefore, "monthly_after": c.MonthlyAfter} {
		if amount != nil {
			data[name] = *amount
		}
	}
	return data
}

// query returns the value of an expression, or nil if it is undefined.
func (e evaluation) query(ctx context.Context, expression string) (any, error) {
	results, err := rego.New(rego.Query(expression), rego.Compiler(e.set.compiler), rego.Store(e.store),
		rego.ParsedInput(e.input), rego.Runtime(e.set.runtime)).Eval(ctx)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if failure, ok := errors.AsType[*topdown.Error](err); ok && failure.Location != nil && failure.Location.File != "" {
		// Further lines quote values, which may be secrets from the plan.
		summary, _, _ := strings.Cut(failure.Message, "\n")
		return nil, fmt.Errorf("%s: %s", place(failure.Location), strings.TrimSuffix(summary, ":"))
	}
	if err != nil || len(results) == 0 {
		return nil, err
	}
	return results[0].Expressions[0].Value, nil
}
