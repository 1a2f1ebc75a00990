package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/terrace-iac/terrace/internal/broker"
	"github.com/terrace-iac/terrace/internal/plan"
	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/state"
	"github.com/terrace-iac/terrace/internal/testkit"
	"github.com/terrace-iac/terrace/internal/value"
)

func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "terragrunt" { // it is not among those below, which would hide the real one
		main()
	}
	testscript.Main(m, map[string]func(){"terrace": main, broker.HelperName: main})
}

// engineStories are the stories that depend on what an engine writes, prints or does.
var engineStories = []string{
	// Plan files and previews.
	"bundle_again", "bundle_stops", "drift", "inputs", "plan_statuses", "preview_reach", "policy", "review", "secrets", "stale_data",
	"reads", "reads_shapes",
	// Error texts.
	"disable_init", "failures", "lookups", "stale_module_files",
	// States, backends and locks.
	"drift_second_copy", "mv", "mv_resources", "plain_bare", "run_all", "working_copy", "wrong_state_backend", "wrong_state_data_dir",
	// Workspaces.
	"hooked_workspace", "wrong_state_apply_hook", "wrong_state_selected",
	// Flags from the environment.
	"guards_flags",
}

// TestScripts runs each story in testdata/script on the first engine, and engineStories on the others too.
func TestScripts(t *testing.T) {
	t.Parallel()
	dir := filepath.Join("testdata", "script")
	var files []string
	for _, name := range engineStories {
		file := filepath.Join(dir, name+".txtar")
		if _, err := os.Stat(file); err != nil {
			t.Fatalf("engineStories: %v", err)
		}
		files = append(files, file)
	}
	testkit.EachEngine(t, func(t *testing.T, engine string) {
		params := scriptParams(t, engine, nil)
		if engine == testkit.Engine(t) {
			params.Dir = dir
		} else {
			params.Files = files
		}
		testscript.Run(t, params)
	})
}

// runScripts runs the scripts in a folder of testdata on each engine.
func runScripts(t *testing.T, folder string, setup func(t testing.TB) process.Env) {
	testkit.EachEngine(t, func(t *testing.T, engine string) {
		params := scriptParams(t, engine, setup)
		params.Dir = filepath.Join("testdata", folder)
		testscript.Run(t, params)
	})
}

// scriptParams is all that scripts need but their files. setup, if set, adds to their environment.
//
// In a script, $ENGINE is the engine's name, which is also a condition, and `terrace` finds that
// engine through a shim. The shim notes each call as "STACK COMMAND" in $CALLS.
func scriptParams(t *testing.T, engine string, setup func(t testing.TB) process.Env) testscript.Params {
	return testscript.Params{
		RequireUniqueNames: true, Cmds: scriptCommands,
		Condition: func(name string) (bool, error) {
			if name != "tofu" && name != "terraform" {
				return false, fmt.Errorf("unknown condition %q", name)
			}
			return name == engine, nil
		},
		Setup: func(e *testscript.Env) error {
			env := testkit.Env()
			if setup != nil {
				env = env.With(setup(t))
			}
			own, err := scriptEnv(e.WorkDir, engine)
			for name, text := range env.With(own) {
				if name != "TMPDIR" && name != "PWD" {
					e.Setenv(name, text)
				}
			}
			return err
		},
	}
}

const shim = `#!/bin/sh
dir=${PWD#"$WORK"/}
echo "${dir%%/.terragrunt-cache/*} $1" >>"$CALLS"
exec '%s' "$@"
`

// scriptEnv gives a test a home and an engine of its own, in a hidden folder under dir.
func scriptEnv(dir, engine string) (process.Env, error) {
	program, err := exec.LookPath(engine)
	home := filepath.Join(dir, ".tmp", "home")
	path := filepath.Join(home, engine)
	err = errors.Join(err, os.MkdirAll(home, 0o755), os.WriteFile(filepath.Join(home, "calls"), nil, 0o644),
		os.WriteFile(path, []byte(strings.Replace(shim, "'%s'", "'"+program+"'", 1)), 0o755))
	return process.Env{
		"WORK": dir, "ENGINE": engine, "TG_TF_PATH": path, "CALLS": filepath.Join(home, "calls"),
		"HOME": home, "XDG_CACHE_HOME": filepath.Join(home, "cache"), "GORACE": "atexit_sleep_ms=0", "NO_COLOR": "", "FORCE_COLOR": "",
	}, err
}

var scriptCommands = map[string]func(ts *testscript.TestScript, neg bool, args []string){
	// exits CODE PROGRAM ARGS... runs a program, which must exit with that code.
	"exits": func(ts *testscript.TestScript, _ bool, args []string) {
		code := 0
		if err := ts.Exec(args[1], args[2:]...); err != nil {
			exit, ok := errors.AsType[*exec.ExitError](err)
			if !ok {
				ts.Fatalf("%v", err)
			}
			code = exit.ExitCode()
		}
		if strconv.Itoa(code) != args[0] {
			ts.Fatalf("exit code %d, want %s", code, args[0])
		}
	},
	// resources STATE ADDRESS... checks all the managed resources of a state file, or of a stack's folder.
	"resources": func(ts *testscript.TestScript, neg bool, args []string) {
		var got []string
		for _, r := range readState(ts, args[0]).Resources {
			if r.Managed {
				got = append(got, strings.TrimPrefix(r.Address, "terraform_data."))
			}
		}
		expect(ts, neg, sorted(got), sorted(args[1:]))
	},
	// output STATE NAME JSON checks an output in a state.
	"output": func(ts *testscript.TestScript, neg bool, args []string) {
		got := "nothing"
		if v, ok := readState(ts, args[0]).Outputs[args[1]]; ok {
			got = string(value.JSON(v))
		}
		expect(ts, neg, got, args[2])
	},
	// status SUMMARY STACK=STATUS... checks stacks in a JSON summary.
	"status": func(ts *testscript.TestScript, neg bool, args []string) {
		var summary struct {
			Stacks []struct{ Path, Status string }
		}
		ts.Check(json.Unmarshal([]byte(ts.ReadFile(args[0])), &summary))
		var got []string
		for _, s := range summary.Stacks {
			got = append(got, s.Path+"="+s.Status)
		}
		expect(ts, neg, sorted(got), sorted(args[1:]))
	},
	// calls 'STACK COMMAND'... checks all the engine's calls since the last check, in any order.
	// With no arguments there must have been none. `calls reset` only forgets them.
	// Where terrace cannot read the engine's plan files, one show for each plan does not count.
	"calls": func(ts *testscript.TestScript, neg bool, args []string) {
		got := strings.FieldsFunc(ts.ReadFile(ts.Getenv("CALLS")), func(c rune) bool { return c == '\n' })
		ts.Check(os.WriteFile(ts.Getenv("CALLS"), nil, 0o644))
		if slices.Equal(args, []string{"reset"}) {
			return
		}
		if needed := withoutShowsOfPlans(got); len(needed) < len(got) && !readsPlansOf(ts) {
			got = needed
		}
		expect(ts, neg, sorted(got), sorted(args))
	},
	// edit FILE OLD NEW replaces text, which must be there. \n stands for a line end.
	"edit": func(ts *testscript.TestScript, _ bool, args []string) {
		text, old := ts.ReadFile(args[0]), strings.ReplaceAll(args[1], `\n`, "\n")
		if !strings.Contains(text, old) {
			ts.Fatalf("%s does not hold %q", args[0], old)
		}
		ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.ReplaceAll(text, old, strings.ReplaceAll(args[2], `\n`, "\n"))), 0o644))
	},
	// asterragrunt puts a link to terrace on PATH, under that name.
	"asterragrunt": func(ts *testscript.TestScript, _ bool, _ []string) {
		ts.Check(linkAsTerragrunt(ts.Getenv("HOME")))
		ts.Setenv("PATH", ts.Getenv("HOME")+"/as-terragrunt"+string(os.PathListSeparator)+ts.Getenv("PATH"))
	},
	// await FILE waits until a file exists.
	"await": func(ts *testscript.TestScript, _ bool, args []string) {
		if !eventually(func() bool { _, err := os.Stat(ts.MkAbs(args[0])); return err == nil }) {
			ts.Fatalf("%s never appeared", args[0])
		}
	},
}

func linkAsTerragrunt(dir string) error {
	program, err := exec.LookPath("terrace")
	dir = filepath.Join(dir, "as-terragrunt")
	return errors.Join(err, os.Mkdir(dir, 0o755), os.Symlink(program, filepath.Join(dir, "terragrunt")))
}

// withoutShowsOfPlans returns the calls but for the first show after each plan of a stack.
func withoutShowsOfPlans(calls []string) (rest []string) {
	planned := map[string]bool{}
	for _, call := range calls {
		if stack, ok := strings.CutSuffix(call, " plan"); ok {
			planned[stack] = true
		}
		if stack, ok := strings.CutSuffix(call, " show"); ok && planned[stack] {
			planned[stack] = false
			continue
		}
		rest = append(rest, call)
	}
	return rest
}

// readsPlansOf reports whether terrace reads a plan file of the script's engine by itself. The tests
// of package plan see to it that it does for the versions that it knows.
func readsPlansOf(ts *testscript.TestScript) bool {
	dir, err := os.MkdirTemp(ts.Getenv("HOME"), "plan")
	ts.Check(err)
	ts.Check(os.WriteFile(filepath.Join(dir, "main.tf"), []byte(`resource "terraform_data" "it" {}`), 0o644))
	cmd := exec.Command(ts.Getenv("ENGINE"), "plan", "-out=saved")
	cmd.Dir, cmd.Env = dir, testkit.Env().List()
	if out, err := cmd.CombinedOutput(); err != nil {
		ts.Fatalf("%v\n%s", err, out)
	}
	_, err = plan.ReadFile(filepath.Join(dir, "saved"))
	return err == nil
}

// eventually waits for a condition. Its deadline only ends a test that would hang.
func eventually(holds func() bool) bool {
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if holds() {
			return true
		}
	}
	return false
}

func readState(ts *testscript.TestScript, name string) *state.State {
	if !strings.HasSuffix(name, ".tfstate") {
		name = filepath.Join(name, "terraform.tfstate")
	}
	data, _ := os.ReadFile(ts.MkAbs(name)) // no file is no state
	state, err := state.Parse(data)
	ts.Check(err)
	return state
}

func sorted(list []string) string { return strings.Join(slices.Sorted(slices.Values(list)), ", ") }

func expect(ts *testscript.TestScript, neg bool, got, want string) {
	if (got == want) == neg {
		ts.Fatalf("got: %s\nwant (negated: %t): %s", got, neg, want)
	}
}
