package bundle

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"

	"github.com/terrace-iac/terrace/graph"
	"github.com/terrace-iac/terrace/internal/fsys"
)

const manifestFile = "manifest.json"

type manifest struct {
	Version  int    `json:"format_version"`
	Checksum string `json:"checksum"`
	// Whole lists the folders, from the root, of which every stack was planned.
	Whole  []string          `json:"whole,omitempty"`
	Stacks map[string]*Entry `json:"stacks"`

	folders map[string]string // to paths
}

func newManifest() manifest {
	return manifest{Version: formatVersion, Stacks: map[string]*Entry{}, folders: map[string]string{}}
}

// Open opens the bundle in dir. key is the passphrase or the age identity, or "".
func Open(dir, key string) (*Bundle, error) {
	b := &Bundle{dir: dir, put: map[string]*Entry{}}
	data, err := os.ReadFile(filepath.Join(dir, manifestFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, &DamagedError{filepath.Join(dir, manifestFile), "is missing"}
	} else if err != nil {
		return nil, err
	}
	if b.cipher, err = openCipher(dir, key, data); err != nil {
		return nil, err
	}
	b.manifest, err = b.decode(data)
	return b, err
}

// Extend opens the bundle in dir to add to it, or starts one.
func Extend(dir, key string) (*Bundle, error) {
	b := &Bundle{dir: dir, manifest: newManifest(), put: map[string]*Entry{}}
	err := b.locked(func() (err error) {
		if fsys.Exists(filepath.Join(dir, manifestFile)) {
			b, err = Open(dir, key)
			return err
		}
		if b.cipher, err = newCipher(dir, key); err != nil {
			return err
		}
		return b.writeManifest(b.manifest)
	})
	return b, err
}

func (b *Bundle) locked(do func() error) error {
	if err := os.MkdirAll(b.dir, 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(b.dir, ".lock"))
	if err := lock.Lock(); err != nil {
		return err
	}
	return errors.Join(do(), lock.Unlock())
}

func (b *Bundle) decode(sealed []byte) (manifest, error) {
	file := filepath.Join(b.dir, manifestFile)
	data, err := b.cipher.open(sealed)
	if err != nil {
		return manifest{}, &DamagedError{file, "cannot be decrypted: it is damaged, or TERRACE_PLAN_KEY is not the key with which it was planned"}
	}
	m, err := parseManifest(data)
	if err != nil {
		return m, &DamagedError{file, err.Error()}
	}
	return m, nil
}

func parseManifest(data []byte) (manifest, error) {
	var header struct {
		Version int `json:"format_version"`
	}
	if json.Unmarshal(data, &header) == nil && header.Version > formatVersion {
		return manifest{}, fmt.Errorf("has format version %d, which needs a newer terrace", header.Version)
	}
	m := manifest{folders: map[string]string{}}
	if json.Unmarshal(data, &m) != nil || m.Version != formatVersion || m.Stacks == nil || m.Checksum != checksum(data) {
		return m, errors.New("is damaged")
	}
	for path, e := range m.Stacks {
		if e == nil || e.Path != path || !filepath.IsLocal(e.Folder) || len(e.Args) == 0 {
			return m, fmt.Errorf("has an invalid entry for %q", path)
		}
		m.folders[e.Folder] = path
	}
	return m, nil
}

// checksum covers the fields as they stand in the file, so a later terrace with more fields can check it.
func checksum(data []byte) string {
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(data, &fields) // what is not an object matches no checksum
	delete(fields, "checksum")
	compact, _ := json.Marshal(fields)
	return digest(compact)
}

func (b *Bundle) writeManifest(m manifest) error {
	data, err := json.Marshal(m)
	if err != nil {
		return err
	}
	m.Checksum = checksum(data)
	if data, err = json.MarshalIndent(m, "", " "); err != nil {
		return err
	}
	if data, err = b.cipher.seal(append(data, '\n')); err != nil {
		return err
	}
	return fsys.Replace(filepath.Join(b.dir, manifestFile), data, 0o600)
}

// Save writes the entries that were put, beside any that another run has added meanwhile. If whole
// is set, every stack under that folder was planned, and the entries of any others there are dropped.
func (b *Bundle) Save(whole string) error {
	return b.locked(func() error {
		data, err := os.ReadFile(filepath.Join(b.dir, manifestFile))
		if err != nil {
			return err
		}
		m, err := b.decode(data)
		if err != nil {
			return err
		}
		for path, e := range m.Stacks {
			if b.put[path] == nil && (slices.Contains(b.dropped, path) || whole != "" && fsys.Inside(whole, path)) {
				delete(m.Stacks, path)
				err = errors.Join(err, b.removeAll(e))
			}
		}
		if whole != "" && !slices.Contains(m.Whole, whole) {
			m.Whole = append(m.Whole, whole)
		}
		maps.Copy(m.Stacks, b.put)
		return errors.Join(err, b.writeManifest(m))
	})
}

// Drop has Save take out a stack's entry.
func (b *Bundle) Drop(e *Entry) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.dropped = append(b.dropped, e.Path)
}

// Entries returns all entries, by path.
func (b *Bundle) Entries() []*Entry {
	b.mu.Lock()
	defer b.mu.Unlock()
	var entries []*Entry
	for _, path := range slices.Sorted(maps.Keys(b.manifest.Stacks)) {
		entries = append(entries, b.manifest.Stacks[path])
	}
	return entries
}

// Expects reports whether a stack at this path would have been planned, had it been there.
func (b *Bundle) Expects(path string) bool {
	return slices.ContainsFunc(b.manifest.Whole, func(dir string) bool { return fsys.Inside(dir, path) })
}

// InOrder sorts entries so that upstreams come first.
func InOrder(entries []*Entry) []*Entry {
	g, byPath := graph.New[string](), map[string]*Entry{}
	for _, e := range entries {
		g.Add(e.Path)
		byPath[e.Path] = e
		for _, upstream := range e.Upstreams {
			g.Connect(upstream, e.Path)
		}
	}
	layers, err := g.Layers()
	if err != nil { // plans of different commits can disagree
		return entries
	}
	var sorted []*Entry
	for _, path := range slices.Concat(layers...) {
		if e := byPath[path]; e != nil {
			sorted = append(sorted, e)
		}
	}
	return sorted
}
