package state

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/testkit"
)

// request is one call of the fake: "GET /bucket/key", "PUT /bucket?policy", or an action's name.
type request struct {
	what, key, region, customerKey, body string
}

// fakeAWS is S3, DynamoDB and STS, as far as they give back what was put. A first path segment that
// starts with "via-" is part of the endpoint.
type fakeAWS struct {
	*httptest.Server

	mu       sync.Mutex
	stored   map[string]string // by "/bucket", "/bucket/key", "/bucket?setting", "table NAME" and "digest ID"
	refused  map[string]int    // an HTTP status by request.what
	requests []request
}

func newFake(t *testing.T, stored map[string]string) *fakeAWS {
	f := &fakeAWS{stored: stored, refused: map[string]int{}}
	f.Server = httptest.NewServer(f)
	t.Cleanup(f.Close)
	return f
}

func (f *fakeAWS) env(over process.Env) process.Env {
	return testkit.Env().With(process.Env{"AWS_ENDPOINT_URL": f.URL}).With(over)
}

// take returns the requests so far, and forgets them.
func (f *fakeAWS) take() []request {
	f.mu.Lock()
	defer f.mu.Unlock()
	requests := f.requests
	f.requests = nil
	return requests
}

func (f *fakeAWS) get(name string) (string, bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	text, ok := f.stored[name]
	return text, ok
}

var (
	signer = regexp.MustCompile(`Credential=([^/]*)/[^/]*/([^/]*)`)
	detour = regexp.MustCompile(`^/via-\w+`)

	absentCodes = map[string]string{
		"policy": "NoSuchBucketPolicy", "tagging": "NoSuchTagSet",
		"publicAccessBlock": "NoSuchPublicAccessBlockConfiguration", "encryption": "ServerSideEncryptionConfigurationNotFoundError",
	}
)

func (f *fakeAWS) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	form, _ := url.ParseQuery(string(body))
	_, tableAction, _ := strings.Cut(r.Header.Get("X-Amz-Target"), ".")
	target := r.URL.Path
	if setting, ok := strings.CutSuffix(r.URL.RawQuery, "="); ok && !strings.Contains(setting, "&") {
		target += "?" + setting
	}
	seen := request{
		what: cmp.Or(tableAction, form.Get("Action"), r.Method+" "+target), body: string(body),
		customerKey: r.Header.Get("X-Amz-Server-Side-Encryption-Customer-Key") + r.Header.Get("X-Amz-Server-Side-Encryption-Customer-Key-Md5"),
	}
	if match := signer.FindStringSubmatch(r.Header.Get("Authorization")); match != nil {
		seen.key, seen.region = match[1], match[2]
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.requests = append(f.requests, seen)
	switch {
	case f.refused[seen.what] != 0:
		w.WriteHeader(f.refused[seen.what])
	case tableAction != "":
		f.serveTable(w, seen)
	case form.Has("Action"):
		serveIdentity(w, seen, form)
	case r.URL.Query().Has("list-type"):
		f.list(w, detour.ReplaceAllString(target, ""), r.URL.Query().Get("prefix"))
	default:
		f.serveBucket(w, r, detour.ReplaceAllString(target, ""), seen.body)
	}
}

func (f *fakeAWS) list(w http.ResponseWriter, bucket, prefix string) {
	fmt.Fprint(w, "<ListBucketResult>")
	for name := range f.stored {
		if key, ok := strings.CutPrefix(name, bucket+"/"); ok && strings.HasPrefix(key, prefix) {
			fmt.Fprintf(w, "<Contents><Key>%s</Key></Contents>", key)
		}
	}
	fmt.Fprint(w, "</ListBucketResult>")
}

func (f *fakeAWS) serveBucket(w http.ResponseWriter, r *http.Request, target, body string) {
	missing := func(code string) {
		w.WriteHeader(http.StatusNotFound)
		fmt.Fprintf(w, "<Error><Code>%s</Code></Error>", code)
	}
	path, setting, _ := strings.Cut(target, "?")
	bucket := "/" + strings.Split(path, "/")[1]
	_, bucketExists := f.stored[bucket]
	text, exists := f.stored[target]
	switch {
	case r.Method == http.MethodPut && (bucketExists || target == bucket):
		f.stored[target] = body
	case !bucketExists:
		missing("NoSuchBucket")
	case r.Method == http.MethodDelete:
		delete(f.stored, target)
	case exists:
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(text)) // Terraform asks for ranges
	case setting == "" || absentCodes[setting] != "":
		missing(cmp.Or(absentCodes[setting], "NoSuchKey"))
	}
}

func (f *fakeAWS) serveTable(w http.ResponseWriter, r request) {
	var input struct {
		TableName string
		Key       struct{ LockID struct{ S string } }
	}
	_ = json.Unmarshal([]byte(r.body), &input)
	table, digest := "table "+r.region+"/"+input.TableName, "digest "+input.Key.LockID.S
	_, exists := f.stored[table]
	answer := "{}"
	switch {
	case r.what == "CreateTable":
		f.stored[table] = r.body
	case !exists:
		w.WriteHeader(http.StatusBadRequest)
		answer = `{"__type": "ResourceNotFoundException"}`
	case r.what == "DescribeTable":
		answer = `{"Table": {"TableStatus": "ACTIVE"}}`
	case r.what == "DeleteItem":
		delete(f.stored, digest)
	case r.what == "GetItem" && f.stored[digest] != "":
		answer = fmt.Sprintf(`{"Item": {"Digest": {"S": %q}}}`, f.stored[digest])
	}
	fmt.Fprint(w, answer)
}

// serveIdentity names the key of a role after all that went into asking for it.
func serveIdentity(w http.ResponseWriter, r request, form url.Values) {
	result := "<Account>123456789012</Account><Arn>arn:aws:iam::123456789012:user/ci</Arn>"
	if form.Has("RoleArn") {
		result = fmt.Sprintf(`<Credentials><AccessKeyId>%s</AccessKeyId><SecretAccessKey>s</SecretAccessKey>
			<SessionToken>t</SessionToken><Expiration>2200-01-01T00:00:00Z</Expiration></Credentials>`,
			r.key+"-in-"+r.region+"-asked-"+strings.NewReplacer("%2F", "", "&", "_").Replace(form.Encode()))
	}
	fmt.Fprintf(w, "<%[1]sResponse><%[1]sResult>%[2]s</%[1]sResult></%[1]sResponse>", r.what, result)
}

// count returns how many requests start with prefix.
func count(requests []request, prefix string) (n int) {
	for _, r := range requests {
		if strings.HasPrefix(r.what, prefix) {
			n++
		}
	}
	return n
}
