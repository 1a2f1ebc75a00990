package state

import (
	"context"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

const logDeliveryGroup = "http://acs.amazonaws.com/groups/s3/LogDelivery"

// bucket is a bucket being configured. Each of its ensure methods reads one setting, adds what is
// missing and keeps the rest, and reports whether it wrote.
type bucket struct {
	bootstrap
	spec  bucketSpec
	isNew bool
}

type feature struct {
	name   string
	wanted bool
	ensure func(context.Context) (bool, error)
	remedy string
}

// features has the policy last, since on a store without TLS it shuts out all further requests.
func (b bucket) features() []feature {
	spec := b.spec
	skip := func(key string) string { return "mend that or set " + key + " = true" }
	policyKeys := spec.skipKey("enforced_tls")
	if spec.rootAccess {
		policyKeys += " and skip_bucket_root_access"
	}
	return []feature{
		{"blocking of public access", spec.private, b.ensurePrivate, skip(spec.skipKey("public_access_blocking"))},
		{"versioning", spec.versioned, b.ensureVersioning, skip("skip_bucket_versioning")},
		{"encryption", spec.encryption != nil, b.ensureEncryption, skip(spec.skipKey("ssencryption"))},
		{"tags", len(spec.tags) > 0, b.ensureTags, "mend that"},
		{"delivery of access logs", spec.takesLogs, b.ensureLogDelivery, skip(spec.skipKey("acl"))},
		{"access logging", spec.logging != nil, b.ensureLogging, "mend that or remove accesslogging_bucket_name"},
		{"the policy", spec.tlsOnly || spec.rootAccess, b.ensurePolicy, skip(policyKeys)},
	}
}

func (b bucket) ensurePrivate(ctx context.Context) (bool, error) {
	out, err := b.client.GetPublicAccessBlock(ctx, &s3.GetPublicAccessBlockInput{Bucket: &b.spec.name})
	if err != nil && !hasCode(err, "NoSuchPublicAccessBlockConfiguration") {
		return false, err
	}
	if err == nil && blocksAll(out.PublicAccessBlockConfiguration) {
		return false, nil
	}
	yes := aws.Bool(true)
	_, err = b.client.PutPublicAccessBlock(ctx, &s3.PutPublicAccessBlockInput{
		Bucket: &b.spec.name,
		PublicAccessBlockConfiguration: &types.PublicAccessBlockConfiguration{
			BlockPublicAcls: yes, BlockPublicPolicy: yes, IgnorePublicAcls: yes, RestrictPublicBuckets: yes,
		},
	})
	return true, err
}

func blocksAll(c *types.PublicAccessBlockConfiguration) bool {
	return c != nil && aws.ToBool(c.BlockPublicAcls) && aws.ToBool(c.BlockPublicPolicy) &&
		aws.ToBool(c.IgnorePublicAcls) && aws.ToBool(c.RestrictPublicBuckets)
}

func (b bucket) ensureVersioning(ctx context.Context) (bool, error) {
	out, err := b.client.GetBucketVersioning(ctx, &s3.GetBucketVersioningInput{Bucket: &b.spec.name})
	if err != nil || out.Status == types.BucketVersioningStatusEnabled {
		return false, err
	}
	_, err = b.client.PutBucketVersioning(ctx, &s3.PutBucketVersioningInput{
		Bucket: &b.spec.name, VersioningConfiguration: &types.VersioningConfiguration{Status: types.BucketVersioningStatusEnabled},
	})
	return true, err
}

func (b bucket) ensureEncryption(ctx context.Context) (bool, error) {
	out, err := b.client.GetBucketEncryption(ctx, &s3.GetBucketEncryptionInput{Bucket: &b.spec.name})
	if err != nil && !hasCode(err, "ServerSideEncryptionConfigurationNotFoundError") {
		return false, err
	}
	var rule types.ServerSideEncryptionRule
	if err == nil && out.ServerSideEncryptionConfiguration != nil && len(out.ServerSideEncryptionConfiguration.Rules) > 0 {
		rule = out.ServerSideEncryptionConfiguration.Rules[0]
	}
	want := b.spec.encryption
	if !b.isNew && want.metBy(rule.ApplyServerSideEncryptionByDefault) {
		return false, nil
	}
	rule.BucketKeyEnabled = aws.Bool(want.algorithm != types.ServerSideEncryptionAwsKmsDsse)
	rule.ApplyServerSideEncryptionByDefault = &types.ServerSideEncryptionByDefault{SSEAlgorithm: want.algorithm}
	if want.key != "" {
		rule.ApplyServerSideEncryptionByDefault.KMSMasterKeyID = &want.key
	}
	_, err = b.client.PutBucketEncryption(ctx, &s3.PutBucketEncryptionInput{
		Bucket:                            &b.spec.name,
		ServerSideEncryptionConfiguration: &types.ServerSideEncryptionConfiguration{Rules: []types.ServerSideEncryptionRule{rule}},
	})
	return true, err
}

// metBy takes any encryption unless the user chose one: a change of key can lock out readers in
// other accounts.
func (e encryptionSpec) metBy(have *types.ServerSideEncryptionByDefault) bool {
	if have == nil || !e.chosen {
		return have != nil
	}
	return have.SSEAlgorithm == e.algorithm && (e.key == "" || e.key == aws.ToString(have.KMSMasterKeyID))
}

func (b bucket) ensureTags(ctx context.Context) (bool, error) {
	out, err := b.client.GetBucketTagging(ctx, &s3.GetBucketTaggingInput{Bucket: &b.spec.name})
	if err != nil && !hasCode(err, "NoSuchTagSet") {
		return false, err
	}
	var tags []types.Tag
	if err == nil {
		tags = out.TagSet
	}
	before := len(tags)
	for _, key := range slices.Sorted(maps.Keys(b.spec.tags)) {
		if !slices.ContainsFunc(tags, func(tag types.Tag) bool { return aws.ToString(tag.Key) == key }) {
			tags = append(tags, types.Tag{Key: &key, Value: aws.String(b.spec.tags[key])})
		}
	}
	if len(tags) == before {
		return false, nil
	}
	_, err = b.client.PutBucketTagging(ctx, &s3.PutBucketTaggingInput{Bucket: &b.spec.name, Tagging: &types.Tagging{TagSet: tags}})
	return true, err
}

func (b bucket) ensureLogDelivery(ctx context.Context) (bool, error) {
	out, err := b.client.GetBucketAcl(ctx, &s3.GetBucketAclInput{Bucket: &b.spec.name})
	if err != nil {
		return false, err
	}
	grants := out.Grants
	for _, permission := range []types.Permission{types.PermissionReadAcp, types.PermissionWrite} {
		granted := slices.ContainsFunc(grants, func(g types.Grant) bool {
			return g.Permission == permission && g.Grantee != nil && aws.ToString(g.Grantee.URI) == logDeliveryGroup
		})
		if !granted {
			grants = append(grants, types.Grant{Permission: permission, Grantee: &types.Grantee{Type: types.TypeGroup, URI: aws.String(logDeliveryGroup)}})
		}
	}
	if len(grants) == len(out.Grants) {
		return false, nil
	}
	_, err = b.client.PutBucketAcl(ctx, &s3.PutBucketAclInput{
		Bucket: &b.spec.name, AccessControlPolicy: &types.AccessControlPolicy{Owner: out.Owner, Grants: grants},
	})
	return true, err
}

// ensureLogging touches the log bucket, which many may share, only if the logs do not go there yet.
func (b bucket) ensureLogging(ctx context.Context) (bool, error) {
	want := b.spec.logging
	out, err := b.client.GetBucketLogging(ctx, &s3.GetBucketLoggingInput{Bucket: &b.spec.name})
	if err != nil || out.LoggingEnabled != nil && aws.ToString(out.LoggingEnabled.TargetBucket) == want.target.name {
		return false, err
	}
	if err := b.ensureBucket(ctx, want.target, true); err != nil {
		return false, err
	}
	enabled := &types.LoggingEnabled{TargetBucket: &want.target.name, TargetPrefix: &want.prefix}
	if want.dateSource != "" {
		enabled.TargetObjectKeyFormat = &types.TargetObjectKeyFormat{PartitionedPrefix: &types.PartitionedPrefix{PartitionDateSource: want.dateSource}}
	}
	_, err = b.client.PutBucketLogging(ctx, &s3.PutBucketLoggingInput{
		Bucket: &b.spec.name, BucketLoggingStatus: &types.BucketLoggingStatus{LoggingEnabled: enabled},
	})
	return true, err
}
