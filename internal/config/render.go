package config

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/value"
)

// Value returns the merged configuration as one object, in the form of read_terragrunt_config.
func (c *Config) Value() cty.Value { return cty.ObjectVal(c.document.members(c.locals)) }

// Known reports whether all of the stack's settings and inputs are known.
func (c *Config) Known() bool { return cty.ObjectVal(c.document.members(null)).IsWhollyKnown() }

// Same reports whether two evaluations of a stack are wholly known, and equal.
func (c *Config) Same(other *Config) bool {
	a, known := c.SettingsJSON()
	b, _ := other.SettingsJSON()
	return known && a == b && bytes.Equal(value.Display(c.Settings()), value.Display(other.Settings())) // with the same secrets
}

// Settings returns them all as one value. It leaves out the locals, which may hold what nothing uses.
func (c *Config) Settings() cty.Value { return cty.ObjectVal(c.document.members(null)) }

// SettingsJSON returns the Settings with their secrets in clear, if all are known.
func (c *Config) SettingsJSON() (text string, known bool) {
	settings := value.Plain(c.Settings())
	if !settings.IsWhollyKnown() {
		return "", false
	}
	return string(value.JSON(settings)), true
}

// members renders a whole file.
func (b *block) members(locals cty.Value) map[string]cty.Value {
	members := map[string]cty.Value{"locals": locals}
	for _, name := range sections {
		if v := b.member(name); v != cty.NilVal {
			members[name] = v
		}
	}
	return members
}

// member renders an attribute or a kind of block. It is NilVal for one that is left out.
func (b *block) member(name string) cty.Value {
	if a, ok := b.attrs[name]; ok {
		return a.value
	}
	s := b.schema.blocks[name]
	switch {
	case s == nil:
		return b.schema.attrs[name].absent
	case b.schema == errorsSchema:
		var list []cty.Value
		for _, c := range b.all(name) {
			list = append(list, c.render())
		}
		if list == nil {
			return null
		}
		return cty.TupleVal(list)
	case s.labelled:
		byName := map[string]cty.Value{}
		for _, c := range b.all(name) {
			byName[c.name] = c.render()
		}
		return cty.ObjectVal(byName)
	case b.child(name).present():
		return b.child(name).render()
	case name == "dependencies":
		return null
	}
	return cty.NilVal
}

func (b *block) render() cty.Value {
	members := map[string]cty.Value{}
	if b.expanded {
		for _, instance := range b.instances {
			members[instance.key] = instance.render()
		}
		return cty.ObjectVal(members)
	}
	for _, name := range b.schema.names() {
		if v := b.member(name); v != cty.NilVal {
			members[name] = v
		}
	}
	if b.kind == "dependency" { // Terragrunt's name for it here
		members["skip"] = b.member("skip_outputs")
		delete(members, "skip_outputs")
	}
	if b.schema.labelled && !b.schema.nameless {
		members["name"] = cty.StringVal(b.name)
	}
	return cty.ObjectVal(members)
}

// HCL returns the merged configuration as one stack file. Secrets and unknowns are shown as words.
func (c *Config) HCL() []byte {
	file := hclwrite.NewEmptyFile()
	if locals := value.Members(c.locals); len(locals) > 0 {
		writeAttrs(file.Body().AppendNewBlock("locals", nil).Body(), locals)
	}
	c.document.write(file.Body())
	return hclwrite.Format(file.Bytes())
}

func (b *block) write(body *hclwrite.Body) {
	for _, c := range b.children {
		var labels []string
		if c.schema.labelled {
			labels = []string{c.name}
		}
		for _, instance := range c.each() {
			if c.expanded {
				labels = []string{fmt.Sprintf("%s[%s]", c.name, instance.key)}
			}
			instance.write(body.AppendNewBlock(c.kind, labels).Body())
		}
	}
	values := map[string]cty.Value{}
	for name, a := range b.attrs {
		values[name] = a.value
	}
	writeAttrs(body, values)
}

func writeAttrs(body *hclwrite.Body, values map[string]cty.Value) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		shown, _ := value.FromJSON(value.Display(values[name])) // Display writes valid JSON
		body.SetAttributeRaw(name, value.Literal(shown))
	}
}

// Attributes returns values as the lines of an HCL file, with secrets masked.
func Attributes(values map[string]cty.Value) []byte {
	file := hclwrite.NewEmptyFile()
	writeAttrs(file.Body(), values)
	return hclwrite.Format(file.Bytes())
}
