package move

import (
	"context"

	"github.com/terrace-iac/terrace/internal/plan"
)

// The code of the second stack need not tell which parts of the objects are secrets, so those places go along.

func (m *Resources) traceSecrets(ctx context.Context) {
	from, to := m.r.SecretPlaces(ctx, m.From.dir, m.From.located), m.r.SecretPlaces(ctx, m.To.dir, m.To.located)
	m.carried = nil
	known := map[string]bool{}
	for _, o := range m.From.document.Objects() {
		address, moves := relocate(m.asked, o.Address)
		if blocks := plan.BlockOf(o.Address) + " " + plan.BlockOf(address); moves && !known[blocks] {
			known[blocks] = true
			m.carried = m.carried.With(from.Carried(o.Address, address))
			m.Secrets.AddPlaces(to.Carried(address, o.Address))
		}
	}
	m.Secrets.AddPlaces(from.With(to).With(m.carried))
}
