package engine

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/terrace-iac/terrace/internal/process"
)

// findBoth finds two empty files, which go for engines by their names and cannot be run.
func findBoth(t *testing.T, pool *Pool) (engines []*Engine) {
	t.Helper()
	dir := t.TempDir()
	for _, name := range []string{"tofu", "terraform"} {
		if err := os.WriteFile(filepath.Join(dir, name), nil, 0o755); err != nil {
			t.Fatal(err)
		}
		e, err := pool.Find(t.Context(), name, dir, process.Env{"PATH": dir})
		if err != nil || e.Name() != name {
			t.Fatal(e, err)
		}
		engines = append(engines, e)
	}
	return engines
}

func TestAPoolBoundsAllItsEnginesTogether(t *testing.T) {
	const calls = 8
	for limit, want := range map[int]int32{1: 1, 3: 3, 0: calls} {
		synctest.Test(t, func(t *testing.T) {
			engines, release := findBoth(t, NewPool(limit)), make(chan struct{})
			var started atomic.Int32
			for i := range calls {
				go func() {
					_ = engines[i%2].inSlot(t.Context(), func() error {
						started.Add(1)
						<-release
						return errors.New("a failure frees its slot too")
					})
				}()
			}
			synctest.Wait()
			atOnce := started.Load()
			close(release)
			if synctest.Wait(); atOnce != want || started.Load() != calls {
				t.Errorf("limit %d: %d ran at once, and %d in all", limit, atOnce, started.Load())
			}
		})
	}
}

func TestEveryCallWaitsForASlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e, dir, gaveUp := findBoth(t, NewPool(1))[0], t.TempDir(), errors.New("gave up")
		errOf := func(_ any, err error) error { return err }
		if !e.slots.TryAcquire(1) {
			t.Fatal("the only slot is taken")
		}
		for name, call := range map[string]func(context.Context) error{
			"Run": func(ctx context.Context) error {
				return e.Run(ctx, process.Command{Args: []string{"plan"}, Dir: dir}, dir)
			},
			"Version":   func(ctx context.Context) error { return errOf(e.Version(ctx, dir, nil)) },
			"PullState": func(ctx context.Context) error { return errOf(e.PullState(ctx, dir, nil)) },
			"Outputs":   func(ctx context.Context) error { return errOf(e.Outputs(ctx, dir, nil)) },
			"ShowPlan":  func(ctx context.Context) error { return errOf(e.ShowPlan(ctx, dir, nil, "saved")) },
		} {
			ctx, cancel := context.WithCancelCause(t.Context())
			done := make(chan error, 1)
			go func() { done <- call(ctx) }()
			synctest.Wait()
			cancel(gaveUp)
			if err := <-done; !errors.Is(err, gaveUp) {
				t.Errorf("%s: got %v", name, err)
			}
		}
	})
}
