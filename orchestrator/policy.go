package orchestrator

import (
	"context"
	"strings"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/policy"
	"github.com/terrace-iac/terrace/internal/runner"
)

func (r *run) checkPolicies(ctx context.Context, n *node, p *runner.Planned) error {
	if r.policies == nil {
		return nil
	}
	subject := policy.Subject{Path: r.project.Path(n.Dir), Environment: r.project.Environment(n.Dir).Name, Owner: r.project.Owner(n.Dir)}
	verdict, err := r.policies.Check(ctx, p.JSON, subject)
	if err != nil {
		return err
	}
	for _, warning := range verdict.Warnings {
		r.say(n, runner.Warning, "Policy: %s", warning)
	}
	if len(verdict.Denials) > 0 {
		return api.Stopf("denied by policy:\n  %s", strings.Join(verdict.Denials, "\n  "))
	}
	return nil
}
