package forge

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/testkit/forges"
)

var tokenNames = map[string]string{"github": "GITHUB_TOKEN", "gitlab": "GITLAB_TOKEN", "azure": "SYSTEM_ACCESSTOKEN"}

// post also returns how long the client would have waited.
func post(t *testing.T, s *forges.Server, system, token, mark, text string) (waits []time.Duration, _ error) {
	t.Helper()
	p, err := Find(s.Env(system).With(process.Env{tokenNames[system]: token}))
	if err != nil {
		t.Fatal(err)
	}
	p.client.wait = func(_ context.Context, d time.Duration) error {
		waits = append(waits, d.Round(10*time.Second))
		return nil
	}
	err = p.Post(t.Context(), mark, text)
	return waits, err
}

func TestOneCommentIsKeptUpToDate(t *testing.T) {
	others := slices.Repeat([]forges.Comment{{Author: 1, Text: "<!-- a -->\ncopied by someone"}, {Author: forges.Self, Text: "> <!-- a -->\nquoted"}}, 125)
	for system := range tokenNames {
		s := forges.Start(t, slices.Clone(others)...)
		for _, c := range [][2]string{{"<!-- a -->", "one"}, {"<!-- b -->", "another tree"}, {"<!-- a -->", "two"}} {
			if _, err := post(t, s, system, forges.Token, c[0], c[1]); err != nil {
				t.Fatalf("%s: %v", system, err)
			}
		}
		want := append(slices.Clone(others), forges.Comment{Author: forges.Self, Text: "<!-- a -->\ntwo"}, forges.Comment{Author: forges.Self, Text: "<!-- b -->\nanother tree"})
		if got := s.Comments(); !slices.Equal(got, want) {
			t.Errorf("%s: there are %d comments, which end in %v", system, len(got), got[len(got)-3:])
		}
	}
}

func refuse(code int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for pair := range slices.Chunk(headers, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(code)
		fmt.Fprint(w, body)
	}
}

func TestTrouble(t *testing.T) {
	in := func(d time.Duration) string { return fmt.Sprint(time.Now().Add(d).Unix()) }
	busy := refuse(429, "", "Retry-After", "30")
	for name, c := range map[string]struct {
		troubles []http.HandlerFunc
		waits    string
		err      string
	}{
		"retry after":       {[]http.HandlerFunc{busy, busy}, "[30s 30s]", ""},
		"none remaining":    {[]http.HandlerFunc{refuse(403, "", "X-RateLimit-Remaining", "0", "X-RateLimit-Reset", in(2*time.Minute))}, "[2m0s]", ""},
		"a secondary limit": {[]http.HandlerFunc{refuse(403, `{"message": "You have exceeded a secondary rate limit"}`)}, "[1m0s]", ""},
		"a lost answer":     {[]http.HandlerFunc{nil}, "[0s]", ""},
		"a long limit":      {[]http.HandlerFunc{refuse(429, "", "RateLimit-Remaining", "0", "RateLimit-Reset", in(time.Hour))}, "[]", "rate limit"},
		"a lasting limit":   {slices.Repeat([]http.HandlerFunc{busy}, 9), "[30s 30s 30s]", "rate limit"},
		"an outage":         {slices.Repeat([]http.HandlerFunc{refuse(503, "")}, 9), "[0s 0s 0s]", "not available"},
		"a redirect":        {[]http.HandlerFunc{refuse(302, "", "Location", "/user")}, "[]", "302"},
	} {
		for system := range tokenNames {
			s := forges.Start(t)
			s.Trouble(c.troubles...)
			waits, err := post(t, s, system, forges.Token, "mark", "text")
			if fmt.Sprint(waits) != c.waits || (err == nil) != (c.err == "") || !strings.Contains(fmt.Sprint(err), c.err) || (len(s.Comments()) == 1) != (err == nil) {
				t.Errorf("%s on %s: waited %v, got %v and %v", name, system, waits, err, s.Comments())
			}
		}
	}
}

func TestDenied(t *testing.T) {
	for system, name := range tokenNames {
		for _, token := range []string{"", "read-only"} {
			if _, err := post(t, forges.Start(t), system, token, "mark", "text"); !errors.Is(err, ErrDenied) || !strings.Contains(err.Error(), name) {
				t.Errorf("%s with %q: got %v", system, token, err)
			}
		}
	}
}

func TestTheTokenStaysWithItsServer(t *testing.T) {
	other := forges.Start(t)
	first := httptest.NewServer(refuse(200, "[]", "Link", "<"+other.URL+`/user>; rel="next"`))
	defer first.Close()
	if _, err := getAll[note](t.Context(), newClient("PRIVATE-TOKEN", "", "token"), first.URL); !errors.Is(err, errOtherHost) {
		t.Errorf("got %v", err)
	}
}
