// Package strict is a cloud in a folder, whose objects cannot be deleted while another uses them. The
// folder provider has a real provider for it, with one resource:
//
//	strict_thing   label, with which its id starts
//	               uses and pins, ids with spaces between them
//	               generation; a change to that or to pins replaces it
//	               seen_at, which is new at each refresh
package strict

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"
)

// Address is the provider's source. No such host exists.
const Address = "registry.test/terrace/strict"

const (
	// CloudVariable gives the provider its Cloud.
	CloudVariable = "STRICT_CLOUD"
	// DefaultVariable may hold an address that the provider calls when it is configured, whatever its host is.
	DefaultVariable = "STRICT_DEFAULT"
)

// Cloud is a folder. Each object is a file in it, which lists those that it uses.
type Cloud string

func (c Cloud) path(name string) string { return filepath.Join(string(c), name) }

// change does one thing at a time, and logs it.
func (c Cloud) change(what, id string, do func() error) error {
	lock := flock.New(c.path(".lock"))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	failure := do()
	if failure != nil {
		what = "refuse"
	}
	if err := os.WriteFile(c.path(".log"), []byte(strings.Join(append(c.Log(), what+" "+labelOf(id)), "\n")), 0o644); err != nil {
		return err
	}
	return failure
}

func labelOf(id string) string {
	label, _, _ := strings.Cut(id, "@")
	return label
}

// Log lists what has been done, as "put LABEL", "delete LABEL" and "refuse LABEL".
func (c Cloud) Log() []string {
	text, _ := os.ReadFile(c.path(".log"))
	return strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
}

// ClearLog empties that.
func (c Cloud) ClearLog() error { return os.RemoveAll(c.path(".log")) }

// Refuses reports whether a file ".refuse-LABEL" says that such an object is neither to be made nor changed.
func (c Cloud) Refuses(label string) bool {
	_, err := os.Stat(c.path(".refuse-" + label))
	return err == nil
}

// Put makes or changes an object.
func (c Cloud) Put(id string, uses []string) error {
	return c.change("put", id, func() error {
		for _, used := range uses {
			if _, err := os.Stat(c.path(used)); err != nil {
				return fmt.Errorf("%s does not exist", used)
			}
		}
		return os.WriteFile(c.path(id), []byte(strings.Join(uses, " ")), 0o644)
	})
}

// Delete removes an object that is not in use.
func (c Cloud) Delete(id string) error {
	return c.change("delete", id, func() error {
		for other, uses := range c.objects() {
			if slices.Contains(uses, id) {
				return fmt.Errorf("%s is in use by %s", id, other)
			}
		}
		return os.Remove(c.path(id))
	})
}

func (c Cloud) objects() map[string][]string {
	objects := map[string][]string{}
	files, _ := filepath.Glob(c.path("*@*"))
	for _, file := range files {
		uses, _ := os.ReadFile(file)
		objects[filepath.Base(file)] = strings.Fields(string(uses))
	}
	return objects
}

// String lists the objects by their labels, each with those that it uses.
func (c Cloud) String() string {
	var lines []string
	for id, uses := range c.objects() {
		for i, used := range uses {
			uses[i] = labelOf(used)
		}
		lines = append(lines, labelOf(id)+"("+strings.Join(uses, " ")+")")
	}
	slices.Sort(lines)
	return strings.Join(lines, " ")
}
