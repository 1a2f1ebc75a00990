package review

import (
	"slices"
	"testing"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/config"
)

func TestReasons(t *testing.T) {
	unknown := cty.UnknownVal(cty.String)
	values := map[string]cty.Value{"id": unknown, "ips": cty.ListVal([]cty.Value{unknown}), "name": cty.True, "same": cty.True}
	offer := Offer{Outputs: config.Outputs{Values: values}, Changed: words("gone id ips name")}
	blind := Offer{Outputs: config.Outputs{Unknown: true}}
	for _, c := range []struct {
		explain        func([]Use) (string, []string)
		uses           []Use
		reason, stacks string
	}{
		{ChangeReason, nil, "", ""},
		{ChangeReason, []Use{{"net", "same", offer}}, "", ""},
		{ChangeReason, []Use{{"net", "name", offer}, {"net", "name", offer}, {"db", "same", offer}}, "name changes in net", "net"},
		{ChangeReason, []Use{{"db", "gone", offer}, {"net", "id", offer}, {"db", "name", offer}},
			"gone, name change in db; id changes in net", "db net"},
		{ChangeReason, []Use{{"net", "", offer}}, "gone, id, ips, 1 more change in net", "net"},
		{UnknownReason, []Use{{"net", "name", offer}, {"net", "gone", offer}}, "", ""},
		{UnknownReason, []Use{{"net", "ips", offer}}, "ips comes from net", "net"},
		{UnknownReason, []Use{{"net", "", offer}}, "id, ips come from net", "net"},
		{UnknownReason, []Use{{"db", "url", blind}, {"net", "", blind}}, "url comes from db; every output comes from net", "db net"},
	} {
		if reason, stacks := c.explain(c.uses); reason != c.reason || !slices.Equal(stacks, words(c.stacks)) {
			t.Errorf("got %q of %q, want %q of %q", reason, stacks, c.reason, c.stacks)
		}
	}
}
