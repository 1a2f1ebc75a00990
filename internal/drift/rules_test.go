package drift

import (
	"strings"
	"testing"

	"github.com/terrace-iac/terrace/internal/module"
	"github.com/terrace-iac/terrace/internal/plan"
	"github.com/terrace-iac/terrace/internal/review"
	"github.com/terrace-iac/terrace/internal/state"
	"github.com/terrace-iac/terrace/internal/value"
)

const groupAddress = "aws_security_group.r"

// groupStack has a group whose state records these attributes.
func groupStack(recorded, code string, others ...string) Stack {
	s := story{others: others}.stack()
	m := must((&module.Parser{}).LoadFiles(".", map[string][]byte{"main.tf": []byte("resource \"aws_security_group\" \"r\" {\n" + code + "\n}")}, true))
	s.Code = map[string]*module.Resource{groupAddress: m.Resources(nil)(groupAddress)}
	s.State.Resources = append(s.State.Resources, state.Resource{Address: groupAddress, Type: "aws_security_group", Managed: true, Attributes: value.JSON(val(recorded))})
	return s
}

func TestARuleStaysAFindingOnceItIsRecorded(t *testing.T) {
	before := groupStack(group(), "")
	before.Plan.Drift = []plan.Change{{Address: groupAddress, Action: plan.Update, Before: val(group()), After: val(group(https))}}
	was, is := Classify(before), Classify(groupStack(group(https), ""))
	if len(was) != 1 || len(is) != 1 || is[0].Class != Silent || was[0].Entries("s")[0] != is[0].Entries("s")[0] {
		t.Fatalf("before the apply: %+v\nafter it: %+v", was, is)
	}
	for name, c := range map[string]struct {
		stack Stack
		want  Class
	}{
		"a resource makes it":       {groupStack(group(https), "", httpsRule), ""},
		"the code has it":           {groupStack(group(https), "ingress {}"), ""},
		"the code may have it":      {groupStack(group(https), "dynamic \"ingress\" {\nfor_each = x.y.z\ncontent {}\n}"), ""},
		"the code has an empty set": {groupStack(group(https), "dynamic \"ingress\" {\nfor_each = []\ncontent {}\n}"), Silent},
		"it is ignored":             {groupStack(group(https), "lifecycle { ignore_changes = [ingress] }"), Ignored},
	} {
		if got := Classify(c.stack); (len(got) == 0) != (c.want == "") || (len(got) > 0 && got[0].Class != c.want) {
			t.Errorf("%s: got %+v, want %q", name, got, c.want)
		}
	}
}

func TestTheReviewListsWhatAnApplyTakesIn(t *testing.T) {
	for name, c := range map[string]struct {
		story story
		want  string
	}{
		"a silent rule": {story{state: group(), actual: group(https)}, "will record these outside changes|x_y.r: ingress"},
		"an echo":       {story{state: group(), actual: group(https), others: []string{httpsRule}}, ""},
	} {
		s := c.story.stack()
		s.Plan.Changes = []plan.Change{{Address: "x_y.new", Action: plan.Create, Before: null, After: val(`{}`)}}
		got := strings.Join(must(Warnings{}.Inspect(t.Context(), review.Subject{State: s.State}, s.Plan, nil)), "")
		for part := range strings.SplitSeq(c.want, "|") {
			if !strings.Contains(got, part) || (got == "") != (c.want == "") {
				t.Errorf("%s: got %q", name, got)
			}
		}
	}
}
