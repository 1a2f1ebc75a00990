//go:build unix

package config

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"

	"github.com/terrace-iac/terrace/internal/cloud"
	"github.com/terrace-iac/terrace/internal/diag"
	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/testkit"
)

const faultyFiles = `-- a/sealed.yaml --
key: ENC[AES256_GCM,data:x]
-- a/plain.yaml --
key: x
-- a/runs.hcl --
locals { a = try(run_cmd("absent"), 1) }
-- a/wrong.hcl --
locals { a = local.b }
-- a/depends.hcl --
dependency "up" { config_path = "../up" }
-- a/nested.hcl --
locals { a = read_terragrunt_config("depends.hcl") }
-- a/large.tftpl --
${try(indent(99999999, "x"), "")}
-- up/terragrunt.hcl --
-- bin/sops --
#!/bin/sh
exit 1
`

func TestTryAndCanCatchNoFault(t *testing.T) {
	const caught = ""
	for _, c := range []struct{ expression, path, want string }{
		{`run_cmd("/bin/sh", "-c", "exit 3")`, "", caught},
		{`get_env("UNSET")`, "", caught},
		{`file("absent")`, "", caught},
		{`file("plain.yaml/below")`, "", caught},
		{`read_terragrunt_config("wrong.hcl")`, "", caught},
		{`sops_decrypt_file("absent.yaml")`, "", caught},
		{`sops_decrypt_file("plain.yaml")`, "bin", caught},
		{`yamldecode(sops_decrypt_file("sealed.yaml"))`, "", "sops_decrypt_file failed"},
		{`sops_decrypt_file("plain.yaml")`, "", "sops_decrypt_file failed"},
		{`sops_decrypt_file("sealed.yaml")`, "bin", "sops exited with status 1"},
		{`run_cmd("absent")`, "", "run_cmd failed"},
		{`run_cmd("./plain.yaml")`, "", "run_cmd failed"},
		{`run_cmd("/bin/sh", "-c", "kill -9 $$")`, "", "status 137"},
		{`[for x in [1] : try(run_cmd("absent"), x)]`, "", "run_cmd failed"},
		{`read_terragrunt_config("runs.hcl")`, "", "runs.hcl:1: run_cmd failed"},
		{`read_terragrunt_config("depends.hcl")`, "", "Out of reach"},
		{`read_terragrunt_config("nested.hcl")`, "", "Out of reach"},
		{`read_terragrunt_config("huge.hcl")`, "", "File too large"},
		{`get_aws_account_id()`, "", "get_aws_account_id failed"},
		{`file("huge.hcl")`, "", "the limit"},
		{`indent(99999999, sensitive("x"))`, "", "indent failed"},
		{`templatefile("large.tftpl", {})`, "", "the limit"},
		{`jsondecode(replace(indent(2000, "\n"), " ", "["))`, "", "the limit"},
	} {
		for form, fallback := range map[string]string{`try(%, "other")`: `{"a":"other"}`, `can(%)`: `{"a":false}`} {
			code := strings.Replace(form, "%", c.expression, 1)
			dir := testkit.Tree(t, faultyFiles+"-- a/huge.hcl --\n-- a/terragrunt.hcl --\ninputs = { a = "+code+" }\n")
			if err := errors.Join(os.Chmod(filepath.Join(dir, "bin/sops"), 0o755), os.Truncate(filepath.Join(dir, "a/huge.hcl"), 1<<25)); err != nil {
				t.Fatal(err)
			}
			l := newLoader(dir)
			l.AWS = &cloud.AWS{}
			l.Env = func(context.Context, string) (process.Env, error) {
				if strings.Contains(code, "aws") {
					return nil, errors.New("the login has expired")
				}
				return process.Env{"PATH": filepath.Join(dir, c.path)}, nil
			}
			got := outcome(l, Options{Upstream: func(context.Context, Dependency, bool) (Outputs, error) {
				return Outputs{}, diag.At(hcl.Range{Filename: StackFile}, "Out of reach", "")
			}})
			if (c.want == caught) != (got == fallback) || !strings.Contains(got, c.want) {
				t.Errorf("%s gives %s, want %q", code, got, c.want)
			}
		}
	}
}

func TestTryCatchesNoInterrupt(t *testing.T) {
	dir := testkit.Tree(t, "-- terragrunt.hcl --\nlocals { a = try(run_cmd(\"true\"), 1) }\n")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := newLoader(dir).Load(ctx, filepath.Join(dir, StackFile)); err == nil {
		t.Error("the stack loads")
	}
}
