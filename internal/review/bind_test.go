package review

import (
	"maps"
	"slices"
	"testing"
)

func TestWithoutOwnWork(t *testing.T) {
	type m = map[string]string
	code := m{"same.tf": "1", "edited.tf": "1", "same.txt": "1", "built.zip": "1", "gone.txt": "1"}
	after := Binding{Code: m{"same.tf": "1", "edited.tf": "2", "made.tf": "1", "same.txt": "1", "built.zip": "2", "made.txt": "1"}}
	for hooked, want := range map[bool]Binding{
		false: {Code: m{"same.tf": "1", "edited.tf": "1", "same.txt": "1"}, Local: words("built.zip gone.txt ignored made.txt")},
		true:  {Code: m{"same.tf": "1", "same.txt": "1"}, Local: words("built.zip edited.tf gone.txt ignored made.tf made.txt")},
	} {
		before := Binding{Code: maps.Clone(code), Local: words("ignored built.zip")}
		got := WithoutOwnWork(before, after, hooked)
		if !maps.Equal(got.Code, want.Code) || !slices.Equal(got.Local, want.Local) || !maps.Equal(before.Code, code) {
			t.Errorf("hooked %t: got %v and %v, from %v", hooked, got.Code, got.Local, before.Code)
		}
		if got.FilesChanged(nil, after.Code) == hooked {
			t.Errorf("edited code must count unless a hook ran; hooked %t: %q", hooked, got.CodeChanges(after.Code))
		}
	}
}
