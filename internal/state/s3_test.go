package state

import (
	"context"
	"crypto/md5"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/testkit"
)

const (
	smallState = `{"version": 4, "lineage": "l", "serial": 3}`
	versioned  = "<VersioningConfiguration><Status>Enabled</Status></VersioningConfiguration>"
)

// s3At returns the backend at s3://state/k, with more settings, which win.
func s3At(t testing.TB, more string) Backend {
	t.Helper()
	return config(t, "s3", "bucket = \"state\", key = \"k\", use_path_style = true\n"+more)
}

// objectRequest returns the first request for a state: where it went, and who signed it.
func objectRequest(t *testing.T, requests []request) request {
	t.Helper()
	i := slices.IndexFunc(requests, func(r request) bool { return strings.HasSuffix(r.what, "/k") })
	if i < 0 {
		t.Fatalf("no request for the state among %v", requests)
	}
	r := requests[i]
	_, r.what, _ = strings.Cut(r.what, " ") // the engines start with HEAD
	return r
}

func TestS3ReadAsksWhatTheEngineAsks(t *testing.T) {
	testkit.EachEngine(t, func(t *testing.T, name string) {
		f := newFake(t, map[string]string{"/state": ""})
		home := testkit.Tree(t, `-- token --
-- .aws/credentials --
[p]
aws_access_key_id = PROFILE
aws_secret_access_key = s
-- other --
[default]
aws_access_key_id = OTHER
aws_secret_access_key = s
`)
		testkit.Write(t, filepath.Join(home, "token"), "from-a-file")
		fill := strings.NewReplacer("FAKE", f.URL, "ROLE", `role_arn = "arn:aws:iam::123456789012:role/r", session_name = "ci"`, "HOME", home)
		type e = process.Env
		for _, c := range []struct {
			settings string
			env      e
		}{
			{`key = "./é +%20#/../k", profile = "p", region = "eu-west-1"`, nil},
			{`key = "./k"`, e{"AWS_PROFILE": "p", "TF_WORKSPACE": "w", "AWS_S3_ENDPOINT": f.URL + "/via-old"}},
			{`workspace_key_prefix = "", profile = "p", access_key = "SETTING", secret_key = "s"`, e{"TF_WORKSPACE": "w"}},
			{`shared_credentials_files = ["~/other"]`, e{"AWS_ACCESS_KEY_ID": "", "AWS_S3_ENDPOINT": f.URL + "/via-old", "AWS_ENDPOINT_URL_S3": f.URL + "/via-new"}},
			{`shared_credentials_file = "HOME/other", endpoint = "FAKE/via-setting"`, e{"AWS_ACCESS_KEY_ID": "", "AWS_ENDPOINT_URL_S3": f.URL + "/via-new"}},
			{`endpoints = { s3 = "FAKE/via-setting" }, sse_customer_key = "` + strings.Repeat("A", 43) + `=", allowed_account_ids = [123456789012]`, nil},
			{`encrypt = true`, e{"AWS_SSE_CUSTOMER_KEY": strings.Repeat("A", 43) + "="}},
			{`sts_region = "eu-west-3", assume_role = { ROLE, duration = "1h", external_id = "id", tags = { a = "b" }
				transitive_tag_keys = ["a"], policy = "{}", policy_arns = ["arn:aws:iam::aws:policy/p"] }`, nil},
			{`assume_role_with_web_identity = { ROLE, web_identity_token = "inline" }, assume_role = { ROLE }`, nil},
			{`assume_role_with_web_identity = { ROLE, web_identity_token_file = "HOME/token", duration = "20m" }`, nil},
		} {
			env := f.env(e{"HOME": home, "AWS_SHARED_CREDENTIALS_FILE": ""}).With(c.env)
			engine, backend := program{t, name, t.TempDir(), env}, s3At(t, fill.Replace(c.settings))
			testkit.Write(t, filepath.Join(engine.dir, "backend.tf"), block(t, backend, nil))
			engine.run("init", "-input=false")
			want := objectRequest(t, f.take())
			if _, err := new(Client).Direct(backend, env).Read(t.Context(), env["TF_WORKSPACE"]); err != nil {
				t.Fatalf("%s: %v", c.settings, err)
			}
			if got := objectRequest(t, f.take()); got != want {
				t.Errorf("%s:\n got %+v\nwant %+v", c.settings, got, want)
			}
		}
	})
}

func TestS3Read(t *testing.T) {
	f := newFake(t, map[string]string{
		"/state": "", "/state/k": smallState, "/state/stale": smallState, "/state/torn": `{"hunter2`, "table us-east-1/locks": "",
		"digest state/k-md5":     fmt.Sprintf("%x", md5.Sum([]byte(smallState))),
		"digest state/stale-md5": "00", "digest state/lost-md5": "00",
	})
	f.refused["GET /state/denied"], f.refused["GET /state/proxied"] = http.StatusForbidden, http.StatusNotFound
	read := func(settings string) (*State, error) {
		return new(Client).Direct(s3At(t, settings), f.env(nil)).Read(t.Context(), "")
	}
	for settings, serial := range map[string]uint64{
		`lock_table = "locks", skip_bucket_versioning = true, encrypt = "true", novel = null`: 3,
		`forbidden_account_ids = ["1"]`:         3,
		`key = "new", dynamodb_table = "locks"`: 0,
	} {
		if state, err := read(settings); err != nil || state.Serial != serial || state.Exists() != (serial > 0) {
			t.Errorf("%s: got %+v, %v", settings, state, err)
		}
	}
	for settings, reason := range map[string]string{
		`key = "stale", dynamodb_table = "locks"`:          "does not match its digest",
		`key = "lost", dynamodb_table = "locks"`:           "does not match its digest",
		`dynamodb_table = "missing"`:                       "ResourceNotFound",
		`key = "denied"`:                                   "403",
		`key = "proxied"`:                                  "404",
		`key = null`:                                       "no key",
		`insecure = true`:                                  `"insecure"`,
		`assume_role = { role_arn = "r", novel = 1 }`:      `"assume_role.novel"`,
		`assume_role = { duration = "hunter2" }`:           `"assume_role.duration" must be a duration`,
		`assume_role_with_web_identity = {role_arn = "r"}`: "web_identity_token",
		`shared_config_files = ["../config"]`:              "where the engine runs",
		`encrypt = true, sse_customer_key = "hunter2"`:     "256 bits",
		`secret_key = "hunter2"`:                           "both or neither",
		`profile = "typo"`:                                 `no profile "typo"`,
	} {
		_, err := read(settings)
		if wantError(t, err, reason); !errors.Is(err, ErrNeedsEngine) {
			t.Errorf("%s: got %v", settings, err)
		}
	}
	for settings, reason := range map[string]string{
		`bucket = "missing"`:                       "does not exist: missing",
		`key = "torn"`:                             "s3://state/torn: the state is damaged",
		`allowed_account_ids = ["1"]`:              "123456789012 is not among the allowed_account_ids",
		`forbidden_account_ids = ["123456789012"]`: "123456789012 is among the forbidden_account_ids",
	} {
		_, err := read(settings)
		if wantError(t, err, reason); errors.Is(err, ErrNeedsEngine) || errors.Is(err, ErrNoBucket) != strings.Contains(settings, "bucket") {
			t.Errorf("%s: got %v", settings, err)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := new(Client).Direct(s3At(t, ""), f.env(nil)).Read(ctx, ""); !errors.Is(err, context.Canceled) || errors.Is(err, ErrNeedsEngine) {
		t.Errorf("cancelled: got %v", err)
	}
}

func TestS3ReadCostsOneRequestPerStack(t *testing.T) {
	f, stores := newFake(t, map[string]string{"/state": ""}), &Client{}
	for i := range 10 {
		c := s3At(t, fmt.Sprintf(`key = "%d/k", role_arn = "arn:aws:iam::1:role/r", external_id = "id", allowed_account_ids = ["123456789012"]`, i))
		if _, err := stores.Direct(c, f.env(process.Env{"TF_VAR_n": fmt.Sprint(i)})).Read(t.Context(), ""); err != nil {
			t.Fatal(err)
		}
	}
	requests := f.take()
	if len(requests) != 12 || !strings.Contains(requests[0].body, "ExternalId=id") || !strings.HasPrefix(requests[11].key, "testing-in-") {
		t.Errorf("want the role, the account, and 10 reads as that role; got %v", requests)
	}
}

func TestDelete(t *testing.T) {
	f, stores := newFake(t, map[string]string{
		"/state": "", "/state/k": smallState, "/state/env:/w/k": smallState, "digest state/env:/w/k-md5": "00", "table us-east-1/locks": "",
		"/kept": "", "/kept?versioning": versioned, "/kept/k": smallState,
	}), &Client{}
	remove := func(settings, workspace string, force bool) error {
		return stores.Delete(t.Context(), s3At(t, settings), workspace, f.env(nil), force)
	}
	wantError(t, remove(`dynamodb_table = "locks"`, "w", false), "s3://state/env:/w/k", "not versioned", "--force")
	wantError(t, remove(`allowed_account_ids = ["1"]`, "", true), "allowed_account_ids")
	wantError(t, remove(`key = ""`, "", true), "no key")
	wantError(t, remove(`bucket = "missing"`, "", false), ErrNoBucket.Error())
	wantError(t, stores.Delete(t.Context(), Backend{Type: "consul"}, "", nil, true), `"consul" backend is not supported`)
	if n := count(f.take(), "D"); n != 0 {
		t.Fatalf("%d deletions despite the refusals", n)
	}
	if err := errors.Join(remove(`dynamodb_table = "locks"`, "w", true), remove(`bucket = "kept", dynamodb_table = "missing"`, "", false)); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]bool{"/state/k": true, "/state/env:/w/k": false, "digest state/env:/w/k-md5": false, "/kept/k": false} {
		if _, got := f.get(name); got != want {
			t.Errorf("%s exists: %v", name, got)
		}
	}
}
