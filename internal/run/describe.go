package run

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/review"
)

// describe turns a stack's plan into its outcome.
func (p *planner) describe(t *Turn, sp *stackPlan) {
	r := p.run
	t.End(sp.status, sp.reason)
	t.job, t.Retried, t.Ignored = sp.job, sp.job.Retried, sp.job.Ignored
	t.detailed = t.fullArgs(r.Runner.Locator).Has("detailed-exitcode") ||
		(sp.located != nil && sp.located.FullArgs(p.args(t.Node)).Has("detailed-exitcode"))
	if sp.plan != nil {
		if t.notePlan(sp.plan.Plan); sp.status != api.Deferred {
			t.plan = sp.plan.Plan
		}
		t.Diff = strings.Trim(sp.plan.Text, "\n")
		r.Runner.Say(t.Dir, api.Log, t.Diff)
	}
	if sp.reason == "" {
		t.Reason, t.Causes = p.explain(t.Node, sp)
	}
	if sp.lookup != nil { // the upstreams may not be its cause
		r.Say(t.Node, api.Warning, "If this still fails once the upstreams are applied, it is an error:\n%s", sp.lookup.Message)
	}
	if sp.status == api.Planned || sp.status == api.Previewed {
		for _, mock := range sp.located.Mocked {
			r.Say(t.Node, api.Warning, "%s", r.Runner.MockWarning(mock))
		}
	}
}

// explain gives the reason for a status in one line, and the stacks that it names.
func (p *planner) explain(n *Node, sp *stackPlan) (reason string, causes []string) {
	name := func(file string) string { return p.run.Runner.Name(filepath.Dir(file)) }
	uses := lists.Map(sp.uses, func(use config.Use) review.Use {
		return review.Use{Stack: name(use.File), Output: use.Output, Offer: p.offers.of(use.File).Offer}
	})
	switch {
	case sp.status == api.Unchanged:
		// What it looks up of an upstream is no output, so the plan has seen that as it is today.
		if causes = p.offers.pendingAbove(n); (!sp.plan.LooksUp && !sp.readsAstray) || len(causes) == 0 {
			return "", nil
		}
		return "unless its data sources see the changes in " + strings.Join(causes, ", "), causes
	case sp.status == api.Planned:
		return review.ChangeReason(uses)
	case sp.status == api.Previewed && len(sp.plan.Unwritten) > 0:
		causes = p.offers.actingAbove(n)
		return fmt.Sprintf("%s does not exist yet, and may come from %s", sp.plan.Unwritten[0], strings.Join(causes, ", ")), causes
	case sp.status == api.Previewed:
		return review.UnknownReason(uses)
	case sp.lookup != nil:
		causes = p.offers.actingAbove(n)
		return fmt.Sprintf("%s cannot be read, and may need the changes in %s", sp.lookup.Address, strings.Join(causes, ", ")), causes
	case len(sp.mocks) > 0:
		causes = lists.Distinct(lists.Map(sp.mocks, func(m config.Mock) string { return name(m.File) }))
		return fmt.Sprintf("mocks that apply may not use stand in for the outputs of %s; shown for information", strings.Join(causes, " and ")), causes
	}
	reason, causes = review.UnknownReason(uses)
	reason = strings.TrimPrefix(reason+", and ", ", and ") + sp.unknown + " must be known first"
	if sp.plan != nil && !sp.plan.Incomplete {
		reason += "; shown with mocks, for information"
	}
	return reason, causes
}
