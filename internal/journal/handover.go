package journal

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/value"
)

// Handover is a move of resources between two stacks that has begun. Until it is finished they may be in
// both states, and an apply of the stack that they leave would delete them.
type Handover struct {
	Version int `json:"format_version"`
	// From and To name the stacks from the root.
	From      string   `json:"from"`
	To        string   `json:"to"`
	Resources []string `json:"resources"`
}

func (j Journal) handoverFile(h Handover) string {
	return filepath.Join(j.Dir, "moves", "resources-"+value.Digest(h.From, h.To)[:16]+".json")
}

// BeginHandover records one.
func (j Journal) BeginHandover(h Handover) error {
	h.Version = formatVersion
	data, err := json.Marshal(h)
	if err != nil {
		return err
	}
	return fsys.Replace(j.handoverFile(h), data, 0o600)
}

// EndHandover forgets it.
func (j Journal) EndHandover(h Handover) error { return fsys.Remove(j.handoverFile(h)) }

// Handovers returns those that are not finished.
func (j Journal) Handovers() (found []Handover, err error) {
	entries, _ := os.ReadDir(filepath.Join(j.Dir, "moves")) // with no folder, there are none
	for _, entry := range lists.Filter(entries, func(entry os.DirEntry) bool { return strings.HasPrefix(entry.Name(), "resources-") }) {
		var h Handover
		file := filepath.Join(j.Dir, "moves", entry.Name())
		data, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		if json.Unmarshal(data, &h) != nil || h.Version != formatVersion {
			return nil, fmt.Errorf("%s is damaged, or is from a newer terrace: finish that move, and remove the file", file)
		}
		found = append(found, h)
	}
	return found, nil
}

// Unfinished returns the stop for a handover. name turns a path from the root into one for the user.
func (h Handover) Unfinished(name func(path string) string) error {
	words := []string{"terrace", MoveCommand, name(h.From), name(h.To)}
	for _, resource := range h.Resources {
		words = append(words, "--resource", resource)
	}
	return api.Stopf("a move of resources from %s to %s broke off, so they may be in both states\nFinish it with: %s", words[2], words[3], shellquote.Join(words...))
}
