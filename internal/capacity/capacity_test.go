package capacity

import (
	"context"
	"slices"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/terrace-iac/terrace/internal/testkit"
)

func TestTheLimitFollowsMemoryAndContainers(t *testing.T) {
	const machine = "-- proc/meminfo --\nMemTotal: 99999999 kB\nMemAvailable: 8388608 kB\n"
	for name, c := range map[string]struct {
		files string
		want  int
	}{
		"a laptop":       {machine, 12},
		"a large server": {"-- proc/meminfo --\nMemAvailable: 999999999 kB\n", maxEngines},
		"no limit":       {machine + "-- sys/fs/cgroup/memory.max --\nmax\n", 12},
		"a limit on a parent group, with cache to give back": {machine + "-- proc/self/cgroup --\n0::/ci/job\n-- sys/fs/cgroup/ci/memory.max --\n4294967296\n" +
			"-- sys/fs/cgroup/ci/memory.current --\n3221225472\n-- sys/fs/cgroup/ci/memory.stat --\nanon 1\ninactive_file 1073741824\n", 3},
		"a tiny container of the older kind": {machine + "-- sys/fs/cgroup/memory/memory.limit_in_bytes --\n268435456\n", 1},
	} {
		if got := limitFor(freeMemory(testkit.Tree(t, c.files))); got != c.want {
			t.Errorf("%s: %d engines, want %d", name, got, c.want)
		}
	}
}

func TestTheGate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := &Gate{limit: 4, base: 1}
		var mu sync.Mutex
		var running []string
		stops := map[string]context.CancelFunc{}
		offer := func(name string, priority int, optional bool) {
			ctx, stop := context.WithCancel(t.Context())
			work := Work{Priority: priority}
			if stops[name] = stop; optional {
				work.Yield = stop
			}
			go func() {
				leave, err := g.Enter(ctx, work)
				if err != nil {
					return
				}
				mu.Lock()
				running = append(running, name)
				mu.Unlock()
				<-ctx.Done()
				mu.Lock()
				running = slices.DeleteFunc(running, func(other string) bool { return other == name })
				mu.Unlock()
				leave()
			}()
			synctest.Wait()
		}
		expect := func(why string, want ...string) {
			t.Helper()
			synctest.Wait()
			mu.Lock()
			defer mu.Unlock()
			if !slices.Equal(running, want) {
				t.Fatalf("%s: running %v, want %v", why, running, want)
			}
		}

		offer("first", 0, false)
		offer("early", 9, true)
		offer("short", 1, false)
		offer("long", 2, false)
		g.advance(0.2)
		expect("a busy CPU admits only the base", "first")
		g.advance(1)
		expect("certain work goes first, the longest chain of it first", "first", "long")
		for range patience {
			g.advance(0)
		}
		expect("certain work does not wait for ever", "first", "long", "short")
		for range 2 * patience {
			g.advance(0)
		}
		expect("optional work does", "first", "long", "short")
		for range lull - 1 {
			g.advance(2)
		}
		expect("a moment's lull proves nothing", "first", "long", "short")
		g.advance(2)
		expect("an idle CPU admits it", "first", "long", "short", "early")
		offer("late", 0, false)
		g.advance(2)
		expect("at the limit it makes way", "first", "long", "short", "late")
		offer("beyond", 0, false)
		g.advance(2)
		expect("the limit holds", "first", "long", "short", "late")
		for _, stop := range stops {
			stop()
		}
	})
}
