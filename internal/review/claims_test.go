package review

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/state"
)

func TestClaims(t *testing.T) {
	// A step is stack=key for a claim, or stack~key for what is expected. The last one is judged.
	for steps, want := range map[string]string{
		"a=1 b=2":         "",
		"a~1 a=1 a=1":     "",
		"a= b=":           "",
		"a=1 b=1":         "a and b resolve to one state, s3://b/1",
		"a~1 b=1":         "a and b",
		"a~1 b~1 a=1":     "b and a",
		"c~1 a~1 b=1":     "a and b",
		"a~1 b~1 a=2 b=1": "",
		"a~1 a= b=1":      "",
		"a~1 b~2 b=1":     "a and b",
		"a=1 b=1 b=1":     "a and b",
	} {
		var claims Claims
		var err error
		for _, step := range words(steps) {
			var location state.Location
			if key := step[2:]; key != "" {
				location.Place = "s3://b/" + key
			}
			if step[1] == '~' {
				claims.Expect(step[:1], location)
			} else {
				err = claims.Claim(step[:1], location)
			}
		}
		if api.IsStop(err) != (want != "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", steps, err, want)
		}
	}
}

func TestOneOfManyAtOnceGetsAState(t *testing.T) {
	var claims Claims
	var granted atomic.Int32
	var all sync.WaitGroup
	for i := range 20 {
		all.Go(func() {
			if claims.Claim(fmt.Sprint(i), state.Location{Place: "s3://b/k"}) == nil {
				granted.Add(1)
			}
		})
	}
	if all.Wait(); granted.Load() != 1 {
		t.Errorf("%d stacks got it", granted.Load())
	}
}
