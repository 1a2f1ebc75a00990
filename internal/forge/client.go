package forge

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	attempts = 4
	// longestWait is how long a job is kept waiting for a rate limit.
	longestWait = 5 * time.Minute
	mostPages   = 1000
	// largestAnswer is a page of comments that each have GitLab's most.
	largestAnswer = 128 << 20
)

var (
	errUnavailable = errors.New("the server is not available")
	errOtherHost   = errors.New("the server points to another host, which gets no token")
)

// A client calls a JSON API, within its rate limits.
type client struct {
	// header takes prefix and token.
	header, prefix, token string
	wait                  func(context.Context, time.Duration) error
}

func newClient(header, prefix, token string) *client {
	return &client{header: header, prefix: prefix, token: strings.TrimSpace(token), wait: func(ctx context.Context, d time.Duration) error {
		select {
		case <-time.After(d):
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}}
}

// web follows redirects within one server. Go would turn a redirected write into a read, which would pass for success.
var web = &http.Client{Timeout: time.Minute, CheckRedirect: func(next *http.Request, via []*http.Request) error {
	if !sameServer(next.URL, via[0].URL) || next.Method != via[0].Method || len(via) > 5 {
		return http.ErrUseLastResponse
	}
	return nil
}}

func sameServer(a, b *url.URL) bool { return a.Scheme == b.Scheme && a.Host == b.Host }

// send writes a value.
func send[T any](ctx context.Context, c *client, method, address string, content T) error {
	body, err := json.Marshal(content)
	if err == nil {
		_, _, err = c.call(ctx, method, address, body)
	}
	return err
}

// get reads a value, and returns the headers that came with it.
func get[T any](ctx context.Context, c *client, address string) (answer T, _ http.Header, _ error) {
	body, header, err := c.call(ctx, http.MethodGet, address, nil)
	if err == nil && json.Unmarshal(body, &answer) != nil {
		err = fmt.Errorf("the answer from %s is not the JSON that its API documents", address)
	}
	return answer, header, err
}

var nextLink = regexp.MustCompile(`<([^>]*)>\s*;\s*rel="next"`)

// getAll reads a list, page by page.
func getAll[T any](ctx context.Context, c *client, address string) (all []T, _ error) {
	first, err := url.Parse(address)
	if err != nil {
		return nil, err
	}
	for range mostPages {
		page, header, err := get[[]T](ctx, c, address)
		link := nextLink.FindStringSubmatch(strings.Join(header.Values("Link"), ","))
		if all = append(all, page...); err != nil || link == nil {
			return all, err
		}
		next, err := first.Parse(link[1])
		if err != nil || !sameServer(next, first) {
			return nil, errOtherHost
		}
		address = next.String()
	}
	return nil, fmt.Errorf("%s has more than %d pages", first, mostPages)
}

func (c *client) call(ctx context.Context, method, address string, body []byte) ([]byte, http.Header, error) {
	for attempt := 1; ; attempt++ {
		response, answer, err := c.exchange(ctx, method, address, body)
		if err != nil {
			return nil, nil, err
		}
		delay, limited := rateLimit(response, answer)
		switch {
		case !limited:
			return answer, response.Header, failure(response, answer)
		case attempt == attempts || delay > longestWait:
			return nil, nil, fmt.Errorf("the server's rate limit is reached, and lifts in %s", delay.Round(time.Second))
		}
		if err := c.wait(ctx, delay); err != nil {
			return nil, nil, err
		}
	}
}

// A reply is the head of a response.
type reply struct {
	Code    int
	Request string
	Header  http.Header
}

func (c *client) exchange(ctx context.Context, method, address string, body []byte) (reply, []byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return reply{}, nil, err
	}
	request.Header.Set(c.header, c.prefix+c.token)
	request.Header.Set("Accept", "application/json")
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "terrace")
	response, err := web.Do(request)
	if err != nil {
		return reply{}, nil, fmt.Errorf("%w: %w", errUnavailable, err)
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(response.Body, largestAnswer))
	if err != nil {
		return reply{}, nil, fmt.Errorf("%w: %w", errUnavailable, err)
	}
	return reply{response.StatusCode, method + " " + request.URL.Path, response.Header}, answer, nil
}

// rateLimit says how long to wait. GitHub may answer with 403 where the others have 429.
func rateLimit(r reply, answer []byte) (delay time.Duration, limited bool) {
	if r.Code != http.StatusTooManyRequests && r.Code != http.StatusForbidden {
		return 0, false
	}
	if seconds, err := strconv.Atoi(r.Header.Get("Retry-After")); err == nil {
		return time.Duration(seconds) * time.Second, true
	}
	for _, prefix := range []string{"X-RateLimit-", "RateLimit-"} {
		if reset, err := strconv.ParseInt(r.Header.Get(prefix+"Reset"), 10, 64); err == nil && r.Header.Get(prefix+"Remaining") == "0" {
			return max(time.Until(time.Unix(reset, 0)), 0) + time.Second, true
		}
	}
	return time.Minute, r.Code == http.StatusTooManyRequests || bytes.Contains(answer, []byte("rate limit"))
}

func failure(r reply, answer []byte) error {
	var said struct{ Message string }
	_ = json.Unmarshal(answer, &said) // it need not say anything
	what := strings.TrimSpace(fmt.Sprintf("%s gives %d %s. %.300s", r.Request, r.Code, http.StatusText(r.Code), said.Message))
	switch {
	case r.Code == http.StatusOK, r.Code == http.StatusCreated:
		return nil
	case r.Code >= http.StatusInternalServerError:
		return fmt.Errorf("%w: %s", errUnavailable, what)
	// Azure DevOps answers a bad token with its page for signing in, and all three hide what a token may not see.
	case r.Code == http.StatusUnauthorized, r.Code == http.StatusForbidden, r.Code == http.StatusNotFound, r.Code == http.StatusNonAuthoritativeInfo:
		return fmt.Errorf("%w: %s", ErrDenied, what)
	}
	return errors.New(what)
}
