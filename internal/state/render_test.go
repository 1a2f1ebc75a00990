package state

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"pgregory.net/rapid"

	"github.com/terrace-iac/terrace/internal/testkit"
	"github.com/terrace-iac/terrace/internal/value"
)

func TestForEngine(t *testing.T) {
	for _, c := range [][3]string{
		{"s3", `bucket = "b", skip_bucket_versioning = true, s3_bucket_tags = {}, skip_credentials_validation = true`, `bucket = "b", skip_credentials_validation = true`},
		{"s3", `lock_table = "old", dynamodb_table = "new"`, `dynamodb_table = "old"`},
		{"s3", `lock_table = "", dynamodb_table = "new"`, `dynamodb_table = "new"`},
		{"gcs", `bucket = "b", project = "p", location = "eu"`, `bucket = "b"`},
		{"azurerm", `key = "k", location = "eastus"`, `key = "k"`},
		{"http", `project = "p", lock_table = "t"`, `project = "p", lock_table = "t"`},
	} {
		given := config(t, c[0], c[1])
		if got := given.ForEngine().Settings; !maps.EqualFunc(got, members(t, c[2]), cty.Value.RawEquals) {
			t.Errorf("%s: got %#v", c[1], got)
		}
		if !maps.EqualFunc(given.Settings, members(t, c[1]), cty.Value.RawEquals) {
			t.Errorf("%s: the original changed", c[1])
		}
	}
}

func TestBlock(t *testing.T) {
	got := block(t, config(t, "cloud", `organization = "o", token = null, workspaces = { name = "w" }`),
		members(t, `key_provider = "pbkdf2", passphrase = "p", enforced = true`))
	const want = `terraform {
  cloud {
    organization = "o"
    workspaces {
      name = "w"
    }
  }
  encryption {
    key_provider "pbkdf2" "default" {
      passphrase = "p"
    }
    method "aes_gcm" "default" {
      keys = key_provider.pbkdf2.default
    }
    state {
      method   = method.aes_gcm.default
      enforced = true
    }
    plan {
      method   = method.aes_gcm.default
      enforced = true
    }
  }
}
`
	if got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestBlockRefuses(t *testing.T) {
	local := Backend{Type: "local"}
	for want, c := range map[string]struct {
		Backend
		encryption string
	}{
		"not the name of a backend":   {Backend{Type: `s3" {`}, ""},
		`"a b" is not the name`:       {config(t, "s3", `"a b" = 1`), ""},
		`"key" is not known yet`:      {Backend{"s3", map[string]cty.Value{"key": cty.DynamicVal}}, ""},
		"needs a key_provider":        {local, `passphrase = "hunter2"`},
		`{ method = "unencrypted" }`:  {local, `key_provider = "pbkdf2", fallback = "hunter2"`},
		"enforced must be true or fa": {local, `key_provider = "pbkdf2", enforced = "hunter2"`},
	} {
		_, err := c.Block(members(t, c.encryption))
		wantError(t, err, want)
	}
}

func hostileText() *rapid.Generator[string] {
	pieces := rapid.SampledFrom([]string{"$", "%", "{", "}", "${", "%{", "~", `"`, `\`, "\n", "\r", "\t", "\x00", "#", "/*", "<<E", " ", "é", "\u2028", "😀", "for", "null", "a"})
	return rapid.Map(rapid.SliceOfN(pieces, 0, 6), func(parts []string) string { return strings.Join(parts, "") })
}

func hostileValue(t *rapid.T, depth int) cty.Value {
	child := rapid.Custom(func(t *rapid.T) cty.Value { return hostileValue(t, depth-1) })
	switch rapid.IntRange(0, min(4, 2+2*depth)).Draw(t, "kind") {
	case 0:
		return cty.StringVal(hostileText().Draw(t, "text"))
	case 1:
		return cty.NumberIntVal(rapid.Int64().Draw(t, "number"))
	case 2:
		return cty.BoolVal(rapid.Bool().Draw(t, "flag"))
	case 3:
		return cty.TupleVal(rapid.SliceOfN(child, 0, 3).Draw(t, "items"))
	}
	return cty.ObjectVal(rapid.MapOfN(hostileText(), child, 0, 3).Draw(t, "members"))
}

func TestSettingsStayData(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) cty.Value { return hostileValue(t, 2) }), 20, 20).Draw(t, "values")
		for _, want := range append(values, cty.ObjectVal(map[string]cty.Value{"for": cty.True})) {
			text := Backend{"http", map[string]cty.Value{"headers": want}}.ConfigFile()
			file, diags := hclsyntax.ParseConfig(text, "backend.hcl", hcl.InitialPos)
			if diags.HasErrors() {
				t.Fatalf("%v in\n%s", diags, text)
			}
			attributes, _ := file.Body.JustAttributes()
			if got, diags := attributes["headers"].Expr.Value(nil); diags.HasErrors() || len(attributes) != 1 || !got.RawEquals(want) {
				t.Fatalf("got %#v, %v from\n%s", got, diags, text)
			}
		}
	})
}

func TestEngineTakesHostileSettings(t *testing.T) {
	testkit.EachEngine(t, func(t *testing.T, name string) {
		const file = "a\"${b} $${c} %{ if d }\\n\n} é #.tfstate"
		for _, generated := range []bool{true, false} {
			engine := program{t, name, testkit.Tree(t, "-- main.tf --\noutput \"o\" { value = 1 }"), testkit.Env()}
			c := Backend{"local", map[string]cty.Value{"path": cty.StringVal(filepath.Join(engine.dir, file))}}
			if generated {
				testkit.Write(t, filepath.Join(engine.dir, "backend.tf"), block(t, c, nil))
				engine.run("init")
			} else {
				testkit.Write(t, filepath.Join(engine.dir, "backend.tf"), block(t, Backend{Type: "local"}, nil))
				testkit.Write(t, filepath.Join(engine.dir, "settings.hcl"), string(c.ConfigFile()))
				engine.run("init", "-backend-config=settings.hcl")
			}
			engine.run("apply", "-auto-approve")
			if state, err := new(Client).Direct(c, engine.env).Read(t.Context(), ""); !state.Exists() {
				t.Errorf("generated %v: no state at the path: %v", generated, err)
			}
		}
	})
}

// The engine decodes a backend's settings before it records them or turns to the store, so a
// failure that is not about the settings shows that it took them.
func TestEngineTakesNestedBlocks(t *testing.T) {
	testkit.EachEngine(t, func(t *testing.T, name string) {
		for want, c := range map[string]Backend{
			"127.0.0.1:1/.well-known": config(t, "remote", `hostname = "127.0.0.1:1", organization = "o", workspaces = { name = "w" }`),
			"exec authentication plugin": config(t, "kubernetes", `secret_suffix = "s", host = "https://127.0.0.1:1"
				exec = [{ api_version = "client.authentication.k8s.io/v1beta1", command = "no-such-plugin" }]`),
			"must not be quoted": config(t, "local", `"path = 1\nworkspace_dir" = "w"`),
		} {
			engine := program{t, name, t.TempDir(), testkit.Env()}
			testkit.Write(t, filepath.Join(engine.dir, "backend.tf"), block(t, Backend{Type: c.Type}, nil))
			testkit.Write(t, filepath.Join(engine.dir, "settings.hcl"), string(c.ConfigFile()))
			_, err := engine.try("init", "-no-color", "-input=false", "-backend-config=settings.hcl")
			wantError(t, err, want)
		}
	})
}

func TestEncryption(t *testing.T) {
	testkit.EachEngine(t, func(t *testing.T, name string) {
		engine := program{t, name, testkit.Tree(t, "-- main.tf --\nresource \"terraform_data\" \"a\" { input = timestamp() }"), testkit.Env()}
		c := Backend{"local", map[string]cty.Value{"path": cty.StringVal(filepath.Join(engine.dir, "state"))}}
		generate := func(encryption string) {
			testkit.Write(t, filepath.Join(engine.dir, "backend.tf"), block(t, c, members(t, encryption)))
		}
		generate("")
		engine.run("init")
		engine.run("apply", "-auto-approve")
		generate(`key_provider = "pbkdf2", passphrase = "a $${long} \"passphrase\"", iterations = 200000, fallback = { method = "unencrypted" }`)
		_, err := engine.try("apply", "-auto-approve", "-no-color")
		if !slices.Contains(strings.Fields(string(engine.run("version"))), "OpenTofu") {
			wantError(t, err, `"encryption"`) // Terraform must not write in clear what should be encrypted
			return
		}
		if err != nil {
			t.Fatal(err)
		}
		_, err = new(Client).Direct(c, engine.env).Read(t.Context(), "")
		wantError(t, err, ErrNeedsEngine.Error(), "encrypted")
		if pulled, err := Parse(engine.run("state", "pull")); pulled.ManagedCount() != 1 {
			t.Errorf("state pull gave %v, %v", pulled, err)
		}
	})
}

func TestMarkedSettingsAreWritten(t *testing.T) {
	c := Backend{"http", map[string]cty.Value{"password": cty.StringVal("p").Mark(value.Sensitive)}}
	if got := string(c.ConfigFile()); got != "password = \"p\"\n" {
		t.Errorf("got %q", got)
	}
}
