package journal

import (
	"slices"
	"strings"
	"testing"
)

func TestWhatIsLeftToResume(t *testing.T) {
	// Stacks are given as path=status.
	run := func(id, command, stacks string) *Run {
		r := &Run{ID: id, Dir: ".", Many: true, Command: strings.Fields(command)}
		for stack := range strings.FieldsSeq(stacks) {
			path, status, _ := strings.Cut(stack, "=")
			r.Stacks = append(r.Stacks, Stack{Path: path, Status: status})
		}
		return r
	}
	begun := func(id, command string, narrowed bool) *Run { return new(Beginning(*run(id, command, ""), narrowed)) }
	failed := run("1", "apply", "a=succeeded b=failed c=blocked")
	single, elsewhere := run("2", "apply", "b=succeeded"), run("3", "apply", "b=succeeded")
	single.Many, elsewhere.Dir = false, "envs"
	const all = "over: a b c"
	for name, c := range map[string]struct {
		runs     []*Run
		command  string
		narrowed bool
		want     string
	}{
		"failed":              {[]*Run{failed}, "apply -auto-approve -parallelism=2", false, "left: b c"},
		"finished":            {[]*Run{failed, run("2", "apply", "a=succeeded b=unchanged c=skipped")}, "apply", false, "left: "},
		"cut short":           {[]*Run{run("1", "apply", "a=unfinished b=cancelled c=stopped")}, "apply", false, "left: a b c"},
		"never more":          {[]*Run{run("1", "destroy", "b=failed z=failed")}, "destroy", false, "left: b"},
		"other kinds of runs": {[]*Run{failed, single, elsewhere, run("4", "refresh", "b=succeeded")}, "apply", false, "left: b c"},
		"other stacks":        {[]*Run{failed, begun("2", "destroy", true), run("2", "destroy", "z=failed")}, "apply", false, "left: b c"},
		"begun, and went on":  {[]*Run{begun("1", "apply", true), failed}, "apply", false, "left: b c"},
		"two ways to destroy": {[]*Run{run("1", "apply -destroy", "a=failed")}, "destroy", false, "left: a"},
		"destroy after apply": {[]*Run{failed}, "destroy", false, "cannot continue"},
		"apply after destroy": {[]*Run{run("1", "destroy", "a=failed")}, "apply", false, "cannot continue"},
		"a target left out":   {[]*Run{run("1", "apply -target=x.a", "a=failed")}, "apply", false, "cannot continue"},
		"no run":              {nil, "apply", false, all},
		"no destroy":          {nil, "destroy", false, "no destroy to resume"},
		"no destroy, chosen":  {nil, "destroy", true, all},
		"only begun":          {[]*Run{failed, begun("2", "apply", false)}, "apply", false, all},
		"a destroy begun":     {[]*Run{begun("1", "destroy", false)}, "destroy", false, all},
		"another begun":       {[]*Run{begun("1", "apply", false)}, "destroy", false, "cannot continue"},
		"begun on some":       {[]*Run{failed, begun("2", "apply", true)}, "apply", false, "had a selection"},
		"chosen again":        {[]*Run{failed, begun("2", "apply", true)}, "apply", true, all},
	} {
		r := Resumption{Dir: ".", Chosen: []string{"a", "b", "c"}, Command: strings.Fields(c.command), Narrowed: c.narrowed}
		left, startOver, err := r.Left(c.runs)
		got := map[bool]string{false: "left: ", true: "over: "}[startOver] + strings.Join(left, " ")
		if (err == nil && got != c.want) || (err != nil && !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%s: got %q, %v, want %q", name, got, err, c.want)
		}
	}
}

func TestWithoutValues(t *testing.T) {
	for line, want := range map[string]string{
		"apply -var a=hunter2 --var=b=hunter2=x -auto-approve":        "apply -var=a=... -var=b=... -auto-approve",
		"init -backend-config token=hunter2 -backend-config=file.hcl": "init -backend-config=token=... -backend-config=file.hcl",
		`apply -var-file a=b.tfvars -target=x.a["k=v"]`:               `apply -var-file a=b.tfvars -target=x.a["k=v"]`,
	} {
		if got := WithoutValues(strings.Fields(line)); !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestADestroyResumesInEitherSpelling(t *testing.T) {
	for resumed, want := range map[string]bool{"destroy -target=x.a": true, "apply -target=x.a -destroy": true, "apply -target=x.a": false, "destroy": false} {
		if got := samePlan(strings.Fields("apply -destroy -target=x.a"), strings.Fields(resumed)); got != want {
			t.Errorf("%s: got %t", resumed, got)
		}
	}
}
