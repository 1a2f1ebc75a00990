//go:build unix

package main

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/terrace-iac/terrace/internal/testkit"
)

func randomThings(random *rand.Rand) (all things) {
	for _, stack := range "abcd"[:2+random.IntN(3)] {
		for i := range 1 + random.IntN(2) {
			t := thing{name: fmt.Sprintf("%c%d", stack, i), count: 1 + random.IntN(2), createsFirst: random.IntN(3) == 0}
			for range min(len(all), 1+random.IntN(2)) {
				if used := all[max(0, len(all)-1-random.IntN(3))].name; random.IntN(2) == 0 {
					t.uses = append(t.uses, used)
				} else {
					t.pins = append(t.pins, used)
				}
			}
			all = append(all, t)
		}
	}
	return all
}

// changed replaces, shrinks or removes some things, of which the first is likely to be in use.
func (all things) changed(random *rand.Rand) things {
	for _, among := range []int{(len(all) + 1) / 2, len(all)}[:1+random.IntN(2)] {
		all = all.with(all[random.IntN(among)].name, func(t *thing) {
			switch random.IntN(4) {
			case 0:
				t.count = max(t.count-1, 0)
			case 1:
				t.count = 0
			default:
				t.generation++
			}
		})
	}
	return all
}

// killer is an engine that kills terrace when it is started for the time that the file kill counts down to.
const killer = `#!/bin/sh
if [ -f "$WORK/kill" ]; then
  echo >>"$WORK/starts"
  if [ "$(wc -l <"$WORK/starts")" -ge "$(cat "$WORK/kill")" ] && rm "$WORK/kill" 2>/dev/null; then kill -9 $PPID; fi
fi
exec '%s' "$@"
`

// TestWhatOneStateAppliesManyDo changes random trees, whose objects cannot be deleted while in use. terrace is
// killed on the way. TERRACE_TEST_TREES sets how many are tried.
func TestWhatOneStateAppliesManyDo(t *testing.T) {
	t.Parallel()
	trees, _ := strconv.Atoi(cmp.Or(os.Getenv("TERRACE_TEST_TREES"), "3"))
	testkit.EachEngine(t, func(t *testing.T, engine string) {
		for i := range trees {
			way := slices.Sorted(maps.Keys(ways))[i%len(ways)]
			t.Run(fmt.Sprint(way, i), func(t *testing.T) {
				t.Parallel()
				random := rand.New(rand.NewPCG(testkit.Seed(t), uint64(i)))
				e, before, after := appliedByOneState(t, engine, random)
				t.Logf("from %v\nto   %v", before, after)
				wrapper := filepath.Join(e.dir, ".tmp", engine)
				testkit.Write(t, wrapper, fmt.Sprintf(killer, e.engine))
				e.must(os.Chmod(wrapper, 0o755))
				e.env["TG_TF_PATH"] = wrapper
				e.begin(before, after)

				commands := ways[way]
				for _, command := range commands[:len(commands)-1] {
					e.all(command...).exits(0)
				}
				e.write("kill", fmt.Sprint(2+random.IntN(5*len(before.stacks()))))
				last := e.all(commands[len(commands)-1]...)
				if _ = last.Wait(); last.ProcessState.ExitCode() != 0 {
					if e.read("kill") != "" {
						t.Fatalf("it failed by itself:\n%s", last.said())
					}
					t.Logf("killed after:\n%s", last.said())
					e.all(commands[len(commands)-1]...).exits(0)
				}
				_ = os.Remove(filepath.Join(e.dir, "kill"))
				e.finished(e.twin.String())
			})
		}
	})
}

// appliedByOneState draws trees until the twin gets through its change.
func appliedByOneState(t *testing.T, engine string, random *rand.Rand) (e *strictEstate, before, after things) {
	for {
		e, before = newStrictEstate(t, engine), randomThings(random)
		after = before.changed(random)
		e.lay(before)
		e.must(e.bare("twin", e.twin, "init"))
		e.must(e.bare("twin", e.twin, "apply", "-auto-approve"))
		if e.lay(after); e.bare("twin", e.twin, "apply", "-auto-approve") == nil {
			return e, before, after
		}
	}
}
