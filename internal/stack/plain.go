package stack

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/diag"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/project"
	"github.com/terrace-iac/terrace/internal/state"
	"github.com/terrace-iac/terrace/internal/value"
	"github.com/terrace-iac/terrace/internal/workdir"
)

// layOutPlain completes the layout of a plain root's working copy.
func layOutPlain(s *Located) {
	if s.Spec.Plain = true; s.Dir != s.Folder() {
		s.Spec.Variant = filepath.Base(s.Dir)
	}
	s.Spec.TakeHiddenFiles()
	for _, name := range s.Plain.VarFiles {
		s.Spec.InputPaths = append(s.Spec.InputPaths, workdir.PathsInFile(fsys.Abs(s.Folder(), name))...)
	}
}

// followBareInit gives a plain root the backend settings that an init of the bare engine was given in
// its folder, unless terrace has been told some.
func (l *Locator) followBareInit(s *Located) error {
	dataDir, declared := s.Spec.BareDataDir(s.env), s.Module.Backend
	if dataDir == "" || declared == nil || state.RunsRemotely(declared.Type) || len(l.backendArgs(s, s.env)) > 0 {
		return nil
	}
	stored := readBareBackend(filepath.Join(dataDir, StateFile))
	if stored.Type != declared.Type {
		return nil
	}
	joined, added := state.Backend{Type: stored.Type, Settings: maps.Clone(stored.Settings)}, maps.Clone(stored.Settings)
	for name, v := range declared.Settings {
		if v.IsWhollyKnown() {
			joined.Settings[name] = v
		}
		delete(added, name)
	}
	if was, now := locationFrom(s.Folder(), stored, "", s.env), locationFrom(s.Folder(), joined, "", s.env); was != now && !l.startsAfresh(s, now) {
		return diag.At(declared.Range, "The engine was set up for another state", fmt.Sprintf(
			"Its last init in this folder chose %s, and this block leads to %s. If the block is right, run the engine's init again, or delete %s. "+
				"Otherwise give the settings in a root block of %s.", was.Shown(), now.Shown(), diag.Path(dataDir), project.File))
	}
	if len(added) > 0 {
		c := *s.Config
		c.RemoteState, s.Config = &config.RemoteState{Backend: stored.Type, Settings: added, Range: declared.Range}, &c
	}
	return nil
}

// startsAfresh reports whether the user has told terrace's own init, now or before, to take the backend as it is written.
func (l *Locator) startsAfresh(s *Located, at state.Location) bool {
	return (l.Args.Command() == "init" && (l.Args.Has("reconfigure") || l.Args.Has("migrate-state") || l.Args.Has("force-copy"))) ||
		s.Spec.RecallInit().Location == l.Portable(at.String())
}

// readBareBackend returns the zero Backend for a file that is missing or damaged.
func readBareBackend(file string) state.Backend {
	var record struct {
		Backend struct {
			Type   string
			Config json.RawMessage
		}
	}
	if data, err := os.ReadFile(file); err != nil || json.Unmarshal(data, &record) != nil {
		return state.Backend{}
	}
	settings, _ := value.FromJSON(record.Backend.Config) // NilVal has no members
	backend := state.Backend{Type: record.Backend.Type, Settings: value.Members(settings)}
	maps.DeleteFunc(backend.Settings, func(_ string, v cty.Value) bool { return v.IsNull() })
	return backend
}
