package state

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/terrace-iac/terrace/internal/testkit"
)

const everything = `dynamodb_table = "locks", accesslogging_bucket_name = "logs", s3_bucket_tags = { team = "sre" }`

func (f *fakeAWS) bootstrap(t *testing.T, settings string, update bool) (reports []string, err error) {
	err = new(Client).Bootstrap(t.Context(), s3At(t, settings), f.env(nil), update, func(text string) { reports = append(reports, text) })
	return reports, err
}

func (f *fakeAWS) mustHold(t *testing.T, parts map[string]string) {
	t.Helper()
	for name, part := range parts {
		if text, ok := f.get(name); !ok || !strings.Contains(text, part) {
			t.Errorf("%s is %q, want it to hold %q", name, text, part)
		}
	}
}

// writes returns the sorted requests that change something.
func writes(requests []request) (list []string) {
	for _, r := range requests {
		if strings.HasPrefix(r.what, "PUT") || r.what == "CreateTable" || r.what == "UpdateTable" {
			list = append(list, r.what)
		}
	}
	slices.Sort(list)
	return list
}

func TestBootstrapOnceForManyStacks(t *testing.T) {
	f, stores := newFake(t, map[string]string{}), &Client{}
	var group sync.WaitGroup
	for i := range 20 {
		c := s3At(t, everything+fmt.Sprintf(`, key = "%d/k", region = "eu-west-1"`, i))
		group.Go(func() {
			if err := stores.Bootstrap(t.Context(), c, f.env(nil), i%2 == 0, nil); err != nil {
				t.Error(err)
			}
			f.mustHold(t, map[string]string{"/state?policy": "EnforcedTLS", "table eu-west-1/locks": "PAY_PER_REQUEST"})
		})
	}
	group.Wait()
	requests := f.take()
	if made := writes(requests); len(made) != 14 || len(slices.Compact(made)) != 14 || count(requests, "HEAD /state") != 2 || count(requests, "GetCallerIdentity") != 1 {
		t.Errorf("got the writes %v among %d requests", writes(requests), len(requests))
	}
	f.mustHold(t, map[string]string{
		"/state": "<LocationConstraint>eu-west-1<", "/state?versioning": "Enabled", "/state?encryption": "aws:kms",
		"/state?publicAccessBlock": "<RestrictPublicBuckets>true<", "/state?policy": "arn:aws:iam::123456789012:root",
		"/state?tagging": "sre", "/state?logging": "TFStateLogs/", "/logs?acl": "LogDelivery", "/logs?encryption": "AES256",
	})

	if _, err := f.bootstrap(t, everything+`, region = "eu-west-1"`, true); err != nil || writes(f.take()) != nil {
		t.Errorf("a second run changed something, or failed: %v", err)
	}
	if err := stores.Bootstrap(t.Context(), s3At(t, `bucket = "west", region = "us-west-2", `+everything), f.env(nil), false, nil); err != nil {
		t.Fatal(err)
	}
	f.mustHold(t, map[string]string{"table us-west-2/locks": "LockID", "/west?logging": "logs"})
}

func TestBootstrapSkips(t *testing.T) {
	f := newFake(t, map[string]string{})
	reports, err := f.bootstrap(t, `skip_bucket_versioning = true, skip_bucket_ssencryption = "true", skip_bucket_root_access = true
		skip_bucket_enforced_tls = true, skip_bucket_public_access_blocking = true`, true)
	requests := f.take()
	if err != nil || !slices.Equal(writes(requests), []string{"PUT /state"}) || count(requests, "GetCallerIdentity") > 0 {
		t.Errorf("got %v, %v", requests, err)
	}
	if want := []string{"created the state bucket state in us-east-1"}; !slices.Equal(reports, want) {
		t.Errorf("got the reports %q", reports)
	}
}

func TestBootstrapMendsAndKeepsWhatOthersSet(t *testing.T) {
	f := newFake(t, map[string]string{
		"/state": "", "table us-east-1/locks": "",
		"/state?policy":  `{"Version": "2012-10-17", "Id": "theirs", "Statement": {"NotPrincipal": {"AWS": "auditor"}}}`,
		"/state?tagging": `<Tagging><TagSet><Tag><Key>cost</Key><Value>ops</Value></Tag></TagSet></Tagging>`,
		"/state?encryption": `<ServerSideEncryptionConfiguration><Rule><ApplyServerSideEncryptionByDefault><SSEAlgorithm>aws:kms</SSEAlgorithm>
			<KMSMasterKeyID>their-key</KMSMasterKeyID></ApplyServerSideEncryptionByDefault></Rule></ServerSideEncryptionConfiguration>`,
	})
	const settings = `s3_bucket_tags = { team = "sre" }, dynamodb_table = "locks", bucket_sse_algorithm = "aws:kms"`
	for more, update := range map[string]bool{", enable_lock_table_ssencryption = true": false, ", disable_bucket_update = true": true} {
		if _, err := f.bootstrap(t, settings+more, update); err != nil || writes(f.take()) != nil {
			t.Fatalf("%s with update %v changed something, or failed: %v", more, update, err)
		}
	}
	reports, err := f.bootstrap(t, settings+", enable_lock_table_ssencryption = true", true)
	want := []string{"PUT /state?policy", "PUT /state?publicAccessBlock", "PUT /state?tagging", "PUT /state?versioning", "UpdateTable"}
	if got := writes(f.take()); err != nil || !slices.Equal(got, want) {
		t.Fatalf("got %v, %v", got, err)
	}
	if text := strings.Join(reports, "\n"); !strings.Contains(text, "set up versioning on the bucket state") || !strings.Contains(text, "plain HTTP") {
		t.Errorf("got the reports\n%s", text)
	}
	f.mustHold(t, map[string]string{"/state?policy": `"Id":"theirs","Statement":[{"NotPrincipal":{"AWS":"auditor"}},{"Sid":"EnforcedTLS"`, "/state?tagging": "ops"})

	if _, err := f.bootstrap(t, `bucket_sse_kms_key_id = "our-key"`, true); err != nil {
		t.Fatal(err)
	}
	f.mustHold(t, map[string]string{"/state?encryption": "our-key"})
}

func TestBootstrapStopsBeforeHarm(t *testing.T) {
	f := newFake(t, map[string]string{"/state": "", "/state?policy": `{"Statement": []}`})
	f.refused["HEAD /taken"], f.refused["HEAD /far"] = http.StatusForbidden, http.StatusMovedPermanently
	for settings, want := range map[string]string{
		`bucket = "taken"`: "access to the bucket taken is denied",
		`bucket = "far"`:   "far is not in us-east-1",
		`bucket = null`:    "no bucket",
		`bucket = "new", skip_bucket_versioning = "perhaps"`: `"skip_bucket_versioning" must be true or false`,
		`bucket = "new", bucket_sse_algorithm = "rot13"`:     "AES256, aws:kms",
		`bucket = "new", allowed_account_ids = ["1"]`:        "allowed_account_ids",
	} {
		_, err := f.bootstrap(t, settings, true)
		wantError(t, err, want)
	}
	if got := writes(f.take()); got != nil {
		t.Fatalf("wrote %v", got)
	}

	f.refused["GET /state?policy"] = http.StatusForbidden
	_, err := f.bootstrap(t, "", true)
	wantError(t, err, "the policy on the bucket state", "skip_bucket_enforced_tls")
	if count(f.take(), "PUT /state?policy") > 0 {
		t.Error("overwrote a policy that it could not read")
	}
}

func TestNoStackGoesOnWithAHalfMadeBucket(t *testing.T) {
	f, stores := newFake(t, map[string]string{}), &Client{}
	f.refused["PUT /state?versioning"] = http.StatusForbidden
	for range 2 {
		wantError(t, stores.Bootstrap(t.Context(), s3At(t, ""), f.env(nil), false, nil), "versioning on the bucket state")
	}
}

func TestBootstrapOtherBackends(t *testing.T) {
	for _, c := range []Backend{{Type: "local"}, {Type: "http"}, config(t, "gcs", "skip_bucket_creation = true")} {
		if err := new(Client).Bootstrap(t.Context(), c, nil, true, nil); err != nil {
			t.Errorf("%s: %v", c.Type, err)
		}
	}
	wantError(t, new(Client).Bootstrap(t.Context(), Backend{Type: "gcs"}, testkit.Env(), true, nil), "has no bucket")
}

func TestWithStatementsOnlyAdds(t *testing.T) {
	type entry struct {
		Sid  string `json:",omitempty"`
		Note string `json:",omitempty"`
	}
	wanted := []statement{{Sid: tlsStatement}, {Sid: rootStatement}}
	entries := rapid.Custom(func(t *rapid.T) entry {
		return entry{rapid.SampledFrom([]string{"", "Theirs", tlsStatement, rootStatement}).Draw(t, "id"), hostileText().Draw(t, "note")}
	})
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.SliceOfN(entries, 0, 4).Draw(t, "statements")
		merged, err := withStatements(string(encode(map[string][]entry{"Statement": want})), wanted)
		for _, s := range wanted {
			if !slices.ContainsFunc(want, func(e entry) bool { return e.Sid == s.Sid }) {
				want = append(want, entry{Sid: s.Sid})
			}
		}
		var got struct{ Statement []entry }
		if err != nil || json.Unmarshal([]byte(merged), &got) != nil || !slices.Equal(got.Statement, want) {
			t.Fatalf("got %s, %v, want %v", merged, err, want)
		}
		if again, _ := withStatements(merged, wanted); again != merged {
			t.Fatalf("a second merge gave %s", again)
		}
	})
}
