package review

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/engine"
)

func TestStale(t *testing.T) {
	type m = map[string]string
	at := func(serial uint64) *StateVersion { return &StateVersion{Lineage: "l", Serial: serial} }
	code, edited, added, other := m{"a.tf": "1"}, m{"a.tf": "2"}, m{"a.tf": "1", "b.tf": "1"}, m{"input a": "2"}
	bound := Binding{Engine: "tofu 1", Code: code, Values: m{"input a": "1"}, State: at(1)}
	planned, unseen := Stack{Status: api.Planned, Binding: bound}, Stack{Status: api.Deferred, Binding: Binding{Code: code}}
	brokeOff, killed := Stack{Binding: bound, Progress: Progress{Phase: Started, State: at(2)}}, Stack{Binding: bound, Progress: Progress{Phase: Started}}
	for name, c := range map[string]struct {
		r    Stack
		now  Binding
		want string
	}{
		"the same":           {planned, bound, ""},
		"only code is known": {planned, Binding{Code: code}, ""},
		"added":              {planned, Binding{Code: added}, "b.tf was added"},
		"removed":            {planned, Binding{}, "a.tf was removed"},
		"a value":            {planned, Binding{Code: code, Values: other}, "input a changed"},
		"only the cause":     {planned, Binding{Code: edited, Values: other}, "a.tf was edited"},
		"engine":             {planned, Binding{Code: code, Engine: "tofu 2"}, "it was planned with tofu 1, and this is tofu 2"},
		"code and state":     {planned, Binding{Code: edited, State: at(2)}, "a.tf was edited; its state moved from serial 1 to 2"},
		"deferred values":    {Stack{Status: api.Deferred, Binding: bound}, Binding{Code: code, Values: other}, ""},
		"unseen module":      {unseen, Binding{Code: added, Engine: "tofu 1", State: at(2)}, ""},
		"unseen, edited":     {unseen, Binding{Code: edited}, "a.tf was edited"},
		"as it was left":     {brokeOff, Binding{Code: code, State: at(2)}, ""},
		"moved since":        {brokeOff, Binding{Code: code, State: at(3)}, "its state moved from serial 2 to 3"},
		"killed":             {killed, Binding{Code: code, State: at(3)}, ""},
	} {
		if got := strings.Join(Stale(c.r, c.now), "; "); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestStateVersionChange(t *testing.T) {
	first := StateVersion{"here", "l", 1}
	for _, c := range []struct {
		was, now StateVersion
		want     string
	}{
		{first, first, ""},
		{StateVersion{}, StateVersion{Location: "here"}, ""},
		{first, StateVersion{"", "l", 1}, ""},
		{first, StateVersion{"there", "l", 1}, "its state was here and is now there"},
		{StateVersion{Location: "here"}, StateVersion{Location: "there"}, "its state was here and is now there"},
		{StateVersion{Location: "here"}, StateVersion{"here", "l", 0}, "it had no state, and has one now"},
		{first, StateVersion{Location: "here"}, "its state is gone"},
		{first, StateVersion{"here", "other", 1}, "its state was replaced by another"},
		{first, StateVersion{"", "l", 2}, "its state moved from serial 1 to 2"},
		{first, StateVersion{"here", "l", 0}, "its state moved from serial 1 to 0"},
	} {
		if got := c.was.Change(c.now); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestUnplannedFlags(t *testing.T) {
	for _, c := range []struct{ planned, apply, want string }{
		{"plan -var a=1 -target=x.a", "apply -auto-approve -parallelism=2", ""},
		{"plan -var a=1 -target=x.a", "apply --target x.a -var=a=1", ""},
		{"plan -destroy", "apply -destroy -refresh=false", ""},
		{"plan", "apply -var token=t", ""},
		{"plan", "apply -refresh-only=false", ""},
		{"plan -var a=1 -var a=2", "apply -var a=2", ""},
		{"plan -var a=1 -var a=2", "apply -var a=1", "-var"},
		{"plan -target=x.a -target=x.b", "apply -target=x.b -target=x.a", ""},
		{"plan -target=x.a -target=x.b", "apply -target=x.a", "-target"},
		{"plan -var a=1", "apply -var a=2", "-var"},
		{"plan -target=x.a", "apply -replace=x.a", "-replace"},
		{"plan", "apply -var-file f -exclude=x.a -refresh-only", "-var-file -exclude -refresh-only"},
	} {
		got := UnplannedFlags(words(c.planned), words(c.apply), isToken)
		if !slices.EqualFunc(got, words(c.want), strings.HasSuffix) {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestDestroys(t *testing.T) {
	type m = map[string]engine.Args
	build, destroy := words("plan"), words("plan -destroy")
	for _, c := range []struct {
		planned     m
		asked, want bool
		stop        string
	}{
		{nil, false, false, ""},
		{nil, true, true, ""},
		{m{"a": build, "b": words("plan -destroy=false")}, false, false, ""},
		{m{"a": destroy, "b": words("destroy")}, false, true, ""},
		{m{"a": destroy}, true, true, ""},
		{m{"a": build}, true, false, "does not destroy"},
		{m{"a": build, "b": destroy, "c": build, "d": destroy}, false, false, "destroys b but not a"},
		{m{"a": build, "b": destroy}, true, false, "destroys b but not a"},
	} {
		got, err := Destroys(c.planned, c.asked)
		if got != c.want || api.IsStop(err) != (c.stop != "") || !strings.Contains(fmt.Sprint(err), c.stop) {
			t.Errorf("%+v: got %t, %v", c, got, err)
		}
	}
}
