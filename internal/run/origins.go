package run

import (
	"bytes"
	"context"
	"maps"
	"path/filepath"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/module"
	"github.com/terrace-iac/terrace/internal/review"
	"github.com/terrace-iac/terrace/internal/value"
)

// origins finds the upstream outputs that change, behind each attribute that a stack's plan changes.
func (p *planner) origins(ctx context.Context, n *Node, sp *stackPlan) (found []api.Origin) {
	if sp.status != api.Planned && sp.status != api.Previewed {
		return nil
	}
	follow := func(use config.Use, counts func(output string, planned cty.Value) bool, reachOf func() module.Reach) {
		upstream := p.run.Runner.Name(filepath.Dir(use.File))
		offered := p.offers.of(use.File).Offer
		outputs := lists.Filter(review.Use{Output: use.Output, Offer: offered}.Changing(), func(name string) bool { return counts == nil || counts(name, offered.Values[name]) })
		if len(outputs) == 0 {
			return
		}
		reach := reachOf()
		for _, c := range sp.plan.Changes {
			for _, attribute := range lists.Filter(reach(c.Address), c.Alters) {
				for _, output := range outputs {
					found = append(found, api.Origin{Address: c.Address, Attribute: attribute, Stack: upstream, Output: output})
				}
			}
		}
	}
	parser, m := p.run.Runner.Modules, sp.plan.Module
	for _, name := range slices.Sorted(maps.Keys(sp.located.Inputs)) {
		input := sp.located.Inputs[name]
		for _, use := range input.Uses {
			// An input with no reference of its own has those of all inputs. Then only its name or its value tells.
			counts := func(output string, planned cty.Value) bool {
				return (input.Literal && input.Range.Overlaps(use.Range)) || (!input.Literal && output == name) || (planned != cty.NilVal &&
					planned.IsWhollyKnown() && input.Value.IsWhollyKnown() && !input.Literal && bytes.Equal(value.JSON(planned), value.JSON(input.Value)))
			}
			follow(use, counts, func() module.Reach { return parser.ReachOfVariable(m, name) })
		}
	}
	for _, read := range sp.job.Reads {
		owner := p.run.ownerAbove(ctx, n, read)
		for _, output := range read.Outputs {
			if owner != nil {
				follow(config.Use{File: owner.File, Output: output}, nil, func() module.Reach { return parser.ReachOfRead(m, read.Address, output) })
			}
		}
	}
	return lists.Distinct(found)
}
