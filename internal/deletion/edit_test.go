package deletion

import (
	"encoding/json"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/plan"
	"github.com/terrace-iac/terrace/internal/state"
	_ "github.com/terrace-iac/terrace/internal/testkit" // for the seed
)

const stored = `{"version": 4, "serial": 7, "lineage": "l", "outputs": {}, "yet_to_come": 1, "resources": [
	{"mode": "data", "type": "t", "name": "d", "provider": "p", "instances": [{"attributes": {}}]},
	{"mode": "managed", "type": "t", "name": "one", "provider": "p", "instances": [
		{"attributes": {"id": "1", "big": 12345678901234567890123}, "private": "x"}, {"deposed": "k", "attributes": {"id": "0"}}]},
	{"module": "module.m[\"a.b\"].module.n[0]", "mode": "managed", "type": "t", "name": "many", "provider": "q", "instances": [
		{"index_key": "\"${x}\" é]\n", "attributes": {"id": "2"}, "dependencies": ["t.one"]}, {"index_key": "z", "attributes": {"id": "3"}}]},
	{"mode": "managed", "type": "t", "name": "counted", "provider": "p", "instances": [{"index_key": 2, "attributes": {"id": "4"}, "dependencies": ["t.one"]}]}
]}`

func open(t rapid.TB, data []byte) *state.Document {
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

func TestUnparkingUndoesParking(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d := open(t, []byte(stored))
		chosen := rapid.SliceOfNDistinct(rapid.SampledFrom(d.Objects()[1:]), 1, 5, rapid.ID).Draw(t, "chosen")
		KeepOrder(d, chosen)
		if err := Park(d, chosen); err != nil {
			t.Fatal(err)
		}
		d = open(t, d.Next())
		if parked := lists.Filter(d.Objects(), func(o *state.Object) bool { return plan.IsParked(o.Address) }); len(parked) != len(chosen) {
			t.Fatalf("%d objects are parked", len(parked))
		}
		if err := Unpark(d); err != nil {
			t.Fatal(err)
		}
		if got, want := flat(d.Next()), flat([]byte(stored)); !reflect.DeepEqual(got, want) {
			t.Fatalf("got\n%s\nwant\n%s", got, want)
		}
	})
}

// flat lists every field of a state but its serial, whatever the order of its objects.
func flat(data []byte) (lines []string) {
	type fields = map[string]json.RawMessage
	var top fields
	var file struct{ Resources []fields }
	_, _ = json.Unmarshal(data, &top), json.Unmarshal(data, &file)
	add := func(parts ...fields) {
		line, _ := json.Marshal(parts)
		lines = append(lines, string(line))
	}
	delete(top, "serial")
	delete(top, "resources")
	add(top)
	for _, block := range file.Resources {
		var instances []fields
		_ = json.Unmarshal(block["instances"], &instances)
		delete(block, "instances")
		for _, own := range instances {
			add(block, own)
		}
	}
	slices.Sort(lines)
	return lines
}

func TestAnObjectComesBackDeposedBesideItsSuccessor(t *testing.T) {
	d := open(t, []byte(stored))
	old, successor := d.Find("t.one", ""), d.Find("t.counted[2]", "")
	if err := Park(d, []*state.Object{old}); err != nil || d.Move(successor, "t.one") != nil || Unpark(d) != nil {
		t.Fatal(err)
	}
	next, err := state.Parse(d.Next())
	if err != nil || next.Serial != 8 || old.Address != "t.one" || old.Deposed == "" || old.Deposed == "k" || successor.Deposed != "" || next.ManagedCount() != 5 {
		t.Errorf("got %+v and %v", next, err)
	}
	if open(t, []byte(stored)).Next() != nil {
		t.Error("a state that was not edited is to be written")
	}
}
