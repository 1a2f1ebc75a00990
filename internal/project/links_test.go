package project

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/terrace-iac/terrace/internal/testkit"
)

func linkedTrees(t *testing.T) string {
	t.Helper()
	dir := testkit.Tree(t, "-- tree/terrace.hcl --\n"+
		environment("prod", "envs/prod", "protected = true")+environment("dev", "envs/dev", "")+`policy { paths = ["policy"] }
-- tree/envs/prod/db/terragrunt.hcl --
-- tree/envs/dev/db/terragrunt.hcl --
-- other/terrace.hcl --
-- broken/terrace.hcl --
environment {
-- broken/db/terragrunt.hcl --
`)
	for link, target := range map[string]string{
		"tree/envs/dev/to-prod": "../prod/db", "tree/envs/prod/to-dev": "../dev/db", "tree/live": "envs/prod", "tree/twice": "live/db",
		"tree/to-dev": "envs/dev/db", "alias": "tree", "other/prod": "../tree/envs/prod/db", "other/broken": "../broken/db",
	} {
		if err := os.Symlink(target, filepath.Join(dir, link)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestAProtectedStackIsSoBehindAnyLink(t *testing.T) {
	dir := linkedTrees(t)
	for _, c := range []struct {
		from, stack string
		protected   bool
	}{
		{"tree", "tree/envs/dev/db", false},
		{"tree", "tree/to-dev", false},
		{"alias", "alias/envs/dev/db", false},
		{"alias", "alias/envs/prod/db", true},
		{"tree", "tree/envs/dev/to-prod", true},
		{"tree", "tree/envs/prod/to-dev", true},
		{"tree", "tree/live/db", true},
		{"tree", "tree/twice", true},
		{"tree/live/db", "tree/live/db", true},
		{"other", "other/prod", true},
		{"other/prod", "other/prod", true},
		{"other", "other/broken", true},
	} {
		p, err := Load(filepath.Join(dir, c.from))
		if err != nil {
			t.Fatal(err)
		}
		if got := p.Environment(filepath.Join(dir, c.stack)); got.Protected != c.protected {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}

func TestPoliciesHoldBehindALink(t *testing.T) {
	dir := linkedTrees(t)
	for from, want := range map[string]string{"other/prod": "tree/policy", "tree/live/db": "tree/policy", "alias": "alias/policy"} {
		p, err := Load(filepath.Join(dir, from))
		if err != nil || !slices.Equal(p.PolicyPaths(), []string{filepath.Join(dir, want)}) {
			t.Errorf("from %s: got %+v, %v", from, p, err)
		}
	}
	if _, err := Load(filepath.Join(dir, "other/broken")); err == nil {
		t.Error("a terrace.hcl that cannot be read is passed over")
	}
}
