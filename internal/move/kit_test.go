package move

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/project"
	"github.com/terrace-iac/terrace/internal/stack"
	"github.com/terrace-iac/terrace/internal/state"
	"github.com/terrace-iac/terrace/internal/testkit"
	"github.com/terrace-iac/terrace/internal/tree"
)

// A bench is a tree on the disk, and the engine for it.
type bench struct {
	*testing.T
	root, engine string
}

func newBench(t *testing.T, engine, archive string) bench {
	return bench{T: t, root: testkit.Tree(t, "-- terrace.hcl --\n"+archive), engine: engine}
}

func (b bench) path(name string) string { return filepath.Join(b.root, name) }

func (b bench) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b bench) tree() *tree.Tree {
	p, err := project.Load(b.root)
	b.must(err)
	settings := api.Settings{Engine: b.engine, Env: testkit.Env(), NoProviderCache: true}
	return tree.New(stack.NewLocator(p, stack.Scope{Settings: settings, Root: b.root, Dir: b.root, Args: []string{"init"}, Many: true}, stack.NewTools(0)))
}

func (b bench) prepare(from, to string) (*Move, error) {
	m, err := Prepare(b.Context(), b.tree(), b.path(from), b.path(to))
	if err == nil {
		b.Cleanup(m.Close)
	}
	return m, err
}

func (b bench) move(from, to string) *Move {
	b.Helper()
	m, err := b.prepare(from, to)
	b.must(err)
	if len(m.Problems) > 0 {
		b.Fatalf("problems: %q", m.Problems)
	}
	b.must(m.Run(b.Context()))
	return m
}

func (b bench) read(name string) string {
	data, _ := os.ReadFile(b.path(name))
	return string(data)
}

func (b bench) wantIn(name string, texts ...string) {
	b.Helper()
	for _, text := range texts {
		if got := b.read(name); !strings.Contains(got, text) {
			b.Errorf("%s lacks %q:\n%s", name, text, got)
		}
	}
}

func (b bench) files() map[string]string {
	files := map[string]string{}
	b.must(filepath.WalkDir(b.root, func(path string, _ fs.DirEntry, err error) error {
		files[fsys.Rel(b.root, path)] = b.read(fsys.Rel(b.root, path))
		return err
	}))
	return files
}

// stateOf returns a state with one resource, whose provider is not at hand and need not be.
func stateOf(id string, serial int) string {
	return fmt.Sprintf(`{"version": 4, "terraform_version": "1.5.0", "serial": %d, "lineage": "of-%s", "outputs": {}, "resources": [
{"mode": "managed", "type": "aws_vpc", "name": "it", "provider": "provider[\"registry.terraform.io/hashicorp/aws\"]",
 "instances": [{"schema_version": 1, "attributes": {"id": %[2]q, "size": 12345678901234567890123}}]}]}`, serial, id)
}

// holds reports whether data is a whole state with the resource of stateOf(id).
func holds[Text string | []byte](data Text, id string) bool {
	state, _ := state.Parse([]byte(data))
	if state.ManagedCount() != 1 {
		return false
	}
	attributes := string(state.Resources[0].Attributes)
	return strings.Contains(attributes, `"`+id+`"`) && strings.Contains(attributes, "12345678901234567890123")
}

const includeRoot = `include "root" { path = find_in_parent_folders("root.hcl") }` + "\n"

// httpTree has the stacks old and app, whose states are named by their paths.
func httpTree(url string) string {
	return `-- root.hcl --
locals { address = "` + url + `/${path_relative_to_include()}" }
remote_state {
  backend  = "http"
  generate = { path = "backend.tf", if_exists = "overwrite" }
  config   = { address = local.address, lock_address = local.address, unlock_address = local.address }
}
-- module/main.tf --
-- old/terragrunt.hcl --
` + includeRoot + `terraform { source = "../module" }
-- app/terragrunt.hcl --
` + includeRoot + `dependencies { paths = ["../old"] }
-- app/main.tf --
`
}
