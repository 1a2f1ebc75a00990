package probe

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"testing"
)

// PaddingFile is the sparse file that makes a package large.
const PaddingFile = "padding"

const largeSize = 64 << 20

var platform = runtime.GOOS + "_" + runtime.GOARCH

// Mirror is a folder from which an engine installs providers.
type Mirror string

// Config returns an engine's CLI configuration that installs from the mirror alone. methods come before it.
func (m Mirror) Config(methods string) string {
	return fmt.Sprintf("disable_checkpoint = true\nprovider_installation {\n%s\nfilesystem_mirror { path = %q }\n}\n", methods, m)
}

// Package returns the folder of one version of the probe provider.
func (m Mirror) Package(version string) string {
	return filepath.Join(string(m), Address, version, platform)
}

// Add puts a package of the probe provider into the mirror.
func (m Mirror) Add(t testing.TB, traits Traits) {
	t.Helper()
	program, err := build()
	if err != nil {
		t.Fatal(err)
	}
	dir := m.Package(traits.Version)
	text, err := json.Marshal(traits)
	err = errors.Join(err, writePackage(dir, path.Base(Address), program, traits.Large), os.WriteFile(filepath.Join(dir, TraitsFile), text, 0o644))
	if err != nil {
		t.Fatal(err)
	}
}

// Idle is the source of a provider that an engine can install, and that cannot be started.
const Idle = "registry.test/terrace/idle"

// AddIdle puts that provider into the mirror.
func (m Mirror) AddIdle(t testing.TB) {
	t.Helper()
	if err := writePackage(filepath.Join(string(m), Idle, "1.0.0", platform), path.Base(Idle), []byte("#!/bin/sh\nexit 1\n"), false); err != nil {
		t.Fatal(err)
	}
}

const wrapper = `#!/bin/sh
printf '{"Pid":%%d,"Call":"start","Origin":{"Provider":"%s","Parent":%%d,"Sockets":"%%s"}}\n' $$ $PPID "$PLUGIN_UNIX_SOCKET_DIR" >>"$PROBE_LOG"
exec '%s' "$@"
`

// Wrap puts a provider of another mirror into this one, behind a script that logs its starts. The
// package is large if the provider's own is, but only just, since an engine hashes it in every command.
func (m Mirror) Wrap(t testing.TB, from Mirror, name string) (large bool) {
	t.Helper()
	programs, _ := filepath.Glob(filepath.Join(string(from), "*", "hashicorp", name, "*", platform, "terraform-provider-*"))
	if len(programs) == 0 {
		t.Fatalf("%s lacks hashicorp/%s", from, name)
	}
	for _, program := range programs {
		info, err := os.Stat(program)
		if err != nil {
			t.Fatal(err)
		}
		large = info.Size() >= largeSize
		dir, err := filepath.Rel(string(from), filepath.Dir(program))
		if err == nil {
			err = writePackage(filepath.Join(string(m), dir), name, fmt.Appendf(nil, wrapper, name, program), large)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return large
}

func writePackage(dir, name string, program []byte, large bool) error {
	err := errors.Join(os.MkdirAll(dir, 0o755), os.WriteFile(filepath.Join(dir, "terraform-provider-"+name), program, 0o755))
	if err != nil || !large {
		return err
	}
	padding := filepath.Join(dir, PaddingFile)
	return errors.Join(os.WriteFile(padding, nil, 0o644), os.Truncate(padding, largeSize-int64(len(program))))
}
