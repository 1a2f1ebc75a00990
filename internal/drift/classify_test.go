package drift

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"pgregory.net/rapid"

	"github.com/terrace-iac/terrace/internal/funcs"
	"github.com/terrace-iac/terrace/internal/module"
	"github.com/terrace-iac/terrace/internal/plan"
	"github.com/terrace-iac/terrace/internal/state"
	_ "github.com/terrace-iac/terrace/internal/testkit" // it seeds rapid
	"github.com/terrace-iac/terrace/internal/value"
)

const lineage = "3f6c1b9e-52d7-4a08-9c41-e07b5a8d2f63"

// val reads HCL, in which U is unknown.
func val(written string) cty.Value {
	expr, diags := hclsyntax.ParseExpression([]byte(written), "", hcl.InitialPos)
	if diags.HasErrors() {
		panic(diags)
	}
	v, diags := expr.Value(&hcl.EvalContext{Variables: map[string]cty.Value{"U": cty.DynamicVal}, Functions: funcs.Pure()})
	if diags.HasErrors() {
		panic(diags)
	}
	return v
}

// A story is what happens to the resource x_y.r: as the state has it, as it is, and as it is planned.
type story struct {
	name, state, actual, planned string
	replace                      bool
	code                         string
	// others are resources of the state, as TYPE=ATTRIBUTES.
	others []string
	want   []string
}

func (s story) stack() Stack {
	const address = "x_y.r"
	m := must((&module.Parser{}).LoadFiles(".", map[string][]byte{"main.tf": []byte("resource \"x_y\" \"r\" {\n" + s.code + "\n}")}, true))
	stack := Stack{Plan: &plan.Plan{}, State: &state.State{Lineage: lineage}, Code: map[string]*module.Resource{address: m.Resources(nil)(address)}}
	if s.state != "" {
		stack.Plan.Drift = []plan.Change{{Address: address, Action: plan.Update, Before: val(s.state), After: val(s.actual)}}
	}
	if s.planned != "" {
		action := map[bool]plan.Action{false: plan.Update, true: plan.Replace}[s.replace]
		stack.Plan.Changes = []plan.Change{{Address: address, Action: action, Before: val(s.actual), After: val(s.planned)}}
	}
	for i, other := range s.others {
		kind, attributes, _ := strings.Cut(other, "=")
		stack.State.Resources = append(stack.State.Resources,
			state.Resource{Address: fmt.Sprint(kind, ".r", i), Type: kind, Managed: true, Attributes: value.JSON(val(attributes))})
	}
	return stack
}

func group(rules ...string) string { return `{id="sg-1", ingress=[` + strings.Join(rules, ",") + `]}` }

const (
	https     = `{from_port=443, to_port=443, protocol="tcp", cidr_blocks=["10.0.0.0/8"], self=false}`
	httpsRule = `x_ingress_rule={security_group_id="sg-1", from_port=443, to_port=443, ip_protocol="6", cidr_ipv4="10.0.0.0/8"}`
	httpsText = `{"cidr_blocks":["10.0.0.0/8"],"from_port":443,"protocol":"tcp","to_port":443}`
)

var stories = []story{
	{name: "null against empty", state: `{a=null, b=null, c=null, d=null, e=[]}`, actual: `{a={}, b=[], c="", d=false, e=[{f=false}]}`},
	{name: "layout of JSON", state: `{a="{\"b\": 1, \"c\": 2}"}`, actual: `{a="{\"c\":2,\"b\":1}"}`},
	{name: "order alone", state: `{a=[1,2]}`, actual: `{a=[2,1]}`},
	{name: "order that the code restores", state: `{a=[1,2]}`, actual: `{a=[2,1]}`, planned: `{a=[1,2]}`, want: []string{`would-revert a: [1,2] -> [2,1]`}},
	{name: "a tag with no value", state: `{tags=null}`, actual: `{tags={a=""}}`, planned: `{tags={}}`, want: []string{`would-revert tags.a: null -> ""`}},
	{name: "a switch turned off", state: `{on=true}`, actual: `{on=false}`, planned: `{on=true}`, want: []string{`would-revert on: true -> false`}},
	{name: "an item taken away", state: `{a=["x"]}`, actual: `{a=[]}`, planned: `{a=["x"]}`, want: []string{`would-revert a[]: "x" -> null`}},
	{name: "hand and code at once", state: `{n=1}`, actual: `{n=2}`, planned: `{n=3}`, want: []string{`would-revert n: 1 -> 2`, `unapplied n: 2 -> 3`}},
	{name: "a replacement undoes what no plan shows", state: `{a=1, b=1}`, actual: `{a=2, b=1}`, planned: `{a=U, b=2}`, replace: true,
		want: []string{`would-revert a: 1 -> 2`, `unapplied b: 1 -> 2`}},
	{name: "an unknown input", actual: `{a=1}`, planned: `{a=U}`, want: []string{`unapplied a: 1 -> (known after apply)`}},

	{name: "the code has caught up", state: `{n=1}`, actual: `{n=2}`, code: `n = 2`},
	{name: "the code says null", state: `{n=1}`, actual: `{n=2}`, code: `n = null`, want: []string{`silent n: 1 -> 2`}},
	{name: "the block leaves it open", state: `{b=[{m=1,n=1}]}`, actual: `{b=[{m=2,n=2}]}`, code: `b { m = 2 }`, want: []string{`silent b[0].n: 1 -> 2`}},
	{name: "a dynamic block with nothing in it", state: group(), actual: group(https), code: "dynamic \"ingress\" {\nfor_each = []\ncontent {}\n}",
		want: []string{`silent ingress[]: null -> ` + httpsText}},

	{name: "all is ignored", state: `{n=1}`, actual: `{n=2}`, code: `lifecycle { ignore_changes = all }`, want: []string{`ignored n: 1 -> 2`}},
	{name: "one key is ignored", state: `{t={}}`, actual: `{t={a=1,b=1}}`, planned: `{t={a=1}}`, code: `lifecycle { ignore_changes = [t.a] }`,
		want: []string{`would-revert t.b: null -> 1`, `ignored t.a: null -> 1`}},
	{name: "a part of one item is ignored", state: `{d=[{n=1},{n=5}]}`, actual: `{d=[{n=2},{n=5}]}`, code: `lifecycle { ignore_changes = [d[0].n] }`,
		want: []string{`ignored d[]: {"n":1} -> null`, `ignored d[]: null -> {"n":2}`}},
	{name: "a version that someone chose", state: `{version="1.30", n=1}`, actual: `{version="1.31", n=2}`, want: []string{`silent n: 1 -> 2`, `silent version: "1.30" -> "1.31"`}},

	{name: "a clock", state: `{latest_restorable_time="2026-01-01T00:00:00Z"}`, actual: `{latest_restorable_time="2026-01-02T00:00:00Z"}`},
	{name: "a time that someone chose", state: `{expires="2026-01-01T00:00:00Z"}`, actual: `{expires="2027-01-01T00:00:00Z"}`,
		want: []string{`silent expires: "2026-01-01T00:00:00Z" -> "2027-01-01T00:00:00Z"`}},

	{name: "an echo", state: group(), actual: group(https), others: []string{httpsRule}},
	{name: "an echo in a replacement", state: group(), actual: group(https), planned: `{id=U, ingress=U, n=1}`, replace: true, others: []string{httpsRule},
		want: []string{`unapplied n: null -> 1`}},
	{name: "the code dropped the rule", state: group(https), actual: group()},
	{name: "another group's rule", state: group(), actual: group(https), others: []string{strings.Replace(httpsRule, "sg-1", "sg-2", 1)},
		want: []string{`silent ingress[]: null -> ` + httpsText}},
	{name: "a rule that names the group as its peer", state: group(), actual: group(https), others: []string{strings.Replace(httpsRule, "security", "source_security", 1)},
		want: []string{`silent ingress[]: null -> ` + httpsText}},
	{name: "a wider range of ports", state: group(), actual: group(https, strings.Replace(https, "443", "0", 1)), others: []string{httpsRule},
		want: []string{`silent ingress[]: null -> ` + strings.Replace(httpsText, "443", "0", 1)}},
	{name: "an address added to a recorded rule", state: group(https), actual: group(strings.Replace(https, `"10.`, `"0.0.0.0/0","10.`, 1)), others: []string{httpsRule},
		want: []string{`silent ingress[]: null -> ` + strings.Replace(httpsText, "10.0.0.0/8", "0.0.0.0/0", 1)}},
	{name: "the group lets itself in", state: group(), actual: group(strings.Replace(https, "false", "true", 1)), others: []string{httpsRule},
		want: []string{`silent ingress[]: null -> {"from_port":443,"protocol":"tcp","self":true,"to_port":443}`}},
	{name: "inline rules fight a separate one", state: group(), actual: group(https), planned: group(), others: []string{httpsRule},
		want: []string{`would-revert ingress[]: null -> ` + httpsText}},
	{name: "subnets of an Azure network", state: `{name="net", subnet=[]}`, actual: `{name="net", subnet=[{id="/S/a", n=1}, {id="/S/b"}]}`,
		others: []string{`x_subnet={id="/s/a", virtual_network_name="net"}`}, want: []string{`silent subnet[]: null -> {"id":"/S/b"}`}},

	{name: "the keys of a secret", state: `{m=sensitive({hunter=1})}`, actual: `{m=sensitive({gatherer=1})}`, want: []string{`silent m: (sensitive value) -> (sensitive value)`}},
	{name: "a copy of a secret, and its successor", state: `{a=sensitive("hunter2"), b="u:hunter2@h"}`, actual: `{a=sensitive("hunter2"), b="u:hunter3@h"}`,
		want: []string{`silent b: (sensitive value) -> (sensitive value)`}},
	{name: "a secret in an item", state: `{l=[{p=sensitive("hunter2")}, {q=1}]}`, actual: `{l=[{p="hunter3"}, {q=1}]}`,
		want: []string{`silent l[]: (sensitive value) -> null`, `silent l[]: null -> (sensitive value)`}},
}

func TestStories(t *testing.T) {
	for _, s := range stories {
		t.Run(s.name, func(t *testing.T) {
			findings := Classify(s.stack())
			got := lines(findings)
			for i := range got {
				got[i] = strings.Replace(got[i], " x_y.r", "", 1)
			}
			wantLines(t, got, s.want...)
			if all := fmt.Sprint(findings); strings.Contains(all, "hunter") || strings.Contains(all, "gatherer") {
				t.Errorf("a secret is in %s", all)
			}
		})
	}
}

func TestEchoOfADownstreamStack(t *testing.T) {
	s := story{state: group(), actual: group(https), others: []string{httpsRule}}.stack()
	s.Downstream, s.State = []*state.State{s.State}, &state.State{}
	wantLines(t, lines(Classify(s)))
}

func TestOutputs(t *testing.T) {
	p := &plan.Plan{
		PriorOutputs: value.Members(val(`{a=1, s=sensitive("x"), gone=1}`)), Outputs: value.Members(val(`{a=2, s=sensitive("y"), off=false}`)),
		ChangedOutputs: []string{"a", "gone", "off", "s"},
	}
	wantLines(t, lines(Classify(Stack{Plan: p})), "unapplied output.a value: 1 -> 2", "unapplied output.gone value: 1 -> null",
		"unapplied output.off value: null -> false", "unapplied output.s value: (sensitive value) -> (sensitive value)")
}

func TestDigestsCannotBeGuessed(t *testing.T) {
	of := func(lineage, pin string) string {
		s := story{state: `{pin=sensitive("0000")}`, actual: `{pin=sensitive("` + pin + `")}`}.stack()
		s.State.Lineage = lineage
		return Classify(s)[0].Attributes[0].Digest
	}
	// Baselines hold this digest, so it must never change.
	if got := of(lineage, "1234"); got != "b4113fdf652810c3" {
		t.Errorf("the digest is %s", got)
	}
	if of(lineage, "1234") == of(lineage, "1235") || of(lineage, "1234") == of(strings.ToUpper(lineage), "1234") {
		t.Error("the digest does not follow both the value and the lineage")
	}
	if of("unknown", "1234") != of("unknown", "1235") {
		t.Error("a key that anyone can guess was used")
	}
}

func anyValueOf(depth int) *rapid.Generator[cty.Value] {
	return rapid.Custom(func(t *rapid.T) cty.Value {
		switch kind := rapid.IntRange(0, min(depth, 1)*2).Draw(t, "kind"); kind {
		case 1:
			return cty.TupleVal(rapid.SliceOfN(anyValueOf(depth-1), 0, 3).Draw(t, "items"))
		case 2:
			return cty.ObjectVal(rapid.MapOfN(rapid.SampledFrom([]string{"a", "b", "c d"}), anyValueOf(depth-1), 0, 3).Draw(t, "members"))
		}
		return val(rapid.SampledFrom([]string{`null`, `""`, `0`, `1`, `true`, `"x"`, `"y"`, `sensitive("hunter2")`}).Draw(t, "leaf"))
	})
}

// A plan that goes back to the state has nothing but reverts, and has one for any real change.
func TestAReturnToTheStateIsARevert(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		state := cty.ObjectVal(map[string]cty.Value{"v": anyValueOf(3).Draw(t, "state")})
		actual := cty.ObjectVal(map[string]cty.Value{"v": anyValueOf(3).Draw(t, "actual")})
		if canonical(state) == canonical(actual) {
			return
		}
		findings := Classify(Stack{Plan: &plan.Plan{
			Drift:   []plan.Change{{Address: "x.r", Action: plan.Update, Before: state, After: actual}},
			Changes: []plan.Change{{Address: "x.r", Action: plan.Update, Before: actual, After: state}},
		}})
		if len(findings) != 1 || findings[0].Class != WouldRevert || strings.Contains(fmt.Sprint(findings), "hunter2") {
			t.Fatalf("from %s to %s:\n%s", value.JSON(state), value.JSON(actual), strings.Join(lines(findings), "\n"))
		}
	})
}
