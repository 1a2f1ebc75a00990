package job

import (
	"testing"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/secret"
	"github.com/terrace-iac/terrace/internal/value"
)

func TestOnlyWhatComesFromThePlansTimeIsBlurred(t *testing.T) {
	place := &secret.Place{Level: secret.Unsure}
	for _, name := range []string{"hash", "same", "list"} {
		place.Member(name).Raise(secret.Secret)
	}
	before, _ := value.FromJSON([]byte(`{"same": "today"}`))
	after, _ := value.FromJSON([]byte(`{"hash": "abc", "same": "today", "list": ["at noon", "other"], "copy": "noon", "plain": "at noon"}`))
	got := blurring{"noon": true}.blur(after, before, place, false)
	unknown := cty.UnknownVal(cty.String).RefineNotNull()
	want := cty.ObjectVal(map[string]cty.Value{
		"hash": unknown, "same": cty.StringVal("today"), "list": cty.TupleVal([]cty.Value{unknown, cty.StringVal("other")}),
		"copy": unknown, "plain": cty.StringVal("at noon"),
	})
	if !got.RawEquals(want) {
		t.Errorf("got %s", value.Display(got))
	}
}
