package process

import (
	"maps"
	"os"
	"slices"
	"strings"
)

// Env is a set of environment variables. It is never changed once shared: With makes a new one.
type Env map[string]string

// Environ returns the environment of this process.
func Environ() Env {
	env := Env{}
	for _, entry := range os.Environ() {
		if name, text, ok := strings.Cut(entry, "="); ok && name != "" {
			env[name] = text
		}
	}
	return env
}

// With returns e with the variables of over added, which win.
func (e Env) With(over map[string]string) Env {
	merged := make(Env, len(e)+len(over))
	maps.Copy(merged, e)
	maps.Copy(merged, over)
	return merged
}

// WithoutShell returns e less the variables that a shell keeps for itself, which differ from call to call.
func (e Env) WithoutShell() Env {
	rest := e.With(nil)
	for _, name := range []string{"_", "PWD", "OLDPWD", "SHLVL"} {
		delete(rest, name)
	}
	return rest
}

// List returns the variables as sorted NAME=value entries.
func (e Env) List() []string {
	list := make([]string, 0, len(e))
	for name, text := range e {
		list = append(list, name+"="+text)
	}
	slices.Sort(list)
	return list
}
