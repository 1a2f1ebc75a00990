package drift

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/kballard/go-shellquote"
	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/value"
)

// Remedies returns the ways out of a finding. dir leads to its stack from where commands are typed.
func (f Finding) Remedies(dir string) (remedies []api.Remedy) {
	command := func(words ...string) string {
		if dir != "." {
			words = append(words, "--working-dir="+dir)
		}
		return "terrace " + shellquote.Join(words...)
	}
	add := func(title, text string) {
		if text != "" {
			remedies = append(remedies, api.Remedy{Title: title, Text: text})
		}
	}
	switch {
	case f.Address == wholeStack:
		add("Apply it after its upstreams", command("apply"))
	case f.Class == Unapplied:
		add("Apply the code", command("apply"))
	case f.Class == WouldRevert:
		add("Revert it", command("apply", "-target="+f.Address))
		add("Keep it, with this in the code", f.code())
	case f.Class == Silent:
		add("Manage it, with this in the code", f.code())
		if f.isAboutRules() {
			add("Leave it unmanaged, and accept all of this stack's findings", command("drift", "--accept", "--no-inventory"))
		} else {
			add("Leave it unmanaged, and record all outside changes in the state", command("apply", "-refresh-only"))
		}
	}
	if f.Class != WouldRevert && f.Class != Silent {
		return remedies
	}
	if _, keyed := namesIn(f.Address); keyed { // a removed block takes all instances or none
		add("Stop managing it: take it out of the code, and run", command("state", "rm", f.Address))
	} else {
		add("Stop managing it, with this in place of its block", fmt.Sprintf("removed {\n  from = %s\n  lifecycle {\n    destroy = false\n  }\n}", f.Address))
	}
	return remedies
}

func (f Finding) code() string {
	var parts []string
	for _, a := range f.Attributes {
		if a.code != "" && !slices.Contains(parts, a.code) {
			parts = append(parts, a.code)
		}
	}
	return strings.Join(parts, "\n")
}

// namesIn returns the names in an address, and whether it has the key of an instance.
func namesIn(address string) (names []string, keyed bool) {
	path, diags := hclsyntax.ParseTraversalAbs([]byte(address), "", hcl.InitialPos)
	for _, step := range path {
		switch step := step.(type) {
		case hcl.TraverseRoot:
			names = append(names, step.Name)
		case hcl.TraverseAttr:
			names = append(names, step.Name)
		default:
			keyed = true
		}
	}
	return names, keyed || diags.HasErrors()
}

func typeOf(address string) string {
	if names, _ := namesIn(address); len(names) >= 2 {
		return names[len(names)-2]
	}
	return ""
}

// codeFor does not offer an echoing attribute to the code, where it would fight the resources that it echoes.
func (c *classifier) codeFor(r resource, d difference, class Class) string {
	name := d.steps[0]
	if class != Silent || r.holdsSecret(name) {
		return r.asCode(name)
	}
	if strings.HasSuffix(name, "_count") && len(d.steps) == 1 && !r.code.HasArgument(name) { // it counts other resources
		return ""
	}
	if slices.Contains(echoing, name) && d.kind == gained && slices.ContainsFunc(c.partsOf(r.Change), func(o *object) bool { return o.faces(name) }) {
		return fmt.Sprintf("# %s is made of separate resources. Add one for this, and import it:\n# %s", name, value.Display(pruned(d.after)))
	}
	return r.asCode(name)
}

// asCode returns the present value of one of a resource's attributes as configuration.
func (r resource) asCode(name string) string {
	if origin := copies[name]; origin != "" {
		name = origin
	}
	actual := member(r.After, name)
	switch {
	case !hclsyntax.ValidIdentifier(name):
		return ""
	case r.holdsSecret(name):
		return fmt.Sprintf("# %s holds a secret: change it where the code takes it from", name)
	case isZero(actual) && isBlocks(member(r.Before, name)) && !r.code.HasArgument(name):
		return fmt.Sprintf("# no %s block", name)
	}
	file := hclwrite.NewEmptyFile()
	if r.code.HasArgument(name) {
		file.Body().SetAttributeRaw(name, value.Literal(actual))
	} else {
		write(file.Body(), name, actual)
	}
	return strings.TrimSpace(string(hclwrite.Format(file.Bytes())))
}

func (r resource) holdsSecret(name string) bool {
	return member(r.Before, name).ContainsMarked() || member(r.After, name).ContainsMarked() || member(r.planned, name).ContainsMarked()
}

// isBlocks goes by the shape, since only the provider's schema could tell for sure.
func isBlocks(v cty.Value) bool {
	items := value.Items(v)
	return len(items) > 0 && !slices.ContainsFunc(items, func(item cty.Value) bool { return !value.IsMapping(item) })
}

func write(body *hclwrite.Body, name string, v cty.Value) {
	if !isBlocks(v) {
		body.SetAttributeRaw(name, value.Literal(v))
		return
	}
	for _, item := range value.Items(v) {
		inner, members := body.AppendNewBlock(name, nil).Body(), value.Members(pruned(item))
		for _, key := range keysOf(members, nil) {
			if hclsyntax.ValidIdentifier(key) {
				write(inner, key, members[key])
			}
		}
	}
}
