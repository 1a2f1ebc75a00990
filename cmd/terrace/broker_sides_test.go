//go:build unix

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/testkit/probe"
)

// A side is one of two equal trees, on which one story is told with the broker and without it.
type side struct {
	*estate
	engine string
	// bare gives every command --no-provider-broker.
	bare bool
	// large says that all providers are.
	large  bool
	mirror probe.Mirror
	probes probe.Log
	// temp is TMPDIR. Its name is short, as that of a socket must be.
	temp string
	// seen is what must be the same on both sides.
	seen []sight
}

func newSide(t *testing.T, engine, files string, bare bool) *side {
	program, err := exec.LookPath(engine)
	if err != nil {
		t.Fatal(err)
	}
	s := &side{estate: newEstate(t, engine, false, files), engine: engine, bare: bare}
	if s.temp, err = os.MkdirTemp("", "side"); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(s.temp) })
	s.mirror, s.probes = probe.Mirror(s.path(".tmp/mirror")), probe.Log(s.path(".tmp/probes"))
	s.write(".tmp/engine.tfrc", s.mirror.Config(""))
	s.env = s.env.With(process.Env{
		"TG_TF_PATH": program, "TF_CLI_CONFIG_FILE": s.path(".tmp/engine.tfrc"), "TMPDIR": s.temp,
		probe.LogVariable: string(s.probes), probe.TokenVariable: "own",
	})
	return s
}

// noPluginTLS spares each start of a provider its keys, which cost more than the rest of it.
const noPluginTLS = "TF_DISABLE_PLUGIN_TLS"

func (s *side) install(traits probe.Traits) {
	s.mirror.Add(s, traits)
	s.large = traits.Large
	s.env[noPluginTLS] = "1"
}

func (s *side) path(name string) string { return filepath.Join(s.dir, name) }

func (s *side) replace(name, old, with string) {
	s.Helper()
	text := s.read(name)
	if !strings.Contains(text, old) {
		s.Fatalf("%s does not hold %q", name, old)
	}
	s.write(name, strings.ReplaceAll(text, old, with))
}

func (s *side) holds(text string, parts ...string) {
	s.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			s.Fatalf("%q is not in:\n%s", part, text)
		}
	}
}

func (s *side) lacks(text string, parts ...string) {
	s.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			s.Fatalf("%q is in:\n%s", part, text)
		}
	}
}
