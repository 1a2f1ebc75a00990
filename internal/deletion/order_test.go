package deletion

import (
	"fmt"
	"strings"
	"testing"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/plan"
	"github.com/terrace-iac/terrace/internal/state"
	"github.com/terrace-iac/terrace/internal/value"
)

// chain reads stacks, each below those before it, and a line for each object:
//
//	NAME ACTION FLAG...
//
// An object's stack is the first letter of its name, and its id is an output. ACTION is keep, update, delete,
// replace, swap (to create first), create or deposed. A FLAG is an object that it uses; cbd; named, for a
// successor that takes its name; hidden, for no output; or outside, unplanned or unread, for its stack.
func chain(text string) (stacks []*Stack) {
	var unplanned, unread []*Stack
	for line := range strings.SplitSeq(text, ";") {
		words := strings.Fields(line)
		name, action := words[0], words[1]
		if len(stacks) == 0 || stacks[len(stacks)-1].Name != name[:1] {
			s := &Stack{Name: name[:1], State: &state.State{}, Plan: &plan.Plan{PriorOutputs: map[string]cty.Value{}, Outputs: map[string]cty.Value{}}}
			for _, above := range stacks {
				above.Below = append(above.Below, s)
			}
			stacks = append(stacks, s)
		}
		s, id := stacks[len(stacks)-1], cty.StringVal("id-of-"+name)
		r, after := state.Resource{Address: "t." + name, Type: "t", Managed: true}, map[string]cty.Value{"id": cty.DynamicVal}
		before := map[string]cty.Value{"id": id}
		s.Plan.PriorOutputs[name] = id
		for _, flag := range words[2:] {
			switch flag {
			case "cbd":
				r.CreateBeforeDestroy = true
			case "named":
				before["name"], after["name"] = cty.StringVal("taken"), cty.StringVal("taken")
			case "hidden":
				delete(s.Plan.PriorOutputs, name)
			case "outside":
				s.Outside, unplanned = true, append(unplanned, s)
			case "unplanned":
				unplanned = append(unplanned, s)
			case "unread":
				unread = append(unread, s)
			default:
				if before[flag] = cty.StringVal("arn:id-of-" + flag + "/x"); flag[:1] == s.Name {
					r.Dependencies = append(r.Dependencies, "t."+flag)
				}
			}
		}
		c := plan.Change{Address: r.Address, Action: plan.Action(action), Before: cty.ObjectVal(before), After: cty.ObjectVal(after)}
		switch r.Attributes = value.JSON(c.Before); action {
		case "swap":
			c.Action, c.CreatesFirst = plan.Replace, true
		case "deposed":
			c.Action, c.Deposed, r.Deposed = plan.Delete, "k", "k"
		}
		if action != "create" {
			s.State.Resources = append(s.State.Resources, r)
		}
		if action != "keep" {
			s.Plan.Changes = append(s.Plan.Changes, c)
		}
	}
	for _, s := range unplanned {
		s.Plan = nil
	}
	for _, s := range unread {
		s.State = nil
	}
	return stacks
}

func TestTheOrderOfDeletions(t *testing.T) {
	for _, c := range []struct {
		name, chain, want string
		waitForOutside    bool
	}{
		{name: "no user", chain: "a1 swap; a2 keep; b1 update a2"},
		{name: "a user that would keep it", chain: "a1 swap; b1 keep a1"},
		{name: "no output has it", chain: "a1 swap hidden; b1 update a1"},
		{name: "created first", chain: "a1 swap; a2 swap; b1 update a1; c1 replace a1", want: "a1 after b c"},
		{name: "only deleted", chain: "a1 delete; b1 update a1", want: "a1 after b"},
		{name: "left by an earlier apply", chain: "a1 deposed hidden; b1 update a1", want: "a1 after b"},
		{name: "what it depends on waits too", chain: "a1 swap; a2 swap a1; a3 delete; b1 update a2", want: "a1 after b, a2 after b"},
		{name: "through a stack between", chain: "a1 swap; b1 swap a1; c1 update b1", want: "a1 after b, b1 after c"},
		{name: "destroyed first", chain: "a1 replace; b1 replace a1; b2 delete b1; b3 update b1; b4 replace; c1 replace b2", want: "b1 before a, b2 before a, c1 before a"},
		{name: "destroyed first, under an update", chain: "a1 replace; b1 update a1"},
		{name: "a user creates first", chain: "a1 replace; a2 replace a1; b1 swap a2; b2 replace a2", want: "a1 after b, a2 after b"},
		{name: "a user's user creates first", chain: "a1 replace; b1 update a1; c1 keep b1 cbd", want: "a1 after b c"},
		{name: "so does a user of what it is updated out of", chain: "a1 replace hidden; a2 update a1; b1 keep a2 cbd", want: "a1 after b"},
		{name: "a flag that its own code has dropped", chain: "a1 replace cbd; b1 update a1"},
		{name: "its successor takes its name", chain: "a1 replace named; b1 swap a1; b2 replace a1", want: "b2 before a"},
		{name: "a new one takes its name", chain: "a1 delete named; a2 create named; b1 update a1"},
		{name: "it is handed to a stack below", chain: "a1 delete named cbd; b1 update a1; b2 create named"},
		{name: "a new one may need its place", chain: "a1 delete; a2 create; b1 replace a1", want: "b1 before a"},
		{name: "it stands on what is destroyed first", chain: "a1 replace; a2 delete a1; b1 delete a2", want: "b1 before a"},
		{name: "the same, across stacks", chain: "a1 replace; b1 delete a1; c1 delete b1", want: "b1 before a, c1 before a"},
		{name: "a deferred user", chain: "a1 swap; a2 replace; b1 keep a1 a2 unplanned", want: "a1 after b"},
		{name: "an unread state", chain: "a1 swap; a2 delete hidden; b1 keep unread", want: "a1 after b"},
		{name: "a user outside", chain: "a1 swap; b1 keep a1 outside", want: "a1 despite b"},
		{name: "held for it", chain: "a1 swap; a2 replace; b1 keep a1 a2 outside", waitForOutside: true, want: "a1 after b, a2 despite b"},
	} {
		stacks := chain(c.chain)
		var got []string
		order := Order(stacks, c.waitForOutside)
		for _, s := range stacks {
			for i, steps := range [][]Step{order[s.Name].First, order[s.Name].Last, order[s.Name].Unordered} {
				for _, step := range steps {
					got = append(got, fmt.Sprint(step.Address[2:], " ", []string{"before", "after", "despite"}[i], " ", strings.Join(step.Stacks, " ")))
				}
			}
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestWhereAMarkCounts(t *testing.T) {
	for _, c := range []struct {
		document, mark string
		want           bool
	}{
		{`{"a":"sg-1234"}`, "sg-1234", true},
		{`{"a":"123/sg-1234,x"}`, "sg-1234", true},
		{`{"a":"line\nsg-1234"}`, "sg-1234", true},
		{`{"a":"{\"b\":\"sg-1234\"}"}`, "sg-1234", true},
		{`{"a":"sg-12345"}`, "sg-1234", false},
		{`{"a":"main"}`, "main", true},
		{`{"a":"the main one"}`, "main", false},
		{`{"main":1}`, "main", false},
		{`{"a":"R\u0026D-one"}`, "R&D-one", true},
	} {
		if holds([]byte(c.document), c.mark) != c.want {
			t.Errorf("%s should hold %s: %v", c.document, c.mark, c.want)
		}
	}
}

func TestAStepIsHeldAgainstItsPlan(t *testing.T) {
	s := chain("a1 swap; a2 delete; a3 update; a4 replace")[0]
	part := Holding(s.Plan, s.Plan.Changes[:2])
	if got := fmt.Sprint(part.Summary(), Targets(part, []string{"module.m"})); got != "[{t.a1 create} {t.a3 update} {t.a4 replace}] "+
		"[-replace=t.a4 -target=module.m -target=t.a1 -target=t.a3 -target=t.a4]" {
		t.Errorf("got %s", got)
	}
	if len(BeyondPart(part, part)) > 0 || len(BeyondPart(part, s.Plan)) != 2 {
		t.Errorf("the whole plan goes beyond its part by %q", BeyondPart(part, s.Plan))
	}
	other := Holding(chain("a1 swap named; a2 delete")[0].Plan, s.Plan.Changes[:2])
	if len(BeyondPart(part, other)) == 0 || len(BeyondPart(OnlyActions(part), other)) > 0 {
		t.Error("other values should count only against a review")
	}
	doomed := []*state.Object{{Resource: s.State.Resources[1]}}
	if got := fmt.Sprint(BeyondDeleting(doomed, s.Plan, s.Plan), BeyondDeleting(doomed, &plan.Plan{}, s.Plan)); got !=
		"[replace t.a1 replace t.a4] [replace t.a1 update t.a3 replace t.a4]" {
		t.Errorf("got %s", got)
	}
}
