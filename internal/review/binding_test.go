package review

import (
	"slices"
	"testing"
)

func TestChanges(t *testing.T) {
	b := Binding{
		Code:   map[string]string{"a.tf": "1", "gone.sh": "1", "ignored.tfvars": "1", "same.tf": "1"},
		Local:  []string{"ignored.tfvars", "made.tf"},
		Values: map[string]string{"input known": "1", "input later": "", "input vague now": "1", "input gone": "1"},
	}
	got := slices.Concat(
		b.CodeChanges(map[string]string{"a.tf": "2", "same.tf": "1", "made.tf": "1", "new.tf.json": "1", "report.txt": "1", ".terraform.lock.hcl": "1"}),
		b.ValueChanges(map[string]string{"input known": "2", "input later": "1", "input vague now": "", "input new": "1"}))
	want := []string{"a.tf was edited", "gone.sh was removed", "new.tf.json was added", "input gone changed", "input known changed", "input new is new"}
	if !slices.Equal(got, want) {
		t.Errorf("%q", got)
	}
}
