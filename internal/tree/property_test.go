package tree_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/testkit"
)

// A dag is a tree on disk. needs[a][b] is set if a depends on b, directly or not.
type dag struct {
	dir    string
	needs  map[string]map[string]bool
	chosen []string
}

func drawDAG(t *testing.T, r *rapid.T) dag {
	d := dag{needs: map[string]map[string]bool{}}
	// The names are shuffled, so that their order says nothing of the graph's.
	order := rapid.Permutation([]string{"a", "b", "c", "d", "e", "f", "g", "h"}).Draw(r, "order")
	archive := "-- terrace.hcl --\n"
	for i, name := range order {
		var upstreams []string
		d.needs[name] = map[string]bool{}
		for _, upstream := range order[:i] {
			if rapid.IntRange(0, 6).Draw(r, "edge") == 3 {
				upstreams, d.needs[name][upstream] = append(upstreams, upstream), true
				for further := range d.needs[upstream] {
					d.needs[name][further] = true
				}
			}
		}
		archive += stackFile(name, upstreams...)
	}
	d.dir = testkit.Tree(t, archive)
	d.chosen = slices.Sorted(slices.Values(rapid.SliceOfNDistinct(rapid.SampledFrom(order), 1, 8, rapid.ID).Draw(r, "chosen")))
	return d
}

func TestShardsArePartsThatNoDependencyCrosses(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		d, n := drawDAG(t, r), rapid.IntRange(1, 4).Draw(r, "shards")
		var all []string
		shardOf, used := map[string]int{}, map[int]bool{}
		for k := 1; k <= n; k++ {
			part, err := open(r, d.dir).Select(t.Context(), api.Selection{Filters: d.chosen, Shard: k, Shards: n})
			must(r, err)
			for _, e := range part {
				all, shardOf[e.Name], used[k] = append(all, e.Name), k, true
			}
		}
		if slices.Sort(all); !slices.Equal(all, d.chosen) {
			r.Fatalf("the shards hold %v", all)
		}
		group := map[string]int{}
		for i, name := range d.chosen {
			group[name] = i
		}
		for range d.chosen {
			for _, a := range d.chosen {
				for _, b := range d.chosen {
					if d.needs[a][b] && shardOf[a] != shardOf[b] {
						r.Fatalf("%s needs %s, in another shard", a, b)
					} else if d.needs[a][b] {
						group[a], group[b] = min(group[a], group[b]), min(group[a], group[b])
					}
				}
			}
		}
		groups := map[int]bool{}
		for _, g := range group {
			groups[g] = true
		}
		if len(used) != min(n, len(groups)) {
			r.Fatalf("%d independent groups fill %d of %d shards", len(groups), len(used), n)
		}
	})
}

func TestEachLayerIsTheFirstAfterAllThatItWaitsFor(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		d, reverse := drawDAG(t, r), rapid.Bool().Draw(r, "reverse")
		tr := open(r, d.dir)
		chosen, err := tr.Select(t.Context(), api.Selection{Filters: d.chosen})
		must(r, err)
		layers, err := tr.Layers(t.Context(), chosen, reverse)
		must(r, err)
		for _, e := range chosen {
			want := 0
			for _, other := range chosen {
				if (!reverse && d.needs[e.Name][other.Name]) || (reverse && d.needs[other.Name][e.Name]) {
					want = max(want, layers[other]+1)
				}
			}
			if layers[e] != want {
				r.Fatalf("%s is in layer %d, not %d", e.Name, layers[e], want)
			}
		}
	})
}
