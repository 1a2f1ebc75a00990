//go:build aws && lab

package state

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/testkit"
	"github.com/terrace-iac/terrace/internal/testkit/moto"
)

func TestBootstrapLeavesWhatTerragruntLeaves(t *testing.T) {
	env := moto.Start(t)
	for name, settings := range map[string]string{
		"defaults": `region = "us-east-1", dynamodb_table = "locks"`,
		"everything": `region = "eu-west-1", lock_table = "locks", bucket_sse_kms_key_id = "key", accesslogging_bucket_name = "logs"
			s3_bucket_tags = { a = "b" }, dynamodb_table_tags = { c = "d" }, accesslogging_bucket_tags = { e = "f" }`,
		"skips": `region = "us-east-1", skip_bucket_versioning = true, skip_bucket_ssencryption = true, skip_bucket_root_access = true
			skip_bucket_enforced_tls = true, skip_bucket_public_access_blocking = true`,
		"log skips": `region = "us-east-1", bucket_sse_algorithm = "AES256", accesslogging_bucket_name = "logs", accesslogging_target_prefix = "p/"
			skip_bucket_accesslogging = true, skip_bucket_versioning = true, skip_accesslogging_bucket_enforced_tls = true
			skip_accesslogging_bucket_public_access_blocking = true, skip_accesslogging_bucket_ssencryption = true`,
	} {
		t.Run(name, func(t *testing.T) {
			c := s3At(t, settings)
			wipe(t, env)
			if err := new(Client).Bootstrap(t.Context(), c, env, false, nil); err != nil {
				t.Fatal(err)
			}
			ours := describe(t, mustOpen(t, c, "", env))

			wipe(t, env)
			terragruntBootstrap(t, env, settings)
			theirs := describe(t, mustOpen(t, c, "", env))
			if len(ours) != len(theirs) || len(theirs) == 0 {
				t.Errorf("got %v, want %v", slices.Sorted(maps.Keys(ours)), slices.Sorted(maps.Keys(theirs)))
			}
			for what, want := range theirs {
				if ours[what] != want {
					t.Errorf("%s:\n got %s\nwant %s", what, ours[what], want)
				}
			}
			if err := new(Client).Bootstrap(t.Context(), c, env, true, nil); err != nil || !maps.Equal(describe(t, mustOpen(t, c, "", env)), theirs) {
				t.Errorf("an update changed what Terragrunt made, or failed: %v", err)
			}
		})
	}
}

func terragruntBootstrap(t *testing.T, env process.Env, settings string) {
	dir := testkit.Tree(t, "-- main.tf --\n")
	testkit.Write(t, filepath.Join(dir, "terragrunt.hcl"),
		"remote_state {\nbackend = \"s3\"\nconfig = {\nbucket = \"state\", key = \"k\"\n"+settings+"\n}\n}\n")
	// Terragrunt retries some failures for ten minutes.
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	command := process.Command{Path: "terragrunt", Args: []string{"backend", "bootstrap", "--non-interactive"}, Dir: dir, Env: env}
	if _, err := process.Output(ctx, command); err != nil {
		t.Fatal(err)
	}
}

func wipe(t *testing.T, env process.Env) {
	response, err := http.Post(env["AWS_ENDPOINT_URL"]+"/moto-api/reset", "", nil)
	if err != nil {
		t.Fatal(err)
	}
	response.Body.Close()
}

// describe returns each setting of each bucket, and of the lock table, as text.
func describe(t *testing.T, store s3Store) map[string]string {
	ctx, client, found := t.Context(), store.objects(), map[string]string{}
	buckets, err := client.ListBuckets(ctx, &s3.ListBucketsInput{})
	if err != nil {
		t.Fatal(err)
	}
	for _, bucket := range buckets.Buckets {
		name := bucket.Name
		note := func(out any, err error) {
			if err == nil {
				found[fmt.Sprintf("%s %T", *name, out)] = string(encode(out))
			}
		}
		note(client.GetBucketLocation(ctx, &s3.GetBucketLocationInput{Bucket: name}))
		note(client.GetBucketVersioning(ctx, &s3.GetBucketVersioningInput{Bucket: name}))
		note(client.GetBucketEncryption(ctx, &s3.GetBucketEncryptionInput{Bucket: name}))
		note(client.GetPublicAccessBlock(ctx, &s3.GetPublicAccessBlockInput{Bucket: name}))
		note(client.GetBucketTagging(ctx, &s3.GetBucketTaggingInput{Bucket: name}))
		note(client.GetBucketLogging(ctx, &s3.GetBucketLoggingInput{Bucket: name}))
		note(client.GetBucketOwnershipControls(ctx, &s3.GetBucketOwnershipControlsInput{Bucket: name}))
		if acl, err := client.GetBucketAcl(ctx, &s3.GetBucketAclInput{Bucket: name}); err == nil {
			// Terragrunt drops the owner's own grant from a log bucket, and terrace keeps it.
			note(slices.DeleteFunc(acl.Grants, func(g types.Grant) bool { return g.Grantee.Type != types.TypeGroup }), nil)
		}
		if policy, err := client.GetBucketPolicy(ctx, &s3.GetBucketPolicyInput{Bucket: name}); err == nil {
			var document any // decoded, to sort its keys; the two spell "everyone" differently
			note(&document, json.Unmarshal([]byte(strings.ReplaceAll(*policy.Policy, `{"*":["*"]}`, `{"AWS":"*"}`)), &document))
		}
	}
	if store.table != "" {
		found["table"] = describeTable(t, store)
	}
	return found
}

func describeTable(t *testing.T, store s3Store) string {
	out, err := store.tables().DescribeTable(t.Context(), &dynamodb.DescribeTableInput{TableName: &store.table})
	if err != nil {
		t.Fatal(err)
	}
	listed, err := store.tables().ListTagsOfResource(t.Context(), &dynamodb.ListTagsOfResourceInput{ResourceArn: out.Table.TableArn})
	if err != nil {
		t.Fatal(err)
	}
	tags := map[string]string{}
	for _, tag := range listed.Tags {
		tags[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
	}
	out.Table.CreationDateTime = nil
	return string(encode(out.Table)) + string(encode(tags))
}
