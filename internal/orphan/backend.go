package orphan

import (
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/terrace-iac/terrace/internal/diag"
	"github.com/terrace-iac/terrace/internal/stack"
)

// locating lists the settings, of any backend, that say where a state is.
var locating = []string{
	"address", "bucket", "container_name", "key", "name", "namespace", "path", "prefix", "schema_name",
	"secret_suffix", "storage_account_name", "workspace_dir", "workspace_key_prefix", "workspaces",
}

// backendCode is what the code that sets a stack's backend refers to.
type backendCode struct {
	// names are those of the locals and members that it uses.
	names []string
	// varies is set if the same files can lead to another state, by the environment or a command.
	varies bool
}

func backendOf(m *memory, outline *stack.Outline) backendCode {
	var place hcl.Range
	for _, g := range outline.Generate {
		if strings.Contains(g.Contents, `backend "`) {
			place = g.Range
		}
	}
	if outline.Plain != nil && (outline.RemoteState != nil || len(outline.Plain.BackendConfig) > 0) {
		return backendCode{varies: outline.RemoteState != nil} // those settings come from the bare engine's last init
	}
	if outline.RemoteState != nil {
		place = outline.RemoteState.Range
	}
	if place.Filename == "" { // what the module's own block leaves open comes from -backend-config
		s, err := outline.Located()
		return backendCode{varies: err == nil && s.Module.Backend != nil && !s.State.Local() &&
			(len(s.Module.Backend.Settings) == 0 || len(s.State.Settings) > len(s.Module.Backend.Settings))}
	}
	code, known := m.backends[place]
	if !known {
		code = readBackendCode(place)
		m.backends[place] = code
	}
	if !code.varies && slices.ContainsFunc(code.names, func(name string) bool { return name == "locals" || name == "inputs" }) {
		code.varies = slices.ContainsFunc(outline.Reads.Files, func(file string) bool {
			return file != place.Filename && m.takesFromOutside(file)
		})
	}
	return code
}

var outsideFunctions = []string{"get_env", "run_cmd", "sops_decrypt_file", "get_aws_", "feature."}

// takesFromOutside is namesOutside, asked once for each file.
func (m *memory) takesFromOutside(file string) bool {
	whole := hcl.Range{Filename: file}
	code, known := m.backends[whole]
	if !known {
		code.varies = namesOutside(file)
		m.backends[whole] = code
	}
	return code.varies
}

// namesOutside reports whether a file may take a value from outside the tree.
func namesOutside(file string) bool {
	text, _ := os.ReadFile(file)
	return slices.ContainsFunc(outsideFunctions, func(word string) bool { return strings.Contains(string(text), word) })
}

// readBackendCode follows the block at place through the locals of its file.
func readBackendCode(place hcl.Range) backendCode {
	file, err := diag.ParseFile(place.Filename)
	if err != nil {
		return backendCode{varies: true}
	}
	body, native := file.Body.(*hclsyntax.Body)
	if !native {
		return backendCode{varies: namesOutside(place.Filename)}
	}
	w := &codeWalk{locals: hclsyntax.Attributes{}, names: map[string]bool{}}
	sections := slices.Collect(maps.Values(body.Attributes))
	sections = slices.DeleteFunc(sections, func(a *hclsyntax.Attribute) bool { return !a.Range().Overlaps(place) })
	for _, block := range body.Blocks {
		if block.Type == "locals" {
			w.locals = block.Body.Attributes
		} else if block.Range().Overlaps(place) {
			sections = slices.AppendSeq(sections, maps.Values(block.Body.Attributes))
		}
	}
	for _, a := range sections {
		object, ok := a.Expr.(*hclsyntax.ObjectConsExpr)
		if !ok || a.Name != "config" {
			w.follow(a.Expr)
			continue
		}
		for _, item := range object.Items {
			if key := hcl.ExprAsKeyword(item.KeyExpr); key == "" || slices.Contains(locating, key) {
				w.follow(item.ValueExpr)
			}
		}
	}
	return backendCode{names: slices.Sorted(maps.Keys(w.names)), varies: w.varies}
}

type codeWalk struct {
	locals hclsyntax.Attributes
	names  map[string]bool
	varies bool
}

func (w *codeWalk) follow(x hclsyntax.Expression) {
	_ = hclsyntax.VisitAll(x, func(node hclsyntax.Node) hcl.Diagnostics {
		switch node := node.(type) {
		case *hclsyntax.FunctionCallExpr:
			w.varies = w.varies || slices.ContainsFunc(outsideFunctions, func(name string) bool { return strings.HasPrefix(node.Name, name) })
		case *hclsyntax.RelativeTraversalExpr:
			w.note(node.Traversal)
		case *hclsyntax.ScopeTraversalExpr:
			w.varies = w.varies || node.Traversal.RootName() == "feature" || node.Traversal.RootName() == "dependency"
			w.note(node.Traversal)
		}
		return nil
	})
}

func (w *codeWalk) note(steps hcl.Traversal) {
	for _, step := range steps {
		if attr, ok := step.(hcl.TraverseAttr); ok && !w.names[attr.Name] {
			w.names[attr.Name] = true
			if local := w.locals[attr.Name]; local != nil {
				w.follow(local.Expr)
			}
		}
	}
}
