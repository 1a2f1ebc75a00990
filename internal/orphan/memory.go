package orphan

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/hashicorp/hcl/v2"

	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/journal"
	"github.com/terrace-iac/terrace/internal/project"
	"github.com/terrace-iac/terrace/internal/stack"
	"github.com/terrace-iac/terrace/internal/tree"
	"github.com/terrace-iac/terrace/internal/value"
)

const (
	memoryVersion = 1
	memoryFile    = "orphans.json"
	idLength      = 16
	// maxRemembered bounds each of the memory's tables, which starts afresh when it is full.
	maxRemembered = 20000
)

// memory is what one search leaves for the next. Losing it costs only time.
type memory struct {
	Version int            `json:"format_version"`
	Ledger  journal.Ledger `json:"ledger"`
	// Scans has the files that a commit changed, by the question and the commit.
	Scans map[string][]string `json:"scans"`
	// Verdicts has the suspects that are no orphans.
	Verdicts map[string]verdict `json:"verdicts"`

	root     string
	changed  bool
	backends map[hcl.Range]backendCode
}

// A verdict says that the stack file Owner leads to Location, or if it is zero that the state is empty.
type verdict struct {
	Owner    string `json:"owner,omitempty"`
	Location string `json:"location,omitempty"`
}

// recall returns the memory with its ledger up to date. With an error, it is still of use.
func recall(t *tree.Tree) (*memory, error) {
	m, dir := &memory{}, filepath.Join(t.Project.Root, project.DataDir)
	data, _ := os.ReadFile(filepath.Join(dir, memoryFile))
	if json.Unmarshal(data, m) != nil || m.Version != memoryVersion {
		m = &memory{Version: memoryVersion}
	}
	if m.Scans == nil || len(m.Scans) > maxRemembered {
		m.Scans = map[string][]string{}
	}
	if m.Verdicts == nil || len(m.Verdicts) > maxRemembered {
		m.Verdicts = map[string]verdict{}
	}
	before := m.Ledger.Tail
	err := journal.Journal{Dir: dir}.Update(&m.Ledger)
	m.root, m.changed, m.backends = t.Project.Root, m.Ledger.Tail != before, map[hcl.Range]backendCode{}
	return m, err
}

func (m *memory) clear(s *suspect, owner string) {
	if m.Verdicts[s.id], m.changed = (verdict{}), true; owner != "" {
		m.Verdicts[s.id] = verdict{Owner: fsys.Rel(m.root, owner), Location: s.location.String()}
	}
}

func (m *memory) save() {
	if !m.changed {
		return
	}
	dir := filepath.Join(m.root, project.DataDir)
	if data, err := json.Marshal(m); err == nil && fsys.Replace(filepath.Join(dir, memoryFile), data, 0o600) == nil {
		fsys.HideFromGit(dir)
	}
}

// setting stands for all outside git that can decide where an old stack file leads.
func setting(r *stack.Locator) string {
	variables := r.Environment().WithoutShell().List()
	return value.Digest(append(variables, r.Root, fmt.Sprint(r.Features))...)
}
