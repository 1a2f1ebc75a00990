package orchestrator_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/terrace-iac/terrace/internal/testkit"
	"github.com/terrace-iac/terrace/orchestrator"
)

// Every secret has the word in it. In these texts, IT stands for a value that is on its way.
const secretWord = "hush"

var (
	secretSpellings = []string{"hush%d", "hush&<%d>", `hush \"%d\" and more`, `hush-%d\nhush-second-line`, "$${hush%d}"}
	inStackFile     = []string{"IT", `"user:${IT}@host"`, "upper(IT)", "base64encode(IT)", "{ nested = [IT] }", `run_cmd("echo", upper(IT))`}
	inModule        = []string{"IT", "base64encode(IT)", `upper("x-${IT}")`, "jsonencode({ key = IT })", "urlencode(IT)", `replace(IT, "/[0-9]/", "")`}
	// Each keeps the value in the state, and has terraform_data.it.
	keepers = []string{
		`resource "terraform_data" "it" { input = IT }`,
		`resource "terraform_data" "it" { triggers_replace = { open = "visible", list = [IT] } }`,
		"resource \"terraform_data\" \"it\" {\nfor_each = toset([IT])\ninput = each.key\n}",
		"resource \"terraform_data\" \"it\" {\ntriggers_replace = IT\nprovisioner \"local-exec\" { command = \"echo ${base64encode(IT)}\" }\n}",
		"module \"child\" {\nsource = \"../child\"\nit = IT\n}",
	}
)

const (
	secretOrigin = `
-- child/main.tf --
variable "it" {}
resource "terraform_data" "it" { input = "${var.it}\nand a second line" }
-- s0/terragrunt.hcl --
-- s0/main.tf --
output "it" {
  value     = local.secret
  sensitive = true
}
output "user" {
  value     = "postgres"
  sensitive = true
}
output "host" { value = "db.internal" }
-- bystander/terragrunt.hcl --
dependency "s0" { config_path = "../s0" }
inputs = { host = dependency.s0.outputs.host }
-- bystander/main.tf --
variable "host" {}
resource "terraform_data" "postgres" { input = "postgres://${var.host}/postgresql-tcp" }
`
	secretTaker = `
-- s%[1]d/terragrunt.hcl --
dependency "from" { config_path = "../s%[2]d" }
inputs = { it = %[3]s }
-- s%[1]d/main.tf --
variable "it" {}
locals { made = %[4]s }
%[5]s
output "it" { value = local.made }
`
)

// leakIn returns a part of text that has the word, in clear or under any layers of base64.
func leakIn(text string) string {
	if at := strings.Index(strings.ToLower(text), secretWord); at >= 0 {
		return text[max(0, at-200):min(len(text), at+50)]
	}
	for _, encoded := range regexp.MustCompile(`[A-Za-z0-9+/]{8,}`).FindAllString(text, -1) {
		if decoded, _ := base64.RawStdEncoding.DecodeString(encoded); leakIn(string(decoded)) != "" {
			return encoded
		}
	}
	return ""
}

// TestSecretsStayHiddenOnAnyRoute creates, rotates, removes and destroys them.
func TestSecretsStayHiddenOnAnyRoute(t *testing.T) {
	t.Parallel()
	testkit.EachEngine(t, func(t *testing.T, engine string) {
		random := rand.New(rand.NewPCG(testkit.Seed(t), 0))
		pick := func(choices []string, it string) string {
			return strings.ReplaceAll(choices[random.IntN(len(choices))], "IT", it)
		}
		const takers = 5
		files := secretOrigin
		for i := 1; i <= takers; i++ {
			files += fmt.Sprintf(secretTaker, i, random.IntN(i), pick(inStackFile, "dependency.from.outputs.it"),
				pick(inModule, "var.it"), pick(keepers, "local.made"))
		}
		dir := testkit.Tree(t, files)
		rotate := func() {
			testkit.Write(t, dir+"/s0/secret.tf", fmt.Sprintf(`locals { secret = "`+pick(secretSpellings, "")+`" }`, random.Uint32()))
		}
		run := func(args ...string) (bystander string) {
			t.Helper()
			req, shown := request(dir, engine, args...), &strings.Builder{}
			req.OnEvent = func(e orchestrator.Event) {
				if shown.WriteString(e.Text + "\n"); e.Stack == "bystander" {
					bystander += e.Text + "\n"
				}
			}
			perform := orchestrator.Run
			if args[0] == "drift" {
				perform = func(ctx context.Context, req orchestrator.Request) (*orchestrator.Result, error) {
					return orchestrator.Drift(ctx, req, orchestrator.DriftOptions{})
				}
			}
			result, err := perform(t.Context(), req)
			if err != nil {
				t.Fatalf("%v: %v\nin the tree%s", args, err, files)
			}
			summary, _ := json.Marshal(result)
			if leak := leakIn(shown.String() + string(summary)); leak != "" {
				t.Fatalf("%v shows:\n%s\nin the tree%s", args, leak, files)
			}
			return bystander
		}

		rotate()
		run("plan")
		if shown := run("apply"); !strings.Contains(shown, `"postgres://db.internal/postgresql-tcp"`) || strings.Contains(shown, "sensitive") {
			t.Errorf("a stack that got no secret shows:\n%s", shown)
		}
		rotate()
		run("plan")
		run("apply", []string{"-json", "-no-color"}[random.IntN(2)])
		run("show")
		testkit.Write(t, fmt.Sprintf("%s/s%d/terragrunt.hcl", dir, takers), "")
		testkit.Write(t, fmt.Sprintf("%s/s%d/main.tf", dir, takers), `resource "terraform_data" "other" {}`)
		run("drift")
		run("destroy")

		err := filepath.WalkDir(dir+"/.terrace", func(path string, _ fs.DirEntry, err error) error {
			if data, _ := os.ReadFile(path); leakIn(string(data)) != "" {
				t.Errorf("%s holds %s\nin the tree%s", path, leakIn(string(data)), files)
			}
			return err
		})
		if err != nil {
			t.Error(err)
		}
	})
}
