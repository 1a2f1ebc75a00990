//go:build aws && unix

package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/testkit"
	"github.com/terrace-iac/terrace/internal/testkit/moto"
)

// TestAWSTree runs real AWS stacks, each story on a blank account of its own.
func TestAWSTree(t *testing.T) {
	runScripts(t, "aws_tree", func(t testing.TB) process.Env {
		return moto.Start(t).With(process.Env{"TF_CLI_CONFIG_FILE": os.Getenv("TERRACE_TEST_CLI_CONFIG")})
	})
}

func TestThePageOfTwoAccountsWorks(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	env := moto.Start(t).With(process.Env{"TF_CLI_CONFIG_FILE": os.Getenv("TERRACE_TEST_CLI_CONFIG"), "TG_TF_PATH": testkit.Engine(t), "XDG_CACHE_HOME": t.TempDir()})
	overHTTP := []string{"use_lockfile = true", "use_lockfile = true\nskip_bucket_enforced_tls = true"} // moto has no TLS
	if out, err := followPage(t, "aws.md", dir, env, overHTTP...); err != nil || !slices.Contains(rows(string(out)), "envs/prod/app succeeded 1 0 0") {
		t.Fatalf("%v\n%s", err, out)
	}
	for name, account := range map[string]string{"dev": "111111111111", "prod": "222222222222"} {
		if out, _ := runIn(filepath.Join(dir, "envs", name, "app"), env, "terrace", "state", "pull"); !strings.Contains(out, ":"+account+":security-group/") {
			t.Errorf("%s is not in its account:\n%s", name, out)
		}
	}
}
