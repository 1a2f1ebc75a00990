package secret

import (
	"strconv"
	"strings"
	"testing"

	"github.com/zclconf/go-cty/cty"
	"pgregory.net/rapid"

	_ "github.com/terrace-iac/terrace/internal/testkit" // seeds rapid

	"github.com/terrace-iac/terrace/internal/value"
)

func TestMask(t *testing.T) {
	var m Masker
	m.Add(cty.ObjectVal(map[string]cty.Value{
		"open": cty.StringVal("visible"),
		"secrets": cty.TupleVal([]cty.Value{
			cty.StringVal("hunter2"), cty.StringVal("hunter2-and-more"), cty.StringVal("abc"), cty.NumberIntVal(42), cty.True, cty.StringVal(""),
			cty.StringVal(`{"user": "from-json"}`), cty.StringVal("a${b}\"c"), cty.StringVal("correct horse battery"),
			cty.StringVal("a&b<c"), cty.StringVal("postgres"), cty.UnknownVal(cty.String), cty.NullVal(cty.String),
		}).Mark(value.Sensitive),
	}))
	for text, want := range map[string]string{
		"visible true":         "visible true",
		"x hunter2-and-more y": "x * y",
		`pin = "abc", abcdef`:  `pin = "*", abcdef`,
		`as JSON: "a\u0026b\u003cc", and "\"a\\u0026b\\u003cc\""`: `as JSON: "*", and "\"*\""`,
		"?password=a%26b%3Cc":                                "?password=*",
		`user postgres, "x\npostgres", postgresql-tcp`:       `user *, "x\n*", postgresql-tcp`,
		"with module.postgres.aws_db.postgres-1,":            "with module.postgres.aws_db.postgres-1,",
		`resource "aws_db" "postgres" { name = "postgres" }`: `resource "aws_db" "postgres" { name = "*" }`,
		"db.postgres.example.com":                            "db.*.example.com",
		`~ a = "old" -> "new" # hunter2`:                     `~ a = "old" -> "new" # *`,
		"│ not correct horse\n│ battery.":                    "│ not *.",
		"port = 42":                                          "port = *",
		"42 to add, size = 420":                              "42 to add, size = 420",
		`+ user = "from-json"`:                               `+ user = "*"`,
		`= "a$${b}\"c"`:                                      `= "*"`,
	} {
		if got := strings.ReplaceAll(m.Mask(text), value.SensitiveText, "*"); got != want {
			t.Errorf("%s became %s", text, got)
		}
	}
}

func TestNoSecretSurvives(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secrets := rapid.SliceOfN(rapid.StringMatching(`[XYZ]{5}[XYZ"\\é ]{0,8}`), 1, 4).Draw(t, "secrets")
		var m Masker
		text := ""
		for _, secret := range secrets {
			m.Add(cty.StringVal(secret).Mark(value.Sensitive))
			text += "plain " + secret + ", quoted " + strconv.Quote(secret) + "\n"
			if masked := m.Mask(text); strings.ContainsAny(masked, "XYZ") || strings.Count(masked, "\n") != strings.Count(text, "\n") {
				t.Fatalf("%q became %q", text, masked)
			}
		}
	})
}

func TestAStackKnowsOnlyWhatItWasGiven(t *testing.T) {
	var k Keeper
	k.Add(value.Strings([]string{"first-secret", "other-secret"}).Mark(value.Sensitive))
	k.Give("a", cty.StringVal("user:first-secret@host").Mark(value.Sensitive))
	k.Give("b", cty.StringVal("first-secret"))
	const text = "first-secret other-secret"
	if a, b := k.Of("a").Mask(text), k.Of("b").Mask(text); a != value.SensitiveText+" other-secret" || b != text {
		t.Errorf("a shows %q, and b %q", a, b)
	}
}

func BenchmarkManySecrets(b *testing.B) {
	for _, count := range []int{3000, 30000} {
		b.Run(strconv.Itoa(count), func(b *testing.B) {
			for b.Loop() {
				var m Masker
				for i := range count {
					text := value.Digest(strconv.Itoa(i))
					m.Add(cty.StringVal(text).Mark(value.Sensitive))
					m.Mask("it is " + text + "\nand so on")
				}
			}
		})
	}
}
