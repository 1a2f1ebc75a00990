package main

import (
	"strings"
	"testing"
	"time"
)

func TestAge(t *testing.T) {
	for text, want := range map[string]time.Duration{"1h": time.Hour, "30d": 30 * day, "2w": 14 * day, "99999999999d": 106751 * day} {
		var got ageFlag
		if err := got.Set(text); err != nil || got.length != want {
			t.Errorf("%s: got %v, %v; want %v", text, got.length, err, want)
		}
	}
	for want, texts := range map[string][]string{
		"a whole number": {"", "d", "30", "30m", "-1d", "+1d", "1.5d", "1d12h", "30 d", "30é"},
		"1h or more":     {"0h", "0d"},
	} {
		for _, text := range texts {
			if err := new(ageFlag).Set(text); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%q: got %v, want an error with %q", text, err, want)
			}
		}
	}
}
