package secret

import (
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/value"
)

func samplePlaces() Places {
	return Places{
		"aws_db.postgres": {Level: Unsure, Members: map[string]*Place{
			"user": whole, "port": whole, "script": whole, "tokens": whole, "engine": {}, "notes": {}, "provisioner": whole,
			"tags": {Members: map[string]*Place{"key": whole}},
			"disk": {Level: Unsure, Members: map[string]*Place{"key": whole, "size": {}}},
		}},
		"aws_user.each": {Level: Unsure, Keys: true, Members: map[string]*Place{"id": whole}},
		"aws_vpc.main":  {Level: Unsure},
		"module.plain":  {Level: Unsure},
		"output.login":  {Members: map[string]*Place{"user": whole}},
		"output.engine": {},
	}
}

// Each line is as the engine prints it. After " => " comes what is shown instead, with * for the mask.
var listings = map[string]string{
	"by place": `
  # aws_db.postgres will be updated in-place
  ~ resource "aws_db" "postgres" {
        arn    = "arn:user/postgres" =>         arn    = "arn:user/*"
        engine = "postgres"
      ~ port   = 1234 -> -5.5 # forces replacement =>       ~ port   = * -> * # forces replacement
      ~ user   = "former \" # one" -> (known after apply) =>       ~ user   = "*" -> (known after apply)
      ~ notes  = "was a-longer-secret" -> null =>       ~ notes  = "was *" -> null
      ~ tags   = {
          + "key"  = "UPPER" =>           + "key"  = "*"
          + "name" = "postgres"
        }
        # (2 unchanged attributes hidden)
      + script = "x" =>       + script = "*"

      + disk {
          + key  = true =>           + key  = *
          + size = 8
        }
    }

Plan: 0 to add, 1 to change, 0 to destroy.`,
	"a whole collection or text": `
  # aws_db.postgres must be replaced
-/+ resource "aws_db" "postgres" {
      ~ script = <<-EOT
          - EOT =>             *
          + # aws_vpc.main will be created => -
 => -
            } => -
        EOT -> "new" =>         EOT -> "*"
      ~ tokens = {
          ~ "a" = "one" -> "two" =>             *
          ~ "b" = "one" -> "two" # forces replacement =>             * # forces replacement
          + "c" = [ => -
              + "three", => -
            ] => -
        }
      + notes  = <<-EOT
            user = "postgres"
        EOT
    }`,
	"a value that changes its kind": `
  # aws_db.postgres will be updated in-place
  ~ resource "aws_db" "postgres" {
      ~ tokens = [
          - "one", =>             *
        ] -> {
          + a = "two" =>             *
        }
      ~ script = {
          - a = "one" =>             *
        } -> <<-EOT
            two =>             *
        EOT
      ~ user   = <<-EOT
            one =>             *
        EOT -> [
          + "two", =>             *
        ]
      + engine = "open"
    }`,
	"a block that gets none": `
  # aws_vpc.main has changed
  ~ resource "aws_vpc" "main" {
      + name = "postgres"
      + pool = "long-secret_pool"
      + tags = {
          + "long-secret" = 1 =>           + "*" = *
        }
      + echo = "a long-secret" =>       + echo = "a *"
    }`,
	"a block that is gone": `
  # aws_old.it will be destroyed
  - resource "aws_old" "it" {
      - name = "anything" -> null =>       - name = "*" -> null
    }
  # module.plain.aws_old.it will be destroyed
  - resource "aws_old" "it" {
      - name = "anything" -> null
    }`,
	"keys": `
  # aws_user.each["a \"] b"] will be destroyed =>   # aws_user.each["*"] will be destroyed
  # (because key ["a \"] b"] is not in for_each map) =>   # (because key ["*"] is not in for_each map)
aws_user.each["old"]: Destroying... [id=old] => aws_user.each["*"]: Destroying... [id=*]
` + "\x1b[1m" + `aws_user.each["k"]: Creating... => ` + "\x1b[1m" + `aws_user.each["*"]: Creating...
aws_vpc.main["open"]: Creation complete after 0s [id=postgres]`,
	"progress": `
aws_db.postgres: Refreshing state... [id=postgres] => aws_db.postgres: Refreshing state... [id=*]
aws_db.postgres (local-exec): Executing: ["echo", "derived"] => aws_db.postgres (local-exec): *
aws_vpc.main (local-exec): hello long-secret => aws_vpc.main (local-exec): hello *
example.com: login as postgres complete => example.com: login as * complete`,
	"outputs": `
Outputs:

engine = "postgres"
login = {
  "host" = "db"
  "user" = <<-EOT
  name = "x" =>   *
  EOT
}
gone = <<EOT
 line =>  *
EOT`,
	"events": `
{"@level":"info","@message":"aws_db.postgres: Creating...","hook":{"resource":{"addr":"aws_db.postgres","resource_name":"postgres"}}}
{"@level":"error","diagnostic":{"detail":"no user \"postgres\"","postgres":1}} => {"@level":"error","diagnostic":{"detail":"no user \"*\"","postgres":1}}
{"@level":"info","outputs":{"login":{"value":{"user":7}}}} => {"@level":"info","outputs":{"login":{"value":{"user":"*"}}}}
{"@level":"info","change":{"resource":{"addr":"aws_user.each[\"k\"]","resource":"aws_user.each[\"k\"]","resource_key":"k"}}} => ` +
		`{"@level":"info","change":{"resource":{"addr":"aws_user.each[\"*\"]","resource":"aws_user.each[\"*\"]","resource_key":"*"}}}`,
}

func sampleMasker() *Masker {
	m := &Masker{}
	m.Add(value.Strings([]string{"postgres", "long-secret", "a-longer-secret"}).Mark(value.Sensitive))
	m.AddPlaces(samplePlaces())
	return m
}

func TestListing(t *testing.T) {
	for name, sample := range listings {
		var printed, want, byLine strings.Builder
		listing := sampleMasker().Listing(false)
		for line := range strings.SplitSeq(sample, "\n") {
			raw, shown, differs := strings.Cut(line, " => ")
			if printed.WriteString(raw + "\n"); !differs {
				shown = raw
			}
			if shown != "-" {
				want.WriteString(strings.ReplaceAll(shown, "*", value.SensitiveText) + "\n")
			}
			byLine.WriteString(listing.Mask(raw + "\n"))
		}
		if got := sampleMasker().Listing(false).Mask(printed.String()); got != want.String() || byLine.String() != got {
			t.Errorf("%s: got%s\nline by line%s", name, got, &byLine)
		}
		if got := (&Masker{}).Listing(false).Mask(printed.String()); got != printed.String() {
			t.Errorf("%s: a stack with no secrets shows%s", name, got)
		}
	}
}

func TestAColouredLineKeepsItsColours(t *testing.T) {
	const head = "\x1b[1m  # aws_db.postgres\x1b[0m will be updated\n\x1b[0m  \x1b[33m~\x1b[0m resource \"aws_db\" \"postgres\" {\n"
	const start = "      \x1b[33m~\x1b[0m\x1b[0m user = "
	got := sampleMasker().Listing(false).Mask(head + start + "\"a\" \x1b[33m->\x1b[0m\x1b[0m \"b\"\n")
	if want := head + start + `"(sensitive value)" -> "(sensitive value)"` + "\x1b[0m\n"; got != want {
		t.Errorf("got %q", got)
	}
}

func TestMark(t *testing.T) {
	object, _ := value.FromJSON([]byte(`{"user": "u", "engine": "long-secret", "arn": "a/long-secret", "id": "postgres", "port": null, "disk": [{"key": 1, "size": 2}]}`))
	got := strings.ReplaceAll(string(value.Display(sampleMasker().Mark(`aws_db.postgres[0]`, object))), value.SensitiveText, "*")
	if got != `{"arn":"*","disk":[{"key":"*","size":2}],"engine":"long-secret","id":"postgres","port":null,"user":"*"}` {
		t.Error(got)
	}
	m := sampleMasker()
	m.Learn("aws_db.postgres", cty.ObjectVal(map[string]cty.Value{"user": cty.StringVal("former-one"), "engine": cty.StringVal("no-secret")}))
	if !m.Holds("former-one") || m.Holds("no-secret") {
		t.Error("it has not learned just what is at the secret places")
	}
}

func TestPlacesAreKeptWhileTheyHoldASecret(t *testing.T) {
	file := File(filepath.Join(t.TempDir(), "secrets", "a.json"))
	if err := file.Write(samplePlaces()); err != nil || !reflect.DeepEqual(file.Read(), samplePlaces().With(nil)) {
		t.Errorf("got %v, %v", file.Read(), err)
	}
	if err := file.Write(Places{"aws_vpc.main": unsure}); err != nil || file.Read() != nil {
		t.Errorf("got %v, %v", file.Read(), err)
	}
}

func FuzzListing(f *testing.F) {
	for _, sample := range listings {
		f.Add(sample)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got := sampleMasker().Listing(true).Mask(text); strings.Count(got, "\n") > strings.Count(text, "\n")+1 {
			t.Errorf("%q has grown to %q", text, got)
		}
	})
}
