//go:build lab

package main

import (
	"cmp"
	"os"
	"testing"

	"github.com/terrace-iac/terrace/internal/process"
)

// TestLabArchive takes the real archive provider from the mirror that the tests are given.
func TestLabArchive(t *testing.T) {
	config := cmp.Or(os.Getenv("TERRACE_TEST_CLI_CONFIG"), os.Getenv("TF_CLI_CONFIG_FILE"))
	if config == "" {
		t.Fatal("no CLI configuration names a mirror of providers")
	}
	runScripts(t, "archive_lab", func(testing.TB) process.Env { return process.Env{"TF_CLI_CONFIG_FILE": config} })
}
