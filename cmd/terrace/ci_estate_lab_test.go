//go:build lab

package main

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/state"
	"github.com/terrace-iac/terrace/internal/testkit"
	"github.com/terrace-iac/terrace/internal/testkit/forges"
	"github.com/terrace-iac/terrace/orchestrator"
)

var ciSystems = []string{"github", "gitlab", "azure"}

// buildForCI builds the program as a user would.
func buildForCI(t *testing.T) string {
	program := filepath.Join(t.TempDir(), "terrace")
	testkit.Run(t, ".", "go", "build", "-o", program, ".")
	return program
}

const ciBackend = `
remote_state {
  backend  = "local"
  generate = { path = "backend.tf", if_exists = "overwrite" }
  config   = { path = "%s/states/${path_relative_to_include()}/terraform.tfstate" }
}
`

// ciBlock has jobs install the program, and fail unless they have just the credential of their role.
const ciBlock = `
ci {
  install = "cp '%s' \"$TERRACE_BIN\""
  github {
    plan { steps = [{ run = "test \"$ROLE\" = plan", env = { ROLE = "$${{ secrets.CREDENTIAL }}" } }] }
    apply { steps = [{ run = "test \"$ROLE\" = apply", env = { ROLE = "$${{ secrets.CREDENTIAL }}" } }] }
  }
  gitlab {
    steps = ["test -n \"$CI_ENVIRONMENT_NAME\" || test -z \"$CREDENTIAL$TERRACE_PLAN_KEY\""]
    plan { steps = ["test \"$CREDENTIAL\" = plan"] }
    apply { steps = ["test \"$CREDENTIAL\" = apply"] }
  }
  azure {
    plan { steps = [{ bash = "test \"$ROLE\" = plan", env = { ROLE = "$(CREDENTIAL)" } }] }
    apply { steps = [{ bash = "test \"$ROLE\" = apply", env = { ROLE = "$(CREDENTIAL)" } }] }
  }
}
`

// newCIEstate puts a tree into a folder of a new repository, with a state store that all jobs share.
// The tree must have a root.hcl and a terrace.hcl.
func newCIEstate(t *testing.T, program, system, folder string, files fs.FS) *ciEstate {
	e := &ciEstate{t: t, system: system, work: t.TempDir(), origin: t.TempDir(), home: t.TempDir()}
	e.tree = filepath.Join(e.work, folder)
	e.must(fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case name != "." && entry.IsDir() && entry.Name()[0] == '.':
			return fs.SkipDir
		case !entry.IsDir() && !strings.Contains(name, ".tfstate"): // the demo may have left some
			var data []byte
			data, err = fs.ReadFile(files, name)
			testkit.Write(t, filepath.Join(e.tree, name), string(data))
		}
		return err
	}))
	e.edit("root.hcl", "", fmt.Sprintf(ciBackend, e.home))
	e.edit("terrace.hcl", "", fmt.Sprintf(ciBlock, program))
	own, _ := exec.LookPath("terrace") // the test's own program, which jobs must not find
	path := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool { return dir == filepath.Dir(own) })
	e.env = testkit.Env().With(process.Env{
		"HOME": e.home, "XDG_CACHE_HOME": filepath.Join(e.home, "cache"), "TG_TF_PATH": testkit.Engine(t),
		"PATH": strings.Join(append([]string{filepath.Join(e.home, "bin")}, path...), ":"),
	})
	delete(e.env, "VPC_CIDR")
	e.forge = forges.Start(t)
	e.requireReviewers("required_reviewers")
	testkit.Run(t, e.origin, "git", "init", "--quiet", "--bare")
	e.git("init", "--quiet", "--initial-branch=main")
	e.git("remote", "add", "origin", e.origin)
	return e
}

// requireReviewers sets what GitHub's API would answer about an environment's rules.
func (e *ciEstate) requireReviewers(rule string) {
	gh := filepath.Join(e.home, "bin", "gh")
	testkit.Write(e.t, gh, "#!/bin/sh\necho "+rule+"\n")
	e.must(os.Chmod(gh, 0o755))
}

// edit replaces text in a file of the tree. With no old text, it appends.
func (e *ciEstate) edit(name, old, text string) {
	e.t.Helper()
	name = filepath.Join(e.tree, name)
	was := e.read(name)
	switch {
	case old == "":
		testkit.Write(e.t, name, was+text)
	case strings.Contains(was, old):
		testkit.Write(e.t, name, strings.ReplaceAll(was, old, text))
	default:
		e.t.Fatalf("%s does not hold %q", name, old)
	}
}

func (e *ciEstate) generate(program string, shards int) {
	testkit.Run(e.t, e.tree, program, "ci", e.system, "--write", "--shards", strconv.Itoa(shards))
	e.push("main")
}

func (e *ciEstate) push(branch string) {
	e.git("add", "--all")
	e.git("commit", "--quiet", "--allow-empty", "-m", "change")
	e.git("push", "--quiet", "origin", branch)
}

// states maps each stack that has a state to its version and resources.
func (e *ciEstate) states() map[string]*state.State {
	states, store := map[string]*state.State{}, os.DirFS(filepath.Join(e.home, "states"))
	_ = fs.WalkDir(store, ".", func(name string, _ fs.DirEntry, _ error) error { // there may be no store yet
		if stack, isState := strings.CutSuffix(name, "/terraform.tfstate"); isState {
			data, err := fs.ReadFile(store, name)
			e.must(err)
			state, err := state.Parse(data)
			if e.must(err); state.ManagedCount() > 0 {
				states[stack] = state
			}
		}
		return nil
	})
	return states
}

// changedBy does something, and returns the stacks whose states it wrote.
func (e *ciEstate) changedBy(do func()) string {
	before := e.states()
	do()
	after := e.states()
	maps.DeleteFunc(after, func(stack string, now *state.State) bool {
		return before[stack] != nil && before[stack].Serial == now.Serial
	})
	return strings.Join(slices.Sorted(maps.Keys(after)), " ")
}

// expect runs an event, and checks which jobs failed and which states were written.
func (e *ciEstate) expect(what string, event ciEvent, failed, written string) (r *ciRun) {
	e.t.Helper()
	got := e.changedBy(func() { r = e.run(event) })
	if len(r.jobs) == 0 || r.with("failure") != failed || got != written {
		e.t.Fatalf("%s: the jobs %q failed and %q were written, want %q and %q\njobs: %v\n%s", what, r.with("failure"), got, failed, written, r.jobs, &r.log)
	}
	return r
}

func (e *ciEstate) expectText(what, text, want string) {
	e.t.Helper()
	if !strings.Contains(text, want) {
		e.t.Errorf("%s does not hold %q:\n%s", what, want, text)
	}
}

func (r *ciRun) with(result string) string {
	return strings.Join(slices.DeleteFunc(slices.Sorted(maps.Keys(r.jobs)), func(id string) bool { return r.jobs[id] != result }), " ")
}

// results returns each stack's status and changes in the summaries of some jobs.
func (e *ciEstate) results(r *ciRun, jobs string) map[string]string {
	files, _ := filepath.Glob(filepath.Join(r.artifacts, jobs, "summary.json"))
	results := map[string]string{}
	for _, file := range files {
		var result orchestrator.Result
		e.must(json.Unmarshal([]byte(e.read(file)), &result))
		for _, s := range result.Stacks {
			results[s.Path] += fmt.Sprint(s.Status, s.Changes)
		}
	}
	return results
}

// expectNoSecret checks that bundles are encrypted, and that nothing else has the secret either.
func (e *ciEstate) expectNoSecret(r *ciRun, secret string) {
	e.t.Helper()
	plans := 0
	e.must(filepath.WalkDir(r.artifacts, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text := e.read(name)
		isPlan := slices.Contains([]string{"manifest.json", "review.json", "tfplan.tfplan"}, entry.Name())
		if isPlan {
			plans++
		}
		if strings.Contains(text, secret) || (isPlan && !strings.HasPrefix(text, "age-encryption.org/")) {
			e.t.Errorf("%s is not encrypted, or holds a secret", name)
		}
		return nil
	}))
	if log := r.log.String(); plans == 0 || strings.Contains(log, secret) || strings.Contains(log, ciKey) {
		e.t.Errorf("there are %d files of bundles, or the log holds a secret:\n%s", plans, log)
	}
}
