package orphan

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/journal"
	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/project"
	"github.com/terrace-iac/terrace/internal/stack"
	"github.com/terrace-iac/terrace/internal/testkit"
	"github.com/terrace-iac/terrace/internal/testkit/httpstate"
	"github.com/terrace-iac/terrace/internal/tree"
)

const (
	included = `include "root" { path = find_in_parent_folders("root.hcl") }` + "\n"
	empty    = `{"version": 4, "serial": 9, "lineage": "a"}`
)

func stateWith(id string) string {
	return fmt.Sprintf(`{"version": 4, "serial": 1, "lineage": %q, "resources": [{"mode": "managed", "type": "terraform_data", "name": "it",
"provider": "provider[\"terraform.io/builtin/terraform\"]", "instances": [{"schema_version": 0, "attributes": {"id": %[1]q}}]}]}`, id)
}

// A repo has the stacks live/a and live/b, with a resource each in a state under states/.
type repo struct {
	*testing.T
	root, engine, auth string
	env                process.Env
}

func rootFile(backend, config string) string {
	return `locals { place = "${read_terragrunt_config(find_in_parent_folders("env.hcl")).locals.tier}-${basename(get_terragrunt_dir())}" }
remote_state {
  backend  = "` + backend + `"
  generate = { path = "backend.tf", if_exists = "overwrite" }
  config   = { ` + config + ` }
}
`
}

func newRepo(t *testing.T) *repo {
	r := &repo{T: t, engine: testkit.IdleEngine(t), env: testkit.Env(), root: testkit.Tree(t, `-- terrace.hcl --
-- .gitignore --
*.tfstate
-- root.hcl --
`+rootFile("local", `path = "${get_parent_terragrunt_dir()}/states/${local.place}.tfstate"`)+`-- live/env.hcl --
locals { tier = "dev" }
-- live/a/main.tf --
-- live/b/main.tf --
-- live/a/terragrunt.hcl --
`+included+"-- live/b/terragrunt.hcl --\n"+included+"-- states/dev-a.tfstate --\n"+stateWith("a")+"\n-- states/dev-b.tfstate --\n"+stateWith("b"))}
	r.git("init", "-q")
	r.commit()
	return r
}

func (r *repo) git(args ...string)      { testkit.Run(r, r.root, "git", args...) }
func (r *repo) write(name, text string) { testkit.Write(r, filepath.Join(r.root, name), text) }

func (r *repo) commit() {
	r.git("add", "-A")
	r.git("commit", "-qm", "a change", "--allow-empty")
}

func (r *repo) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *repo) remove(name string) { r.must(os.RemoveAll(filepath.Join(r.root, name))) }

func (r *repo) ran(command, path, location string) {
	j, id := journal.Journal{Dir: filepath.Join(r.root, project.DataDir)}, command+location
	r.must(j.Start(journal.Run{ID: id, Command: strings.Fields(command)}))
	r.must(j.Record(id, journal.Stack{Path: path, Status: "succeeded", State: location}))
}

func (r *repo) tree(offline bool) *tree.Tree {
	p, err := project.Load(r.root)
	r.must(err)
	scope := stack.Scope{
		Settings: api.Settings{Engine: r.engine, AuthCommand: r.auth, Env: r.env}, Root: r.root, Dir: r.root, Args: []string{"plan"}, Many: true,
	}
	if offline {
		scope.Effects = config.NoEffects
	}
	return tree.New(stack.NewLocator(p, scope, stack.NewTools(0)))
}

// want checks the orphans, each as "PATH STATE RESOURCES".
func (r *repo) want(offline bool, want ...string) []Orphan {
	r.Helper()
	orphans, err := Find(r.Context(), r.tree(offline))
	r.must(err)
	var got []string
	for _, o := range orphans {
		got = append(got, fmt.Sprint(o.Path, " ", strings.TrimSuffix(filepath.Base(o.Location.Place), ".tfstate"), " ", o.Resources))
	}
	if strings.Join(got, "; ") != strings.Join(want, "; ") {
		r.Errorf("offline %t: got %q, want %q", offline, got, want)
	}
	return orphans
}

func TestLocalStates(t *testing.T) {
	for name, c := range map[string]struct {
		do   func(r *repo)
		want []string
	}{
		"nothing removed": {func(r *repo) { r.ran("apply", "live/a", "<root>/states/dev-a.tfstate") }, nil},
		"not committed":   {func(r *repo) { r.remove("live/b") }, []string{"live/b dev-b 1"}},
		"destroyed first": {func(r *repo) { r.write("states/dev-b.tfstate", empty); r.remove("live/b") }, nil},
		"damaged state":   {func(r *repo) { r.write("states/dev-b.tfstate", "{"); r.remove("live/b") }, []string{"live/b dev-b -1"}},
		"renamed":         {func(r *repo) { r.git("mv", "live/b", "live/c"); r.commit() }, []string{"live/b dev-b 1"}},
		"moved with its key": {func(r *repo) {
			r.write("live/deep/x", "")
			r.git("mv", "live/b", "live/deep/b")
		}, nil},
		"gone with all that it read, some commits ago": {func(r *repo) {
			r.git("rm", "-qr", "live", "root.hcl")
			r.commit()
			r.write("root.hcl", "broken {")
			r.commit()
		}, []string{"live/a dev-a 1", "live/b dev-b 1"}},
		"brought back": {func(r *repo) {
			r.git("rm", "-qr", "live/b")
			r.commit()
			r.git("checkout", "-q", "HEAD~", "--", "live/b")
		}, nil},
		"removed in a merged branch": {func(r *repo) {
			r.git("checkout", "-qb", "side")
			r.git("rm", "-qr", "live/b")
			r.commit()
			r.git("checkout", "-q", "-")
			r.git("merge", "-q", "--no-ff", "-m", "merge", "side")
		}, []string{"live/b dev-b 1"}},
		"a state in its own folder": {func(r *repo) {
			r.write("own/terragrunt.hcl", `terraform { source = "git::https://example.invalid/never-fetched" }`)
			r.write("own/terraform.tfstate", stateWith("own"))
			r.commit()
			r.git("rm", "-qr", "own")
		}, []string{"own terraform 1"}},
		"no git": {func(r *repo) {
			r.ran("apply", "live/b", "<root>/states/dev-b.tfstate")
			r.remove(".git")
			r.remove("live/b")
		}, []string{"live/b dev-b 1"}},
		"a key changed through a file that is read": {func(r *repo) {
			r.write("live/env.hcl", `locals { tier = "test" }`)
			r.commit()
			r.write("states/test-a.tfstate", stateWith("a")) // as after init -migrate-state
		}, []string{"live/b dev-b 1"}},
		"a key changed, by the journal": {func(r *repo) {
			r.write("states/first.tfstate", stateWith("first"))
			r.ran("apply", "live/a", "<root>/states/first.tfstate")
		}, []string{"live/a first 1"}},
		"another workspace": {func(r *repo) {
			r.write("live/a/terraform.tfstate.d/blue/terraform.tfstate", stateWith("blue"))
			r.ran("apply", "live/a", "<root>/live/a/terraform.tfstate.d/blue/terraform.tfstate")
		}, nil},
		"a key from the environment": {func(r *repo) {
			r.write("live/env.hcl", `locals { tier = get_env("TIER", "dev") }`)
			r.write("states/prod-a.tfstate", stateWith("prod"))
			r.ran("apply", "live/a", "<root>/states/prod-a.tfstate")
		}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRepo(t)
			c.do(r)
			for _, offline := range []bool{true, false, false} { // the last one remembers
				r.want(offline, c.want...)
			}
		})
	}
}

func TestAnOwnerThatGoesIsMissed(t *testing.T) {
	r := newRepo(t)
	r.write("live/deep/b/terragrunt.hcl", included)
	r.remove("live/b")
	r.want(false)
	r.remove("live/deep")
	r.want(false, "live/b dev-b 1")
}

func TestAShallowCloneIsSearchedAsFarAsItGoes(t *testing.T) {
	origin := newRepo(t)
	origin.git("add", "-f", "states")
	origin.git("rm", "-qr", "live/b")
	origin.commit()
	for depth, want := range map[string][]string{"1": nil, "2": {"live/b dev-b 1"}} {
		clone := &repo{T: t, env: origin.env, root: testkit.Tree(t, "")}
		clone.git("clone", "-q", "--depth", depth, "file://"+origin.root, ".")
		clone.want(true, want...)
	}
}

func TestAnOldStacksCommandsDoNotRun(t *testing.T) {
	r := newRepo(t)
	mark := filepath.Join(r.root, "ran")
	command := fmt.Sprintf("locals { x = run_cmd(\"touch\", %q) }\n", mark)
	r.write("live/b/terragrunt.hcl", included+command)
	r.write("live/c/terragrunt.hcl", command+"remote_state {\n  backend = \"local\"\n  config = { path = local.x }\n}\n")
	r.commit()
	r.remove("live/b")
	r.remove("live/c")
	if r.want(false, "live/b dev-b 1"); fsys.Exists(mark) {
		t.Error("a command ran")
	}
}

func TestAnOldStackMayAskForTheAccountAndRunsNoCommandForIt(t *testing.T) {
	sts := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `<GetCallerIdentityResponse><GetCallerIdentityResult><Account>123</Account><Arn>arn:aws:iam::123:root</Arn>`+
			`<UserId>123</UserId></GetCallerIdentityResult></GetCallerIdentityResponse>`)
	}))
	defer sts.Close()
	r := newRepo(t)
	r.env = r.env.With(process.Env{
		"AWS_ENDPOINT_URL": sts.URL, "AWS_EC2_METADATA_DISABLED": "true", "AWS_REGION": "us-east-1", "AWS_ACCESS_KEY_ID": "a", "AWS_SECRET_ACCESS_KEY": "b",
	})
	mark := filepath.Join(r.root, "ran")
	r.write("accounts/123.hcl", fmt.Sprintf("locals {\n  name = \"main\"\n  x = run_cmd(\"touch\", %q)\n}\n", mark))
	r.write("states/main.tfstate", stateWith("main"))
	r.write("live/c/main.tf", "")
	r.write("live/c/terragrunt.hcl", `locals { account = read_terragrunt_config("../../accounts/${get_aws_account_id()}.hcl") }
remote_state {
  backend  = "local"
  generate = { path = "backend.tf", if_exists = "overwrite" }
  config   = { path = "../../states/${local.account.locals.name}.tfstate" }
}`)
	r.commit()
	r.remove("live/c")
	if r.want(false, "live/c main 1"); fsys.Exists(mark) {
		t.Error("a command ran")
	}
}

func TestTheAuthCommandRunsNoOldScript(t *testing.T) {
	r := newRepo(t)
	mark := filepath.Join(r.root, "ran")
	r.auth = `sh -c 'if test -f auth.sh; then sh auth.sh; fi; echo {}'`
	r.write("live/b/auth.sh", "touch "+mark)
	r.commit()
	r.remove("live/b")
	if r.want(false, "live/b dev-b 1"); fsys.Exists(mark) {
		t.Error("the script ran")
	}
}

func TestAnOldStackChoosesNoProgramForTheEngine(t *testing.T) {
	server, r := httpstate.Start(t), newRepo(t)
	r.engine = testkit.Engine(t)
	mark, program := filepath.Join(r.root, "ran"), filepath.Join(r.root, "tools", r.engine)
	r.must(fsys.Replace(program, []byte("#!/bin/sh\n: >"+mark+"\n"), 0o755))
	root := rootFile("http", `address = "`+server.URL+`/${local.place}"`)
	r.write("root.hcl", root)
	r.remove("states")
	for name, code := range map[string]string{
		"path": included + fmt.Sprintf("terraform {\nextra_arguments \"x\" {\ncommands = [\"init\"]\nenv_vars = { PATH = %q }\n}\n}", filepath.Dir(program)),
		"key":  strings.Replace(root, "  config ", fmt.Sprintf("  encryption = { key_provider = \"external\", command = [%q] }\n  config ", program), 1),
	} {
		server.SetState("dev-"+name, []byte(stateWith(name)))
		r.write("live/"+name+"/terragrunt.hcl", code)
	}
	r.commit()
	r.remove("live/path")
	r.remove("live/key")
	// The second is read with the settings of a stack that is still there.
	if r.want(false, "live/key dev-key 1", "live/path dev-path 1"); fsys.Exists(mark) {
		t.Error("the program ran")
	}
}

func TestAQuietTreeIsNotLoaded(t *testing.T) {
	r := newRepo(t)
	r.write("states/dev-b.tfstate", empty)
	r.remove("live/b")
	r.commit()
	r.ran("apply", "live/a", "<root>/states/dev-a.tfstate")
	tr := r.tree(false)
	if orphans, err := FindBeside(t.Context(), tr, nil); len(orphans) > 0 || err != nil || tr.Locator.Loader.Parses() > 0 {
		t.Errorf("got %v, %v, with %d files parsed", orphans, err, tr.Locator.Loader.Parses())
	}
	// What is cleared is not looked at again.
	r.write("states/dev-b.tfstate", "{")
	r.want(false)
	r.write(".terrace/orphans.json", "damaged")
	r.want(false, "live/b dev-b -1")
}

func TestRemoteStates(t *testing.T) {
	testkit.EachEngine(t, func(t *testing.T, engine string) {
		server, r := httpstate.Start(t), newRepo(t)
		r.engine = engine
		server.SetState("dev-b", []byte(stateWith("b")))
		r.write("root.hcl", rootFile("http", `address = "`+server.URL+`/${local.place}"`))
		r.remove("states")
		r.commit()
		r.remove("live/b")
		r.commit()

		// Offline, a state that was not read is news for one commit.
		if o := r.want(true, "live/b dev-b -1"); len(o) == 1 && !strings.Contains(o[0].Message(), "may still hold") {
			t.Errorf("the message is %q", o[0].Message())
		}
		r.commit()
		r.want(true)
		r.want(false, "live/b dev-b 1")

		// The journal's word lasts until the state is seen to be empty. Another stack lends its settings.
		r.remove(".git")
		r.ran("apply", "live/b", server.URL+"/dev-b")
		r.want(true, "live/b dev-b -1")
		r.want(false, "live/b dev-b 1")
		server.SetState("dev-b", []byte(empty))
		r.want(false)
		r.want(true)
		r.ran("destroy", "live/c", server.URL+"/dev-c")
		r.want(true)
	})
}

func TestAMoveThatBrokeOffIsNamed(t *testing.T) {
	r := newRepo(t)
	r.git("mv", "live/b", "live/my c")
	r.must(journal.Journal{Dir: filepath.Join(r.root, project.DataDir)}.Start(journal.Run{ID: "m", Command: []string{"mv", "live/b", "live/my c"}}))
	if o := r.want(true, "live/b dev-b 1"); len(o) == 1 && !strings.Contains(o[0].Message(), "`terrace mv live/b 'live/my c'`") {
		t.Errorf("the message is %q", o[0].Message())
	}
}
