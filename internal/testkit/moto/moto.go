// Package moto gives a test an AWS account of its own: a moto server on loopback.
package moto

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"regexp"
	"testing"

	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/testkit"
)

// Start runs moto_server from PATH until the test ends, and returns testkit.Env pointed at it.
// The account, 123456789012, is blank. Without moto_server, the test fails.
func Start(t testing.TB) process.Env {
	t.Helper()
	// With port 0 the system picks a free one, and the server prints it.
	address := testkit.Serve(t, regexp.MustCompile(`Running on http://(127\.0\.0\.1:\d+)\D`), "moto_server", "-H", "127.0.0.1", "-p", "0")
	return testkit.Env().With(process.Env{"AWS_ENDPOINT_URL": front(t, address), "AWS_DEFAULT_REGION": "us-east-1"})
}

// front returns the URL of a proxy that sends each small answer of moto's in one piece.
//
// moto sends the head and the body apart. On a busy machine, the AWS SDK in the engines can drop the
// connection between the two, and then asks again: a request for a state lock meets its own lock.
func front(t testing.TB, address string) string {
	server := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", address },
		Transport: &http.Transport{DisableCompression: true, DisableKeepAlives: true},
	})
	t.Cleanup(server.Close)
	return server.URL
}
