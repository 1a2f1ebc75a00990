package pipeline

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"go.yaml.in/yaml/v3"
)

// additions are what a team adds to jobs, in the system's own terms.
type additions struct {
	steps []*yaml.Node
	env   mapping
	// job holds keys of the job itself, such as its runner.
	job mapping
	// connection is an Azure service connection, and group says whether the role's variable group exists.
	connection string
	group      bool
}

var additionNames = []string{"steps", "env", "job"}

// additionsFor returns those for every job, and those for the job's role.
func (s settings) additionsFor(j job) (common, own additions) {
	if j.writes() {
		return s.everyJob, s.team[j.stage].apply
	}
	return s.everyJob, s.team[j.stage].plan
}

// additions evaluates a block for a stage, whose id it may use.
func (r *reader) additions(attrs hcl.Attributes, s *stage, system System) additions {
	var scope *hcl.EvalContext
	if s != nil {
		scope = &hcl.EvalContext{Variables: map[string]cty.Value{"environment": cty.StringVal(s.id)}}
	}
	var a additions
	if steps := r.yaml(attrs["steps"], scope, yaml.SequenceNode, "a list"); steps != nil {
		a.steps = steps.Content
	}
	stepKind, stepForm := yaml.MappingNode, `an object with the keys of a step, like { name = "Log in", ... }`
	if system.Name == "gitlab" {
		stepKind, stepForm = yaml.ScalarNode, "a string of shell commands"
	}
	if slices.ContainsFunc(a.steps, func(n *yaml.Node) bool { return n.Kind != stepKind || (n.Kind == yaml.ScalarNode && n.Tag != "!!str") }) {
		r.fail(attrs["steps"].Expr.Range(), "Invalid steps", fmt.Sprintf("On %s, each step is %s.", system.Title, stepForm))
	}
	a.env = pairsOf(r.yaml(attrs["env"], scope, yaml.MappingNode, "an object"))
	for i, p := range a.env {
		if p.value.Kind != yaml.ScalarNode {
			r.fail(attrs["env"].Expr.Range(), "Invalid env", fmt.Sprintf("The value of %s must be a string.", p.key))
		}
		a.env[i].value = text(p.value.Value)
	}
	if connection := r.yaml(attrs["service_connection"], scope, yaml.ScalarNode, "a string"); connection != nil {
		a.connection = connection.Value
	}
	a.group = a.connection == ""
	read(r, attrs["variable_group"], &a.group, nil, "")
	a.job = pairsOf(r.yaml(attrs["job"], scope, yaml.MappingNode, "an object"))
	for _, p := range a.job {
		if slices.Contains(system.reserved, p.key) {
			r.fail(attrs["job"].Expr.Range(), "Invalid job", fmt.Sprintf("terrace sets %s itself. Add steps with steps, and variables with env.", p.key))
		}
		if p.key == "permissions" && p.value.Kind != yaml.MappingNode {
			r.fail(attrs["job"].Expr.Range(), "Invalid job", `permissions must be an object, like { id-token = "write" }. It adds to what the job needs.`)
		}
	}
	return a
}

func (r *reader) yaml(attribute *hcl.Attribute, scope *hcl.EvalContext, want yaml.Kind, form string) *yaml.Node {
	if attribute == nil {
		return nil
	}
	v, diags := attribute.Expr.Value(scope)
	if r.note(diags); diags.HasErrors() || v.IsNull() {
		return nil
	}
	n := toYAML(v)
	if n.Kind != want {
		r.fail(attribute.Expr.Range(), "Invalid "+attribute.Name, "It must be "+form+".")
		return nil
	}
	return n
}

// leadingKeys come first in a mapping: Azure Pipelines tells what a step is by its first key.
var leadingKeys = []string{"task", "bash", "script", "pwsh", "powershell", "checkout", "download", "downloadBuild", "getPackage", "publish", "template", "reviewApp", "group", "name", "uses"}

// toYAML returns nil for null, which is left out of lists and objects.
func toYAML(v cty.Value) *yaml.Node {
	switch t := v.Type(); {
	case v.IsNull():
		return nil
	case t == cty.String:
		return text(v.AsString())
	case t == cty.Bool:
		return boolean(v.True())
	case t == cty.Number:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: v.AsBigFloat().Text('f', -1)}
	case t.IsObjectType() || t.IsMapType():
		var m mapping
		for key, member := range v.AsValueMap() {
			m = append(m, pair{key, toYAML(member)})
		}
		place := func(p pair) uint { return uint(slices.Index(leadingKeys, p.key)) } // -1 comes last
		slices.SortFunc(m, func(a, b pair) int { return cmp.Or(cmp.Compare(place(a), place(b)), strings.Compare(a.key, b.key)) })
		return m.node()
	}
	return list(slices.DeleteFunc(each(v.AsValueSlice(), toYAML), func(n *yaml.Node) bool { return n == nil })...)
}
