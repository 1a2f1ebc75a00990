package move

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/terrace-iac/terrace/internal/diag"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/project"
	"github.com/terrace-iac/terrace/internal/value"
)

const intentVersion = 1

// An intent is written before a move changes anything, and removed once it is whole. With it, the
// same command can finish the move. It holds no state and no backend setting.
type intent struct {
	Version int      `json:"format_version"`
	Command []string `json:"command"`
	Edits   []Edit   `json:"edits"`
	// Sent has the digest of what was last sent to each location. Arrived has that of what was
	// verified there, after its lineage.
	Sent    map[string]string `json:"sent"`
	Arrived map[string]string `json:"arrived"`

	mu      sync.Mutex
	file    string
	resumed bool
}

func readIntent(root string, command []string) (*intent, error) {
	in := &intent{file: filepath.Join(root, project.DataDir, "moves", value.Digest(command...)[:16]+".json")}
	data, err := os.ReadFile(in.file)
	switch in.resumed = !errors.Is(err, fs.ErrNotExist); {
	case !in.resumed:
	case err != nil:
		return nil, err
	case json.Unmarshal(data, in) != nil || in.Version != intentVersion:
		return nil, fmt.Errorf("%s is damaged, or is from a newer terrace: finish the move with that, or remove the file", diag.Path(in.file))
	}
	if in.Version, in.Command = intentVersion, command; in.Sent == nil || in.Arrived == nil {
		in.Sent, in.Arrived = map[string]string{}, map[string]string{}
	}
	return in, nil
}

// note enters a digest into Sent or Arrived, and saves. Several goroutines may call it at once.
func (in *intent) note(table map[string]string, location, digest string) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	table[location] = digest
	return in.save()
}

func (in *intent) save() error {
	data, err := json.Marshal(in)
	if err != nil {
		return err
	}
	return fsys.Replace(in.file, data, 0o600)
}
