package state

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/value"
)

// Block returns a terraform block that configures the backend with the settings of ForEngine.
// With encryption, which is remote_state.encryption, it also has OpenTofu encrypt states and plans.
func (c Backend) Block(encryption map[string]cty.Value) ([]byte, error) {
	if !hclsyntax.ValidIdentifier(c.Type) {
		return nil, fmt.Errorf("%q is not the name of a backend; give one such as s3 or local", c.Type)
	}
	if err := errors.Join(checkWritable("backend", c.Settings), checkWritable("encryption", encryption)); err != nil {
		return nil, err
	}
	file := hclwrite.NewEmptyFile()
	body := file.Body().AppendNewBlock("terraform", nil).Body()
	if c.Type == "cloud" {
		c.write(body.AppendNewBlock("cloud", nil).Body())
	} else {
		c.write(body.AppendNewBlock("backend", []string{c.Type}).Body())
	}
	if len(encryption) > 0 {
		if err := writeEncryption(body.AppendNewBlock("encryption", nil).Body(), encryption); err != nil {
			return nil, err
		}
	}
	return file.Bytes(), nil
}

// ConfigFile returns the settings of ForEngine as a file for `init -backend-config=FILE`, whose name
// must not end in .json. It may hold secrets.
func (c Backend) ConfigFile() []byte {
	file := hclwrite.NewEmptyFile()
	c.write(file.Body())
	return file.Bytes()
}

func checkWritable(kind string, values map[string]cty.Value) error {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if !hclsyntax.ValidIdentifier(name) {
			return fmt.Errorf("%q is not the name of a setting of the %s; use letters, digits and underscores", name, kind)
		}
		if !values[name].IsWhollyKnown() {
			return fmt.Errorf("the %s setting %q is not known yet; apply the upstream that it comes from", kind, name)
		}
	}
	return nil
}

func (c Backend) write(body *hclwrite.Body) {
	attributes := c.ForEngine().Settings
	name := blockSetting(c.Type)
	blocks := []cty.Value{attributes[name]}
	if value.IsSequence(attributes[name]) {
		blocks = value.Items(attributes[name])
	}
	if name == "" || slices.ContainsFunc(blocks, func(v cty.Value) bool { return !value.IsMapping(v) }) {
		writeAttributes(body, attributes)
		return
	}
	delete(attributes, name)
	writeAttributes(body, attributes)
	for _, block := range blocks {
		writeAttributes(body.AppendNewBlock(name, nil).Body(), value.Members(block))
	}
}

// blockSetting returns the setting that a backend takes as a block, or "".
func blockSetting(backend string) string {
	switch backend {
	case "remote", "cloud":
		return "workspaces"
	case "kubernetes":
		return "exec"
	case "cos", "oss":
		return "assume_role"
	}
	return ""
}

// writeAttributes leaves out nulls, which would otherwise unset what the module's own block says.
func writeAttributes(body *hclwrite.Body, values map[string]cty.Value) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		v := values[name]
		if v.IsNull() {
			continue
		}
		if !hclsyntax.ValidIdentifier(name) {
			name = quote(name) // stays text, and the engine refuses it by name
		}
		body.SetAttributeRaw(name, value.Literal(value.Plain(v)))
	}
}

// quote returns text as an HCL string.
func quote(text string) string {
	return string(hclwrite.TokensForValue(cty.StringVal(text)).Bytes())
}

// writeEncryption names its blocks as Terragrunt does. It must: OpenTofu stores a state's key
// material under the key provider's name.
func writeEncryption(body *hclwrite.Body, encryption map[string]cty.Value) error {
	s := newSettings(encryption)
	provider, enforced, fallback := s.text("key_provider"), s.flag("enforced"), s.nested("fallback").text("method")
	switch {
	case !hclsyntax.ValidIdentifier(provider):
		return errors.New(`remote_state.encryption needs a key_provider, such as "pbkdf2" or "aws_kms"`)
	case s.has("fallback") && fallback != "unencrypted":
		return errors.New(`remote_state.encryption.fallback can only be { method = "unencrypted" }`)
	case *s.err != nil:
		return errors.New("remote_state.encryption.enforced must be true or false")
	}
	own := maps.Clone(encryption)
	maps.DeleteFunc(own, func(name string, _ cty.Value) bool { return s.asked[name] })
	writeAttributes(body.AppendNewBlock("key_provider", []string{provider, "default"}).Body(), own)
	body.AppendNewBlock("method", []string{"aes_gcm", "default"}).Body().
		SetAttributeTraversal("keys", reference("key_provider", provider, "default"))
	if fallback != "" {
		body.AppendNewBlock("method", []string{"unencrypted", "fallback"})
	}
	for _, target := range []string{"state", "plan"} {
		block := body.AppendNewBlock(target, nil).Body()
		block.SetAttributeTraversal("method", reference("method", "aes_gcm", "default"))
		if enforced {
			block.SetAttributeValue("enforced", cty.True)
		}
		if fallback != "" {
			block.AppendNewBlock("fallback", nil).Body().SetAttributeTraversal("method", reference("method", "unencrypted", "fallback"))
		}
	}
	return nil
}

func reference(root, kind, name string) hcl.Traversal {
	return hcl.Traversal{hcl.TraverseRoot{Name: root}, hcl.TraverseAttr{Name: kind}, hcl.TraverseAttr{Name: name}}
}
