package secret

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"

	"github.com/terrace-iac/terrace/internal/fsys"
)

// File keeps one stack's Places between runs: a state holds a secret for longer than the code names
// it. It has no value in it.
type File string

type storedPlaces struct {
	Version int    `json:"format_version"`
	Places  Places `json:"places"`
}

const fileVersion = 1

// Read returns nil if there is no such file, or none that can be read.
func (f File) Read() Places {
	var stored storedPlaces
	data, err := os.ReadFile(string(f))
	if err != nil || json.Unmarshal(data, &stored) != nil || stored.Version != fileVersion {
		return nil
	}
	return stored.Places.With(nil)
}

// Write replaces the places. With no secret in them, it removes the file.
func (f File) Write(places Places) error {
	if !places.HasSecret() {
		return fsys.Remove(string(f))
	}
	if reflect.DeepEqual(f.Read(), places) {
		return nil
	}
	data, err := json.Marshal(storedPlaces{Version: fileVersion, Places: places})
	if err == nil {
		err = fsys.Replace(string(f), data, 0o600)
		fsys.HideFromGit(filepath.Dir(string(f)))
	}
	return err
}
