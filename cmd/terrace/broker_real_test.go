//go:build (aws || lab) && unix

package main

import (
	"cmp"
	"os"
	"regexp"

	"github.com/terrace-iac/terrace/internal/testkit/probe"
)

// installReal takes providers from the mirror that the tests are given.
func (s *side) installReal(names ...string) {
	s.Helper()
	config, err := os.ReadFile(cmp.Or(os.Getenv("TERRACE_TEST_CLI_CONFIG"), os.Getenv("TF_CLI_CONFIG_FILE")))
	mirror := regexp.MustCompile(`path\s*=\s*"(.*)"`).FindSubmatch(config)
	if mirror == nil {
		s.Fatalf("the engine's CLI configuration names no mirror: %v", err)
	}
	s.large = true
	for _, name := range names {
		s.large = s.mirror.Wrap(s, probe.Mirror(mirror[1]), name) && s.large
	}
}
