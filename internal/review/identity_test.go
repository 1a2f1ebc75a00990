package review

import (
	"strings"
	"testing"
)

func TestThePlaceOfARoleMustBeProven(t *testing.T) {
	under := func(account string) Binding {
		return Binding{Identity: &Identity{Places: map[string]string{roleLabel: account}}}
	}
	for _, c := range []struct{ plan, apply, want string }{
		{"1", "1", ""},
		{"", "", ""},
		{"", "1", "this job names a role, and it was planned under none"},
		{"1", "2", "the account of its role changed"},
		{"1", "", "it was planned under a role, and this job names none"},
	} {
		if got := strings.Join(under(c.plan).Differences(under(c.apply)), "; "); got != c.want {
			t.Errorf("%q, then %q: got %q, want %q", c.plan, c.apply, got, c.want)
		}
	}
}
