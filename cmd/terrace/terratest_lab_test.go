//go:build lab && unix

package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/testkit"
)

// Terratest has a module of its own in testdata, so that it is none of terrace's dependencies.
func TestTerratestDrivesTerrace(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	own, err := scriptEnv(home, testkit.Engine(t))
	if err != nil {
		t.Fatal(err)
	}
	if err := linkAsTerragrunt(home); err != nil {
		t.Fatal(err)
	}
	dir, client := filepath.Join("testdata", "terratest"), filepath.Join(home, "client")
	testkit.Run(t, dir, "go", "test", "-c", "-o", client)
	env := testkit.Env().With(own).With(process.Env{"PATH": home + "/as-terragrunt" + string(os.PathListSeparator) + os.Getenv("PATH")})
	if out, err := process.Output(t.Context(), process.Command{Path: client, Dir: dir, Env: env}); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}
