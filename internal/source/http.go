package source

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/bgentry/go-netrc/netrc"
	"golang.org/x/net/html"
)

const (
	locationHeader = "X-Terraform-Get"
	maxDocument    = 32 << 20 // a page, or a registry's answer
	answerTimeout  = 2 * time.Minute
	attempts       = 3
	retryPause     = 250 * time.Millisecond
)

var busyStatuses = []int{http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout}

// bearer is a token, and the only origins that may see it.
type bearer struct {
	token   string
	origins []string
}

func (b bearer) covers(u *url.URL) bool {
	return b.token != "" && slices.Contains(b.origins, origin(u))
}

func origin(u *url.URL) string {
	host := strings.ToLower(u.Host)
	if u.Scheme == "https" {
		host = strings.TrimSuffix(host, ":443")
	}
	return u.Scheme + "://" + host
}

// statusError is an answer other than success.
type statusError struct {
	url  string // redacted
	code int
}

func (e *statusError) Error() string {
	return fmt.Sprintf("%s answered %d %s", e.url, e.code, http.StatusText(e.code))
}

func hasStatus(err error, codes ...int) bool {
	status, ok := errors.AsType[*statusError](err)
	return ok && slices.Contains(codes, status.code)
}

func (d *download) fromHTTP(ctx context.Context, a address, dir string) error {
	response, err := d.requestModule(ctx, a.without("archive", "checksum"))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.ContentLength > maxBytes {
		return errTooLarge
	}
	return d.unpackStream(ctx, response.Body, a, dir)
}

// fromPage asks a URL that is no archive where its module is.
func (d *download) fromPage(ctx context.Context, a address) (string, error) {
	u := a.without("archive")
	u.RawQuery = strings.TrimPrefix(u.RawQuery+"&terraform-get=1", "&")
	response, err := d.requestModule(ctx, u)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	location := response.Header.Get(locationHeader)
	if location == "" {
		location = metaLocation(io.LimitReader(response.Body, maxDocument))
	}
	if location == "" {
		return "", fmt.Errorf("the answer has no %s header. For a repository, put git:: before the URL; for an archive, name its format, as in ?archive=zip", locationHeader)
	}
	return d.follow(ctx, response.Request.URL, location)
}

// metaLocation finds <meta name="terraform-get" content="..."> in a page.
func metaLocation(page io.Reader) string {
	for tokens := html.NewTokenizer(page); tokens.Next() != html.ErrorToken; {
		tag := tokens.Token()
		attributes := map[string]string{}
		for _, attribute := range tag.Attr {
			attributes[attribute.Key] = attribute.Val
		}
		if tag.Data == "meta" && attributes["name"] == "terraform-get" {
			return attributes["content"]
		}
	}
	return ""
}

// requestModule asks with the URL's or .netrc's login, as the engines do. A registry that serves
// its own packages gets its token only if it refuses, since a signed URL may allow no other proof.
func (d *download) requestModule(ctx context.Context, u *url.URL) (*http.Response, error) {
	withLogin := *u
	if u.User == nil {
		withLogin.User = d.netrcLogin(u)
	}
	response, err := d.request(ctx, &withLogin, bearer{})
	if d.token.covers(u) && hasStatus(err, http.StatusUnauthorized, http.StatusForbidden) {
		return d.request(ctx, u, d.token)
	}
	return response, err
}

// netrcLogin returns the login for exactly this host. The file's default is for no stranger.
func (d *download) netrcLogin(u *url.URL) *url.Userinfo {
	name := ".netrc"
	if runtime.GOOS == "windows" {
		name = "_netrc"
	}
	file, err := netrc.ParseFile(cmp.Or(d.env["NETRC"], filepath.Join(cmp.Or(d.env["HOME"], d.env["USERPROFILE"]), name)))
	if err != nil {
		return nil
	}
	for _, host := range []string{u.Host, u.Hostname()} {
		if machine := file.FindMachine(host); machine != nil && !machine.IsDefault() {
			return url.UserPassword(machine.Login, machine.Password)
		}
	}
	return nil
}

// request returns a successful answer to a GET, trying again if the server is busy.
func (d *download) request(ctx context.Context, u *url.URL, auth bearer) (*http.Response, error) {
	for attempt := 1; ; attempt++ {
		response, err := d.requestOnce(ctx, u, auth)
		if attempt == attempts || !hasStatus(err, busyStatuses...) {
			return response, err
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(retryPause * time.Duration(attempt*attempt)):
		}
	}
}

func (d *download) requestOnce(ctx context.Context, u *url.URL, auth bearer) (*http.Response, error) {
	client, err := d.client()
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return nil, fmt.Errorf("%s is not a valid URL", redactURL(u))
	}
	request.Header.Set("User-Agent", "terrace")
	if auth.covers(u) {
		request.Header.Set("Authorization", "Bearer "+auth.token)
	}
	response, err := client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err // without the URL, whose query may be a secret
	}
	if err != nil {
		return nil, fmt.Errorf("asking %s: %w", u.Host, err)
	}
	if response.StatusCode/100 != 2 {
		_ = response.Body.Close()
		return nil, &statusError{redactURL(response.Request.URL), response.StatusCode}
	}
	return response, nil
}

func (f *Fetcher) client() (*http.Client, error) {
	f.httpOnce.Do(func() {
		transport := &http.Transport{
			Proxy:                 http.ProxyFromEnvironment,
			TLSClientConfig:       &tls.Config{},
			TLSHandshakeTimeout:   answerTimeout,
			ResponseHeaderTimeout: answerTimeout,
			IdleConnTimeout:       answerTimeout,
			ForceAttemptHTTP2:     true,
			DisableCompression:    true, // a .tar.gz must arrive as it is stored
		}
		transport.TLSClientConfig.RootCAs, f.httpErr = certificates(f.environment()["SSL_CERT_FILE"])
		f.httpClient = &http.Client{Transport: transport, CheckRedirect: checkRedirect}
	})
	return f.httpClient, f.httpErr
}

// certificates adds a file's authorities to the system's, on every platform. Nil is the system's.
func certificates(file string) (pool *x509.CertPool, err error) {
	if file != "" {
		pem, err := os.ReadFile(file)
		if err != nil {
			return nil, fmt.Errorf("SSL_CERT_FILE: %w", err)
		}
		if pool, err = x509.SystemCertPool(); err != nil {
			pool = x509.NewCertPool()
		}
		if !pool.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("SSL_CERT_FILE: %s holds no PEM certificate", file)
		}
	}
	return pool, nil
}

// checkRedirect is stricter than net/http, which passes credentials to subdomains and other ports.
func checkRedirect(next *http.Request, before []*http.Request) error {
	if len(before) > maxHops {
		return fmt.Errorf("more than %d redirects", maxHops)
	}
	if before[len(before)-1].URL.Scheme == "https" && next.URL.Scheme != "https" {
		return fmt.Errorf("it redirects from HTTPS to %s", redactURL(next.URL))
	}
	next.Header.Del("Referer")
	if origin(next.URL) != origin(before[0].URL) {
		next.Header.Del("Authorization")
	}
	return nil
}
