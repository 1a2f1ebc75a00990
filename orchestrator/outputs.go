package orchestrator

import (
	"context"
	"encoding/json"
	"sync"

	"github.com/terrace-iac/terrace/internal/value"
)

// Outputs returns the current outputs of the selected stacks, by path and name, as JSON. Sensitive
// ones are included. req.Args is not used.
func Outputs(ctx context.Context, req Request) (map[string]map[string]json.RawMessage, error) {
	req.Args, req.IgnoreOrder = []string{"output", "-json"}, true
	var mu sync.Mutex
	all := map[string]map[string]json.RawMessage{}
	_, err := perform(ctx, req, onMany, func(r *run, ctx context.Context) error {
		if err := r.selectStacks(ctx); err != nil {
			return err
		}
		return r.walk(ctx, "output", r.gated(func(ctx context.Context, n *node) error {
			state, err := r.runner.State(ctx, n.Header)
			if err != nil {
				return err
			}
			outputs := map[string]json.RawMessage{}
			for name, v := range state.Outputs {
				outputs[name] = value.JSON(v)
			}
			mu.Lock()
			defer mu.Unlock()
			all[n.Name], n.result.Status = outputs, Succeeded
			return nil
		}))
	})
	return all, err
}
