// Package journal keeps the record of runs that change something, and the logs of recent runs.
//
// The journal is a file of JSON lines that is only ever appended to. A run writes a line when it
// starts, one as each stack ends, and one when it ends, so a run that is killed leaves a true
// record of how far it came. No line holds a value of an input, an output or an attribute.
package journal

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/fsys"
)

const (
	formatVersion = 1
	fileName      = "journal.jsonl"
)

// Run is one run, as its lines add up.
type Run struct {
	ID      string    `json:"id"`
	Started time.Time `json:"started"`
	User    string    `json:"user"`
	Commit  string    `json:"commit,omitempty"`
	Dirty   bool      `json:"dirty"`
	// Dir is the folder in which it ran, from the root.
	Dir     string   `json:"dir"`
	Command []string `json:"command"`
	// Many is set for a run of many stacks.
	Many   bool    `json:"all"`
	Stacks []Stack `json:"stacks"`
	// End is nil if the run was killed, or is still going.
	End *End `json:"end,omitempty"`
}

// End is how a run ended.
type End struct {
	Time     time.Time `json:"time"`
	ExitCode int       `json:"exit_code"`
}

// Unfinished is the status of a stack for which a run recorded no result.
const Unfinished = "unfinished"

// Stack is one stack's part in a run.
type Stack struct {
	Path   string `json:"path"` // from the root
	Status string `json:"status"`
	// Backend and State are its backend's type and its state's location, if known.
	Backend string `json:"backend,omitempty"`
	State   string `json:"state,omitempty"`
	// Changes lists what was to happen. If the stack failed, it may not have.
	Changes []api.Change `json:"changes,omitempty"`
	Outputs bool         `json:"outputs_changed,omitempty"`
	Hooks   []Hook       `json:"hooks,omitempty"`
}

// Hook is a hook that ran.
type Hook struct {
	Name     string `json:"name"`
	ExitCode int    `json:"exit_code"`
}

type line struct {
	Version int    `json:"format_version"`
	Run     string `json:"run"`
	Start   *Run   `json:"start,omitempty"`
	Stack   *Stack `json:"stack,omitempty"`
	End     *End   `json:"end,omitempty"`
}

// Journal is the one in a data folder.
type Journal struct{ Dir string }

// Start records that a run begins, with the stacks that it means to run.
func (j Journal) Start(run Run) error { return j.append(line{Run: run.ID, Start: &run}) }

// Record records a stack's result.
func (j Journal) Record(id string, stack Stack) error { return j.append(line{Run: id, Stack: &stack}) }

// End records that a run has ended.
func (j Journal) End(id string, end End) error { return j.append(line{Run: id, End: &end}) }

// append makes one write, so that the lines of two runs do not mix.
func (j Journal) append(l line) error {
	l.Version = formatVersion
	data, err := json.Marshal(l)
	if err != nil {
		return err
	}
	if err := j.create(); err != nil {
		return err
	}
	file, err := os.OpenFile(filepath.Join(j.Dir, fileName), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	last := []byte{'\n'}
	if info, err := file.Stat(); err == nil && info.Size() > 0 {
		_, _ = file.ReadAt(last, info.Size()-1)
	}
	if last[0] != '\n' { // a torn line must not take this one with it
		data = append([]byte{'\n'}, data...)
	}
	_, err = file.Write(append(data, '\n'))
	return errors.Join(err, file.Close())
}

func (j Journal) create() error {
	err := os.MkdirAll(j.Dir, 0o755)
	fsys.HideFromGit(j.Dir)
	return err
}

// Runs returns all runs, oldest first. Lines that are torn are passed over.
func (j Journal) Runs() ([]*Run, error) {
	data, err := os.ReadFile(filepath.Join(j.Dir, fileName))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return parse(data)
}

func parse(data []byte) ([]*Run, error) {
	var runs []*Run
	byID, position := map[string]*Run{}, map[[2]string]int{}
	for text := range bytes.Lines(data) {
		var l line
		damaged := json.Unmarshal(text, &l) != nil
		if l.Version > formatVersion {
			return runs, tooNew(l.Version)
		}
		switch run := byID[l.Run]; {
		case damaged || l.Version != formatVersion:
		case l.Start != nil && run == nil:
			byID[l.Run], runs = l.Start, append(runs, l.Start)
			for i, stack := range l.Start.Stacks {
				position[[2]string{l.Run, stack.Path}] = i
			}
		case run == nil:
		case l.End != nil:
			run.End = l.End
		case l.Stack != nil:
			if i, planned := position[[2]string{l.Run, l.Stack.Path}]; planned {
				run.Stacks[i] = *l.Stack
			}
		}
	}
	return runs, nil
}

func tooNew(version int) error {
	return fmt.Errorf("the journal has a record of format version %d, which needs a newer terrace", version)
}

// Idle reports whether a run is known to have changed nothing, and to have met no trouble.
func (r *Run) Idle() bool {
	applies := len(r.Command) > 0 && (r.Command[0] == "apply" || r.Command[0] == "destroy")
	return applies && r.End != nil && r.End.ExitCode == 0 &&
		!slices.ContainsFunc(r.Stacks, func(s Stack) bool { return len(s.Changes)+len(s.Hooks) > 0 || s.Outputs })
}
