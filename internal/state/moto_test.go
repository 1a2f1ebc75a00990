//go:build aws

package state

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/terrace-iac/terrace/internal/cloud"
	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/testkit"
	"github.com/terrace-iac/terrace/internal/testkit/moto"
)

func mustOpen(t *testing.T, c Backend, workspace string, env process.Env) s3Store {
	t.Helper()
	parsed, err := parseS3(c, workspace, env)
	if err != nil {
		t.Fatal(err)
	}
	store, err := new(Client).openS3(t.Context(), parsed)
	if err != nil {
		t.Fatal(err)
	}
	return store
}

func TestLifeOfAStateOnMoto(t *testing.T) {
	account := moto.Start(t)
	testkit.EachEngine(t, func(t *testing.T, name string) {
		engine, stores := program{t, name, testkit.Tree(t, sampleModule), account}, &Client{}
		c := s3At(t, fmt.Sprintf(`bucket = "%[1]s-state", key = "é +/terraform.tfstate", region = "eu-west-1", lock_table = "%[1]s-locks"
			encrypt = true, skip_bucket_enforced_tls = true, skip_bucket_root_access = true, enable_lock_table_ssencryption = true
			assume_role = { role_arn = "arn:aws:iam::123456789012:role/state" }`, filepath.Base(name)))
		if _, err := stores.Direct(c, account).Read(t.Context(), ""); !errors.Is(err, ErrNoBucket) {
			t.Fatalf("on a blank account: %v", err)
		}
		if err := stores.Bootstrap(t.Context(), c, account, false, nil); err != nil {
			t.Fatal(err)
		}
		if err := new(Client).Bootstrap(t.Context(), c, account, true, func(text string) { t.Errorf("a second run %s", text) }); err != nil {
			t.Fatal(err)
		}
		testkit.Write(t, filepath.Join(engine.dir, "backend.tf"), block(t, c, nil))
		engine.run("init")
		for _, workspace := range []string{"", "blue"} {
			if state, err := stores.Direct(c, account).Read(t.Context(), workspace); state.Exists() || err != nil {
				t.Fatalf("before the apply in %q: %+v, %v", workspace, state, err)
			}
			if workspace != "" {
				engine.run("workspace", "new", workspace)
			}
			engine.run("apply", "-auto-approve")
			agreesWithEngine(engine, c, workspace)
		}

		// The digest that the engine wrote shows an object that went missing behind its back.
		blue := mustOpen(t, c, "blue", account)
		if _, err := blue.objects().DeleteObject(t.Context(), &s3.DeleteObjectInput{Bucket: &blue.bucket, Key: &blue.key}); err != nil {
			t.Fatal(err)
		}
		_, err := stores.Direct(c, account).Read(t.Context(), "blue")
		wantError(t, err, ErrNeedsEngine.Error(), "digest")

		if err := stores.Delete(t.Context(), c, "", account, false); err != nil {
			t.Fatal(err)
		}
		engine.env = account.With(process.Env{"TF_WORKSPACE": "default"})
		if pulled, err := Parse(engine.run("state", "pull")); pulled.Exists() || err != nil {
			t.Errorf("after Delete the engine sees %+v, %v", pulled, err)
		}
	})
}

func TestIdentityAndInventoryOnMoto(t *testing.T) {
	identities := &cloud.AWS{}
	env, err := identities.Assume(t.Context(), moto.Start(t), cloud.Role{ARN: "arn:aws:iam::210987654321:role/deploy", SessionName: "ci"})
	if err != nil {
		t.Fatal(err)
	}
	if caller, err := identities.Caller(t.Context(), env); caller.ARN != "arn:aws:sts::210987654321:assumed-role/deploy/ci" {
		t.Errorf("got %+v, %v", caller, err)
	}
	c := s3At(t, `s3_bucket_tags = { team = "sre" }, allowed_account_ids = ["210987654321"]`)
	if err := (&Client{AWS: identities}).Bootstrap(t.Context(), c, env, false, nil); err != nil {
		t.Fatal(err)
	}
	if arns, err := identities.TaggedResources(t.Context(), env, nil); !slices.Contains(arns, "arn:aws:s3:::state") {
		t.Errorf("got %v, %v", arns, err)
	}
}
