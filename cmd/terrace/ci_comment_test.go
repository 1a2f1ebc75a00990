package main

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/testkit"
	"github.com/terrace-iac/terrace/internal/testkit/forges"
)

// runIn returns all that a command prints, and whether it succeeded.
func runIn(dir string, env process.Env, program string, args ...string) (string, bool) {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = dir, testkit.Env().With(process.Env{"GORACE": "atexit_sleep_ms=0"}).With(env).List()
	out, err := cmd.CombinedOutput()
	return string(out), err == nil
}

func TestComment(t *testing.T) {
	t.Parallel()
	diff, _ := json.Marshal(strings.Repeat("  + a line of a long diff\n", 20_000))
	dir := testkit.Tree(t, "-- a/terrace.hcl --\n-- b/terrace.hcl --\n-- fork.json --\n"+`{"pull_request": {"head": {"repo": {"full_name": "other/estate"}}}}`+"\n-- s.json --\n"+
		fmt.Sprintf(`{"format_version": 1, "command": "plan", "stacks": [{"path": "net", "status": "planned", "diff": %s}]}`, diff))
	testkit.Run(t, dir, "git", "init", "--quiet")
	tokens := process.Env{"GITHUB_TOKEN": forges.Token, "GITLAB_TOKEN": forges.Token, "SYSTEM_ACCESSTOKEN": forges.Token}
	fork := process.Env{"GITHUB_EVENT_PATH": filepath.Join(dir, "fork.json"), "CI_MERGE_REQUEST_SOURCE_PROJECT_ID": "2", "SYSTEM_PULLREQUEST_ISFORK": "True"}
	noPull := process.Env{"GITHUB_REF": "refs/heads/main", "CI_MERGE_REQUEST_IID": "", "SYSTEM_PULLREQUEST_PULLREQUESTID": ""}
	for system, least := range map[string]int{"github": 60_000, "gitlab": 400_000, "azure": 140_000} {
		server := forges.Start(t)
		for _, c := range []struct {
			tree, args string
			env        process.Env
			ok         bool
			want       string
		}{
			{"a", "../s.json", nil, false, "may not comment"},
			{"a", "../s.json", fork, true, "the job of a fork"},
			{"a", "../s.json", noPull, true, "No comment is posted"},
			{"a", "../s.json", tokens, true, "up to date"},
			{"b", "../s.json", tokens, true, "up to date"},
			{"a", "--missing=pr-prod", tokens, true, "up to date"},
		} {
			if out, ok := runIn(filepath.Join(dir, c.tree), server.Env(system).With(c.env), "terrace", "ci", "comment", c.args); ok != c.ok || !strings.Contains(out, c.want) {
				t.Errorf("%s, %+v: %s", system, c, out)
			}
		}
		if got := server.Comments(); len(got) != 2 || !strings.Contains(got[0].Text, "No result from: pr-prod") || len(got[1].Text) < least {
			t.Errorf("%s: got %.300v", system, got)
		}
	}
}
