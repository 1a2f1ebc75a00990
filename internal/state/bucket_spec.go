package state

import (
	"cmp"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

const (
	purposeState = "state"
	purposeLogs  = "access log"
)

// bucketSpec is what a bucket should be like, according to Terragrunt's settings.
type bucketSpec struct {
	name, purpose       string
	versioned, private  bool
	tlsOnly, rootAccess bool
	takesLogs           bool
	tags                map[string]string
	encryption          *encryptionSpec
	logging             *loggingSpec
}

type encryptionSpec struct {
	algorithm types.ServerSideEncryption
	key       string
	chosen    bool // by the user, so that another encryption will not do
}

type loggingSpec struct {
	target     bucketSpec
	prefix     string
	dateSource types.PartitionDateSource
}

// skipKey returns the setting that turns off one of the bucket's features.
func (b bucketSpec) skipKey(feature string) string {
	if b.purpose == purposeLogs {
		return "skip_accesslogging_bucket_" + feature
	}
	return "skip_bucket_" + feature
}

func commonSpec(s *settings, name, purpose string) bucketSpec {
	spec := bucketSpec{name: name, purpose: purpose, versioned: !s.flag("skip_bucket_versioning")}
	spec.private = !s.flag(spec.skipKey("public_access_blocking"))
	spec.tlsOnly = !s.flag(spec.skipKey("enforced_tls"))
	return spec
}

func stateBucket(s *settings) bucketSpec {
	spec := commonSpec(s, s.text("bucket"), purposeState)
	spec.tags = s.pairs("s3_bucket_tags")
	spec.rootAccess = !s.flag("skip_bucket_root_access")
	if s.has("enable_bucket_root_access") {
		spec.rootAccess = s.flag("enable_bucket_root_access")
	}
	if !s.flag("skip_bucket_ssencryption") {
		spec.encryption = stateEncryption(s)
	}
	if name := s.text("accesslogging_bucket_name"); name != "" {
		spec.logging = logging(s, name)
	}
	return spec
}

func stateEncryption(s *settings) *encryptionSpec {
	algorithm, key := types.ServerSideEncryption(s.text("bucket_sse_algorithm")), s.text("bucket_sse_kms_key_id")
	spec := &encryptionSpec{algorithm: cmp.Or(algorithm, types.ServerSideEncryptionAwsKms), key: key, chosen: algorithm != "" || key != ""}
	switch spec.algorithm {
	case types.ServerSideEncryptionAes256:
		spec.key = ""
	case types.ServerSideEncryptionAwsKms, types.ServerSideEncryptionAwsKmsDsse:
	default:
		s.fail("bucket_sse_algorithm", "AES256, aws:kms or aws:kms:dsse")
	}
	return spec
}

func logging(s *settings, name string) *loggingSpec {
	target := commonSpec(s, name, purposeLogs)
	target.tags = s.pairs("accesslogging_bucket_tags")
	target.takesLogs = !s.flag("skip_accesslogging_bucket_acl") && !s.flag("skip_accesslogging_bucket_policy")
	if !s.flag("skip_accesslogging_bucket_ssencryption") {
		target.encryption = &encryptionSpec{algorithm: types.ServerSideEncryptionAes256} // S3 delivers logs under no other
	}
	const dateSetting = "accesslogging_target_object_partition_date_source"
	date := types.PartitionDateSource(s.text(dateSetting))
	if date != "" && !slices.Contains(date.Values(), date) {
		s.fail(dateSetting, "EventTime or DeliveryTime")
	}
	return &loggingSpec{target: target, prefix: s.textOr("accesslogging_target_prefix", "TFStateLogs/"), dateSource: date}
}
