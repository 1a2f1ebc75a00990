package review

import (
	"fmt"
	"strings"
	"testing"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/plan"
)

func TestProtect(t *testing.T) {
	prod := Subject{Environment: "prod", Protected: true}
	for action, stops := range map[api.Action]bool{
		api.Delete: true, api.Replace: true, api.Create: false, api.Update: false, api.Move: false, api.Import: false, api.Forget: false,
	} {
		changes := []api.Change{{Address: "x.harmless", Action: api.Create}, {Address: "x.a", Action: action}}
		err := Protect(prod, changes)
		text := fmt.Sprint(err)
		if api.IsStop(err) != stops || strings.Contains(text, "prod is protected\n  "+string(action)+" x.a\nIf") != stops {
			t.Errorf("%s: got %v", action, err)
		}
		if err := Protect(Subject{Environment: "dev"}, changes); err != nil {
			t.Errorf("%s with no protection: got %v", action, err)
		}
	}
}

func TestProtectionWarnsAtAPlanAndStopsAnApply(t *testing.T) {
	deletes := planOf(change(plan.Delete, "x.a", "1", ""))
	for _, c := range []struct{ protected, applying, warns, stops bool }{
		{true, true, false, true}, {true, false, true, false}, {false, true, false, false}, {false, false, false, false},
	} {
		s := Subject{Protected: c.protected, Applying: c.applying}
		warnings, err := Protection{}.Inspect(t.Context(), s, deletes, nil)
		if (len(warnings) > 0) != c.warns || api.IsStop(err) != c.stops || (Protection{}.Needs(s) == NeedsPlan) != c.protected {
			t.Errorf("%+v: got %q, %v", c, warnings, err)
		}
	}
}

func TestOnlyDeletes(t *testing.T) {
	gone, outputs := change(plan.Delete, "x.a", "1", ""), map[string]cty.Value{"id": cty.True}
	for name, c := range map[string]struct {
		p    *plan.Plan
		want bool
	}{
		"nothing":         {planOf(), false},
		"deletes":         {planOf(gone, change(plan.Delete, "x.b", "1", "")), true},
		"outputs go too":  {&plan.Plan{Changes: []plan.Change{gone}, PriorOutputs: outputs, ChangedOutputs: []string{"id"}}, true},
		"an output stays": {&plan.Plan{Changes: []plan.Change{gone}, Outputs: outputs}, false},
		"creates too":     {planOf(gone, change(plan.Create, "x.b", "", "1")), false},
		"replaces":        {planOf(change(plan.Replace, "x.a", "1", "2")), false},
	} {
		if OnlyDeletes(c.p) != c.want {
			t.Errorf("%s: want %t", name, c.want)
		}
	}
}
