package move

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/plan"
	"github.com/terrace-iac/terrace/internal/state"
)

func TestParseResources(t *testing.T) {
	for texts, want := range map[string]string{
		"a.x":                           "a.x",
		`module.m["k=v"]=module.n[ 0 ]`: `module.m["k=v"]=module.n[0]`,
		"module.m.a.x=a.y;module.mm":    "module.m.a.x=a.y;module.mm",
		"a.x=b.x":                       "error",
		"module.m=a.x":                  "error",
		"module.m;module.m[0].a.x":      "error",
		"a":                             "error",
		"a.x.y":                         "error",
		"a.x=":                          "error",
	} {
		got := "error"
		if all, err := parseResources(strings.Split(texts, ";")); err == nil {
			got = strings.Join(lists.Map(all, spell), ";")
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", texts, got, want)
		}
	}
}

// Whatever is asked for, each object ends in just one state, and a second attempt on the first's copy changes nothing there.
func TestAHandoverLosesAndDoublesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		modules, names := rapid.SampledFrom([]string{"", "module.m", "module.mm", `module.m.module.n["a.b"]`}), rapid.SampledFrom([]string{"x", "xx", "y"})
		stateOf := func(label string) []byte {
			block := rapid.Custom(func(t *rapid.T) [2]string { return [2]string{modules.Draw(t, "module"), names.Draw(t, "name")} })
			var blocks []string
			for i, b := range rapid.SliceOfDistinct(block, rapid.ID).Draw(t, label) {
				blocks = append(blocks, fmt.Sprintf(`{"module": %q, "mode": "managed", "type": "a", "name": %q, "instances": [`+
					`{"index_key": 0, "attributes": {"id": "%s%d"}}, {"index_key": 0, "deposed": "00000001", "attributes": {"id": "old-%[3]s%[4]d"}}]}`, b[0], b[1], label, i))
			}
			return []byte(`{"version": 4, "serial": 1, "lineage": "` + label + `", "outputs": {}, "resources": [` + strings.Join(blocks, ",") + "]}")
		}
		open := func(data []byte) *state.Document {
			pulled, err := state.ParsePulled(data)
			if err != nil {
				t.Fatal(err)
			}
			d, err := pulled.Document()
			if err != nil {
				t.Fatal(err)
			}
			return d
		}
		ids := func(documents ...*state.Document) (all []string) {
			for _, d := range documents {
				all = append(all, lists.Map(d.Objects(), func(o *state.Object) string { return strings.Join(strings.Fields(string(o.Attributes)), "") })...)
			}
			slices.Sort(all)
			return all
		}
		first, second := stateOf("from"), stateOf("to")
		asked, err := parseResources(rapid.SliceOfN(rapid.SampledFrom([]string{
			"a.x", "a.xx=a.z", "a.y[0]=module.k.a.y", "module.m", "module.mm=module.m", "module.m.module.n=module.n",
		}), 1, 3).Draw(t, "asked"))
		from, to := open(first), open(second)
		if err == nil {
			_, err = handOver(asked, from, to, false)
		}
		if err != nil || to.Next() == nil {
			return
		}
		copied := open(to.Next())
		if got, want := ids(open(from.Next()), copied), ids(open(first), open(second)); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
		if _, err := handOver(asked, open(first), copied, true); err != nil || copied.Next() != nil {
			t.Fatalf("a second attempt: %v\n%s", err, copied.Next())
		}
	})
}

func TestAnObjectThatTheSecondStackWouldMakeAgainIsUnsettled(t *testing.T) {
	m := &Resources{
		From: End{Name: "big"}, To: End{Name: "small"},
		asked: []plan.Relocation{{From: "a.b", To: "a.c"}}, Objects: []plan.Relocation{{From: "a.b[0]", To: "a.c[0]"}},
	}
	changes := []api.Change{{Address: "a.c[0]", Action: api.Create}, {Address: "a.c[1]", Action: api.Create}}
	got := m.Unsettled(&api.Result{Stacks: []api.StackResult{{Path: "small", Status: api.Planned, Changes: changes}}})
	if len(got) != 1 || got[0] != "small would create a.c[0]" {
		t.Errorf("got %q", got)
	}
}
