package engine

import "testing"

func TestUnknownBlockedNeedsACause(t *testing.T) {
	const blocked = "Error: Invalid count argument\r\n\r\nIt cannot be determined\r\nuntil apply.\r\n"
	for stderr, want := range map[string]bool{
		blocked:                           true,
		blocked + "panic: out of range\n": false,
		"":                                false,
		"signal: killed":                  false,
		"Error: Invalid provider configuration\n\nIt depends on values that cannot be determined until apply.\n": false,
	} {
		if _, got := UnknownBlocked(stderr); got != want {
			t.Errorf("got %t for %q", got, stderr)
		}
	}
}
