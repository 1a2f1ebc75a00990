package stack

import (
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclwrite"
)

// encryptionCode returns what a module has to say about OpenTofu's state encryption: the variables
// and locals, and if withBlocks is set the encryption blocks that use them. Should it miss one,
// the engine refuses to read the state.
func encryptionCode(s *Located, withBlocks bool) []byte {
	texts := map[string][]byte{}
	for _, name := range s.Module.Files {
		for _, dir := range []string{s.Spec.ModuleSource(), s.Folder()} {
			if text, err := os.ReadFile(filepath.Join(dir, name)); err == nil {
				texts[name] = text
			}
		}
	}
	for _, g := range s.Spec.Generate {
		if name := filepath.Clean(g.Path); !g.Disabled && slices.Contains(s.Module.Files, name) && (g.IfExists != "skip" || texts[name] == nil) {
			texts[name] = []byte(g.Contents)
		}
	}
	code, declared := hclwrite.NewEmptyFile(), map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		file, diags := hclwrite.ParseConfig(append(texts[name], '\n'), name, hcl.InitialPos)
		if diags.HasErrors() {
			continue // the JSON form
		}
		for _, block := range file.Body().Blocks() {
			switch labels := block.Labels(); {
			case block.Type() == "locals":
				code.Body().AppendBlock(block)
			case block.Type() == "variable" && len(labels) == 1 && !declared[labels[0]] && slices.Contains(s.Module.InitVariables(), labels[0]):
				declared[labels[0]] = true
				code.Body().AppendBlock(block)
			case block.Type() == "terraform" && withBlocks:
				if inner := block.Body().FirstMatchingBlock("encryption", nil); inner != nil {
					code.Body().AppendNewBlock("terraform", nil).Body().AppendBlock(inner)
				}
			}
		}
	}
	return code.Bytes()
}
