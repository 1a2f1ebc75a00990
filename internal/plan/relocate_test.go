package plan

import (
	"strings"
	"testing"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/lists"
)

func TestRelocations(t *testing.T) {
	// An object is ADDRESS or ADDRESS:NAME.
	planOf := func(action Action, objects string) *Plan {
		p := &Plan{}
		for object := range strings.FieldsSeq(objects) {
			address, name, _ := strings.Cut(object, ":")
			v := cty.ObjectVal(map[string]cty.Value{"name": cty.StringVal(name)})
			p.Changes = append(p.Changes, Change{Address: address, Action: action, Before: v, After: v})
		}
		return p
	}
	for _, c := range []struct{ deleted, created, stays, want string }{
		{"a.x:1", "a.x:2", "", "a.x=a.x"},
		{"a.x:1", "a.y:1", "", "a.x=a.y"},
		{"a.x:1", "a.y:2", "", ""},
		{"a.x:1", "b.x:1", "", ""},
		{"a.x", "a.y", "", ""},
		{"a.x:1", "a.y:1 a.z:1", "", ""},
		{"a.x[0] a.x[1]", "a.x[0] a.x[1]", "", "a.x=a.x"},
		{"a.x[1]", "a.x[1]", "a.x[0]", "a.x[1]=a.x[1]"},
		{"module.m.a.x module.m.a.y", "a.x a.y", "", "module.m.a.x=a.x module.m.a.y=a.y"},
		{"module.m.a.x module.m.b.y[0]", "module.n.a.x module.n.b.y[0]", "module.mm.a.x", "module.m=module.n"},
		{`module.m["a.b"].a.x`, `module.m["a.b"].a.x`, `module.m["c"].a.x`, `module.m["a.b"]=module.m["a.b"]`},
	} {
		deleting, all := planOf(Delete, c.deleted), strings.Fields(c.stays)
		for _, change := range deleting.Changes {
			all = append(all, change.Address)
		}
		got := lists.Map(Fold(Relocations(deleting, planOf(Create, c.created)), all), func(r Relocation) string { return r.From + "=" + r.To })
		if strings.Join(got, " ") != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
