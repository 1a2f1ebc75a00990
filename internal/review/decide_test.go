package review

import (
	"slices"
	"strings"
	"testing"

	"github.com/zclconf/go-cty/cty"
	"pgregory.net/rapid"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/plan"
	_ "github.com/terrace-iac/terrace/internal/testkit" // for its seed
)

func words(line string) engine.Args { return strings.Fields(line) }

func isToken(arg engine.Arg) bool { return arg.Name == "var" && strings.HasPrefix(arg.Value, "token=") }

// change takes an object from one id to another. For "" there is no object.
func change(action plan.Action, address, before, after string) plan.Change {
	object := func(id string) cty.Value {
		if id == "" {
			return cty.NullVal(cty.DynamicPseudoType)
		}
		return cty.ObjectVal(map[string]cty.Value{"id": cty.StringVal(id)})
	}
	return plan.Change{Address: address, Action: action, Before: object(before), After: object(after)}
}

func planOf(changes ...plan.Change) *plan.Plan { return &plan.Plan{Changes: changes} }

func saved(status api.Status, phase Phase, selfContained bool) Stack {
	return Stack{
		Status: status, File: []byte("plan"), Progress: Progress{Phase: phase},
		Binding: Binding{SelfContained: selfContained, State: &StateVersion{Location: "s3://b/k", Lineage: "l", Serial: 1}},
	}
}

func TestDecideUnseen(t *testing.T) {
	const undecided Step = 0
	for _, c := range []struct {
		status api.Status
		phase  Phase
		allow  Allow
		want   Step
		reason string
	}{
		{api.Planned, Applied, Allow{}, Skip, "an earlier run"},
		{api.Deferred, Applied, Allow{Ask: true}, Skip, "an earlier run"},
		{api.Planned, Pending, Allow{}, undecided, ""},
		{api.Planned, Started, Allow{}, undecided, ""},
		{api.Previewed, Pending, Allow{}, undecided, ""},
		{api.Unchanged, Pending, Allow{}, undecided, ""},
		{api.Deferred, Pending, Allow{}, Stop, "At the plan, why."},
		{api.Deferred, Started, Allow{}, Stop, "--allow-unreviewed"},
		{api.Deferred, Pending, Allow{Unreviewed: true}, undecided, ""},
		{api.Deferred, Pending, Allow{Ask: true}, undecided, ""},
		{api.Failed, Pending, Allow{}, Stop, "it was failed (why)"},
		{api.Blocked, Pending, Allow{Unreviewed: true}, Stop, "it has no plan"},
		{api.Cancelled, Pending, Allow{Unreviewed: true}, Stop, "it has no plan"},
	} {
		got, decided := DecideUnseen(Stack{Status: c.status, Reason: "why", Progress: Progress{Phase: c.phase}}, c.allow)
		if got.Step != c.want || decided != (c.want != undecided) || !strings.Contains(got.Reason, c.reason) {
			t.Errorf("%+v: got %+v, %t", c, got, decided)
		}
	}
}

func TestDecide(t *testing.T) {
	planned, reading := saved(api.Planned, Pending, true), saved(api.Planned, Pending, false)
	idle, idleReading := saved(api.Unchanged, Pending, true), saved(api.Unchanged, Pending, false)
	values, ask := Facts{ValueChanges: []string{"input a changed"}}, Allow{Ask: true}
	for name, c := range map[string]struct {
		r      Stack
		f      Facts
		allow  Allow
		want   Step
		reason string
	}{
		"as planned":                  {planned, Facts{Location: "s3://b/k"}, Allow{}, Apply, ""},
		"reads, nothing applied":      {reading, Facts{}, Allow{}, Apply, ""},
		"self-contained, below":       {planned, Facts{UpstreamChanged: true}, Allow{}, Apply, ""},
		"reads, below":                {reading, Facts{UpstreamChanged: true}, Allow{}, Replan, "data sources"},
		"files":                       {planned, Facts{FilesChanged: true}, Allow{}, Replan, "files"},
		"other credentials":           {planned, Facts{OtherCredentials: true}, Allow{}, Replan, "credentials"},
		"a hook before":               {planned, Facts{HasApplyHooks: true, Hooked: true}, Allow{}, Replan, "hook"},
		"a hook only after":           {planned, Facts{HasApplyHooks: true}, Allow{}, Apply, ""},
		"idle, with other settings":   {idle, Facts{SettingsChanged: true}, Allow{}, Replan, "settings"},
		"idle, on another state":      {idle, Facts{Location: "s3://b/other"}, Allow{}, Replan, "another state"},
		"another state":               {planned, Facts{Location: "s3://b/other"}, Allow{}, Replan, "another state"},
		"paths":                       {planned, Facts{PathsMoved: true}, Allow{}, Replan, "another state"},
		"values":                      {planned, values, Allow{}, Stop, "input a changed"},
		"values, unreviewed allowed":  {planned, values, Allow{Unreviewed: true}, Stop, "input a changed"},
		"values, with a person":       {planned, values, ask, Replan, "input a changed"},
		"broke off":                   {saved(api.Planned, Started, true), Facts{}, Allow{}, Replan, "broke off"},
		"applied":                     {saved(api.Planned, Applied, true), values, Allow{}, Skip, "earlier run"},
		"previewed":                   {Stack{Status: api.Previewed}, Facts{}, Allow{}, Replan, "no saved plan"},
		"deferred":                    {Stack{Status: api.Deferred}, Facts{}, Allow{}, Stop, "deferred"},
		"deferred, allowed":           {Stack{Status: api.Deferred}, Facts{}, Allow{Unreviewed: true}, Replan, "no saved plan"},
		"deferred, with a person":     {Stack{Status: api.Deferred}, Facts{}, ask, Replan, "no saved plan"},
		"idle":                        {idleReading, Facts{}, Allow{}, Skip, ""},
		"idle, self-contained, below": {idle, Facts{UpstreamChanged: true}, Allow{}, Skip, ""},
		"idle, reads, below":          {idleReading, Facts{UpstreamChanged: true}, Allow{}, Replan, "data sources"},
		"idle, files":                 {idle, Facts{FilesChanged: true}, Allow{}, Replan, "files"},
		"idle, values":                {idle, values, Allow{}, Stop, "input a changed"},
		"idle, a hook before":         {idle, Facts{HasApplyHooks: true, Hooked: true}, Allow{}, Replan, "hook"},
		"idle, a hook only after":     {idle, Facts{HasApplyHooks: true}, Allow{}, Apply, ""},
	} {
		if got := Decide(c.r, c.f, c.allow); got.Step != c.want || !strings.Contains(got.Reason, c.reason) {
			t.Errorf("%s: got %+v, want step %d for %q", name, got, c.want, c.reason)
		}
	}
}

func TestASavedPlanIsAppliedOnlyIfNothingThatItSawHasChanged(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rarely := func(name string) bool { return rapid.IntRange(0, 7).Draw(t, name) == 7 }
		r := saved(api.Planned, rapid.SampledFrom([]Phase{Pending, Pending, Started, Applied}).Draw(t, "phase"), rapid.Bool().Draw(t, "self"))
		f := Facts{
			UpstreamChanged: rapid.Bool().Draw(t, "upstream"), HasApplyHooks: rapid.Bool().Draw(t, "hooks"), Location: r.State.Location,
			FilesChanged: rarely("files"), Hooked: rarely("hooked"), PathsMoved: rarely("paths"),
		}
		if rarely("values") {
			f.ValueChanges = []string{"input a changed"}
		}
		if rarely("moved") {
			f.Location += "2"
		}
		holds := r.Progress.Phase == Pending && f.Location == r.State.Location && f.ValueChanges == nil &&
			!f.FilesChanged && !f.Hooked && !f.PathsMoved && (r.SelfContained || !f.UpstreamChanged)
		allow := Allow{Unreviewed: rapid.Bool().Draw(t, "unreviewed"), Ask: rapid.Bool().Draw(t, "ask")}
		got := Decide(r, f, allow).Step
		if (got == Apply) != holds || (got == Skip) != (r.Progress.Phase == Applied) || (got == Stop && allow.Ask) {
			t.Fatalf("step %d with %+v", got, f)
		}
	})
}

func TestBeyond(t *testing.T) {
	create, replace := change(plan.Create, "x.a", "", "1"), change(plan.Replace, "x.b", "old", "new")
	shown, resumed := saved(api.Planned, Pending, true), saved(api.Planned, Started, true)
	shown.Plan, resumed.Plan = planOf(create, replace), planOf(create, replace)
	deferred, values := Stack{Status: api.Deferred}, Facts{ValueChanges: []string{"input a changed"}}
	half, unreviewed := planOf(change(plan.Create, "x.b", "", "new")), Allow{Unreviewed: true}
	for name, c := range map[string]struct {
		r      Stack
		actual *plan.Plan
		f      Facts
		allow  Allow
		want   []string // how the lines start
	}{
		"the same":               {shown, shown.Plan, Facts{Location: "s3://b/k"}, Allow{}, nil},
		"less":                   {shown, planOf(create), Facts{}, Allow{}, nil},
		"more":                   {shown, planOf(create, change(plan.Delete, "x.c", "1", "")), Facts{}, unreviewed, []string{"x.c: "}},
		"another value":          {shown, planOf(change(plan.Create, "x.a", "", "2")), Facts{}, Allow{}, []string{"x.a: "}},
		"another state":          {shown, shown.Plan, Facts{Location: "s3://b/other"}, Allow{}, []string{"its state was s3://b/k"}},
		"inputs":                 {shown, shown.Plan, values, Allow{}, values.ValueChanges},
		"inputs, nothing to do":  {shown, planOf(), values, Allow{}, nil},
		"incomplete":             {shown, &plan.Plan{Incomplete: true}, Facts{}, Allow{}, []string{"plan: "}},
		"half a replacement":     {shown, half, Facts{}, Allow{}, []string{"x.b: "}},
		"the half that was left": {resumed, half, Facts{}, Allow{}, nil},
		"deferred":               {deferred, half, Facts{}, Allow{Ask: true}, []string{"it could not be planned"}},
		"deferred, allowed":      {deferred, half, Facts{}, unreviewed, nil},
		"deferred, empty":        {deferred, planOf(), Facts{}, Allow{}, nil},
		"failed, not allowed":    {Stack{Status: api.Failed}, half, Facts{}, unreviewed, []string{"it could not be planned"}},
	} {
		if got := Beyond(c.r, c.actual, c.f, c.allow); !slices.EqualFunc(got, c.want, strings.HasPrefix) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestReplanArgs(t *testing.T) {
	for _, c := range []struct{ reviewed, apply, want string }{
		{"plan -var a=1 -target=x.a", "apply -auto-approve", "plan -var a=1 -target=x.a"},
		{"plan -var a=1", "apply -lock-timeout 1m -parallelism=2 -backup=b", "plan -lock-timeout 1m -parallelism=2 -var a=1"},
		{"plan -var a=1", "apply -var a=2 -var-file=f -replace=x.a -refresh=false", "plan -var a=1"},
		{"plan -var a=1", "apply -var token=t", "plan -var token=t -var a=1"},
		{"plan -destroy", "apply", "plan -destroy"},
		{"plan -destroy", "destroy", "plan -destroy"},
		{"plan", "destroy", "plan"},
	} {
		if got := ReplanArgs(Stack{Args: words(c.reviewed)}, words(c.apply), isToken); !slices.Equal(got, words(c.want)) {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestStillToReplace(t *testing.T) {
	const both, onlyB = "plan -replace=x.a -var a=1 -replace x.b", "plan -var a=1 -replace x.b"
	a, b := change(plan.Replace, "x.a", "old", "new"), change(plan.Replace, "x.b", "old", "new")
	again, deposed := change(plan.Replace, "x.a", "new", "newer"), change(plan.Delete, "x.a", "old", "")
	deposed.Deposed = "0001"
	for name, c := range map[string]struct {
		phase  Phase
		actual *plan.Plan
		want   string
	}{
		"not begun":           {Pending, planOf(again, b), both},
		"none done":           {Started, planOf(a, b), both},
		"one done":            {Started, planOf(again, b), onlyB},
		"only deleted":        {Started, planOf(change(plan.Create, "x.a", "", "new"), b), onlyB},
		"the old one deposed": {Started, planOf(deposed, again, b), onlyB},
	} {
		r := Stack{Plan: planOf(a, b), Progress: Progress{Phase: c.phase}}
		if got := StillToReplace(r, words(both), c.actual); !slices.Equal(got, words(c.want)) {
			t.Errorf("%s: got %q", name, got)
		}
	}
	if got := StillToReplace(Stack{Progress: Progress{Phase: Started}}, words(both), planOf(again)); !slices.Equal(got, words(both)) {
		t.Errorf("with no reviewed plan: got %q", got)
	}
}
