package state

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/terrace-iac/terrace/internal/cloud"
	"github.com/terrace-iac/terrace/internal/process"
)

// How long, and how often, to look for a new bucket or table to be ready.
const (
	readyTimeout = 5 * time.Minute
	readyPoll    = time.Second
)

// task is a step of a bootstrap, which is done once in a run.
type task struct {
	step, name string
	namespace  string         // of a bucket
	session    *cloud.Session // of a table, whose name is unique only in one account and region
}

// bootstrap is one stack's call of Bootstrap.
type bootstrap struct {
	s3Store
	stores *Client
	client *s3.Client
	report func(string)
}

func (s *Client) bootstrapS3(ctx context.Context, c Backend, env process.Env, update bool, report func(string)) error {
	config, err := parseS3(c, "", env)
	if err != nil {
		return err
	}
	own := newSettings(c.Settings)
	bucket, keepBucket := stateBucket(own), own.flag("disable_bucket_update")
	table := tableSpec{tags: own.pairs("dynamodb_table_tags"), encrypted: own.flag("enable_lock_table_ssencryption")}
	if *own.err != nil {
		return *own.err
	}
	store, err := s.openS3(ctx, config)
	if err != nil {
		return err
	}
	b := bootstrap{s3Store: store, stores: s, report: report, client: store.objects(func(o *s3.Options) {
		// S3 gives these while a new bucket settles, or while another run configures it.
		o.Retryer = retry.AddWithErrorCodes(o.Retryer, "NoSuchBucket", "OperationAborted")
	})}
	if err := b.ensureBucket(ctx, bucket, update && !keepBucket); err != nil || config.table == "" {
		return err
	}
	return b.ensureTable(ctx, table, update)
}

// once remembers a failure too, so that no stack goes on with a bucket that is half made.
func (s *Client) once(ctx context.Context, t task, do func() (bool, error)) (bool, error) {
	return s.prepared.Get(t, func() (bool, error) {
		done, err := do()
		if err != nil && ctx.Err() != nil {
			s.prepared.Forget(t)
		}
		return done, err
	})
}

func (b bootstrap) endpoint() string { return aws.ToString(b.session.Endpoint(s3.ServiceID)) }

func (b bootstrap) ensureBucket(ctx context.Context, spec bucketSpec, update bool) error {
	t := task{step: "create " + spec.purpose, name: spec.name, namespace: bucketNamespace(b.endpoint(), b.options.Region)}
	created, err := b.stores.once(ctx, t, func() (bool, error) {
		created, err := b.createBucket(ctx, spec)
		if created && err == nil {
			err = b.configure(ctx, spec, true)
		}
		return created, err
	})
	if err != nil || created || !update {
		return err
	}
	t.step = "update " + spec.purpose
	_, err = b.stores.once(ctx, t, func() (bool, error) { return true, b.configure(ctx, spec, false) })
	return err
}

// createBucket returns false if the bucket was there before.
func (b bootstrap) createBucket(ctx context.Context, spec bucketSpec) (bool, error) {
	head := &s3.HeadBucketInput{Bucket: &spec.name}
	_, err := b.objects().HeadBucket(ctx, head)
	switch {
	case err == nil:
		return false, nil
	case hasCode(err, "Forbidden", "AccessDenied"):
		return false, fmt.Errorf("access to the bucket %s is denied; check the credentials, or choose another name if it belongs to someone else", spec.name)
	case hasCode(err, "MovedPermanently", "PermanentRedirect"):
		return false, fmt.Errorf("the bucket %s is not in %s; set the backend's region to the bucket's", spec.name, b.options.Region)
	case !hasCode(err, "NotFound", "NoSuchBucket"):
		return false, fmt.Errorf("cannot look for the bucket %s: %w", spec.name, err)
	}
	// ObjectWriter keeps ACLs on, for the backend's acl setting and for the delivery of access logs.
	input := &s3.CreateBucketInput{Bucket: &spec.name, ObjectOwnership: types.ObjectOwnershipObjectWriter}
	if region := b.options.Region; region != "us-east-1" {
		input.CreateBucketConfiguration = &types.CreateBucketConfiguration{LocationConstraint: types.BucketLocationConstraint(region)}
	}
	_, err = b.client.CreateBucket(ctx, input)
	if err == nil || hasCode(err, "BucketAlreadyOwnedByYou", "OperationAborted") {
		err = s3.NewBucketExistsWaiter(b.client, func(o *s3.BucketExistsWaiterOptions) { o.MinDelay = readyPoll }).Wait(ctx, head, readyTimeout)
	}
	if err != nil {
		return false, fmt.Errorf("cannot create the bucket %s: %w", spec.name, err)
	}
	b.report(fmt.Sprintf("created the %s bucket %s in %s", spec.purpose, spec.name, b.options.Region))
	return true, nil
}

// configure gives a bucket what it lacks of spec.
func (b bootstrap) configure(ctx context.Context, spec bucketSpec, isNew bool) error {
	for _, f := range (bucket{b, spec, isNew}).features() {
		if !f.wanted {
			continue
		}
		changed, err := f.ensure(ctx)
		if err != nil {
			return fmt.Errorf("cannot set up %s on the bucket %s: %w; %s, then run `terrace backend bootstrap`", f.name, spec.name, err, f.remedy)
		}
		if changed && !isNew {
			b.report(fmt.Sprintf("set up %s on the bucket %s", f.name, spec.name))
		}
	}
	if spec.tlsOnly && strings.HasPrefix(b.endpoint(), "http://") {
		b.report(fmt.Sprintf("the bucket %s takes only TLS, and its endpoint is plain HTTP; for such a store, set %s = true and remove the %s statement from its policy",
			spec.name, spec.skipKey("enforced_tls"), tlsStatement))
	}
	return nil
}
