package probe

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// The calls that tests look for. Others are noted too.
const (
	Start     = "start"
	Schema    = "schema"
	Identity  = "identity"
	Configure = "configure"
	Waiting   = "waiting"
	Stop      = "stop"
)

// Entry is one line of a log.
type Entry struct {
	Pid          int
	Call, Detail string
	// Origin comes with Start.
	Origin *Origin `json:",omitempty"`
}

// Origin is how a process was started. A wrapped provider tells only the first three.
type Origin struct {
	Provider string
	Parent   int
	// Sockets is the folder in which it was told to listen. An engine names none.
	Sockets     string
	SocketsMode fs.FileMode
	Dir         string
	Env         []string
}

// Process is one process of a provider.
type Process struct {
	Origin
	Pid   int
	Calls []Entry
}

// Brokered reports whether terrace started the process.
func (p *Process) Brokered() bool { return strings.HasPrefix(filepath.Base(p.Sockets), "terrace-") }

// Details has one item for each such call.
func (p *Process) Details(call string) (details []string) {
	for _, entry := range p.Calls {
		if entry.Call == call {
			details = append(details, entry.Detail)
		}
	}
	return details
}

// Worked reports whether the process did more than describe itself.
func (p *Process) Worked() bool {
	return slices.ContainsFunc(p.Calls, func(e Entry) bool { return e.Call != Schema && e.Call != Identity })
}

// Log is the file that LogVariable names, which all processes add to.
type Log string

// Add writes one entry.
func (l Log) Add(entry Entry) error {
	file, err := os.OpenFile(string(l), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	defer file.Close()
	return json.NewEncoder(file).Encode(entry)
}

// Processes returns those that have started so far, in that order.
func (l Log) Processes() (all []*Process) {
	data, _ := os.ReadFile(string(l)) // no file is no start
	byPid := map[int]*Process{}
	for line := range bytes.Lines(data) {
		var entry Entry
		switch {
		case json.Unmarshal(line, &entry) != nil: // it is still being written
		case entry.Call == Start:
			byPid[entry.Pid] = &Process{Origin: *entry.Origin, Pid: entry.Pid}
			all = append(all, byPid[entry.Pid])
		case byPid[entry.Pid] != nil:
			byPid[entry.Pid].Calls = append(byPid[entry.Pid].Calls, entry)
		}
	}
	return all
}

// Release lets every apply that waits go on.
func (l Log) Release() error { return os.WriteFile(string(l)+".released", nil, 0o644) }

// Released is also true once the log is gone, so that no provider outlasts a test that failed.
func (l Log) Released() bool {
	_, released := os.Stat(string(l) + ".released")
	_, logged := os.Stat(string(l))
	return released == nil || logged != nil
}
