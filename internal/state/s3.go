package state

import (
	"context"
	"crypto/md5"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	tabletypes "github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"

	"github.com/terrace-iac/terrace/internal/cloud"
	"github.com/terrace-iac/terrace/internal/process"
)

// lockKey is the one key of a lock table.
const lockKey = "LockID"

var (
	errWrongAccount = errors.New("wrong AWS account")
	errNotVersioned = errors.New("not versioned")
)

// s3Store is an s3 backend with the identity that reaches it.
type s3Store struct {
	s3Config
	session *cloud.Session
}

// openS3 refuses an account that the backend does not allow.
func (s *Client) openS3(ctx context.Context, config s3Config) (s3Store, error) {
	session, err := s.identities().Session(ctx, config.env, config.options)
	if err != nil || len(config.allowed)+len(config.forbidden) == 0 {
		return s3Store{config, session}, err
	}
	caller, err := session.Caller(ctx)
	switch {
	case err != nil:
	case slices.Contains(config.forbidden, caller.Account):
		err = fmt.Errorf("%w: %s is among the forbidden_account_ids of the bucket %s; use other credentials",
			errWrongAccount, caller.Account, config.bucket)
	case len(config.allowed) > 0 && !slices.Contains(config.allowed, caller.Account):
		err = fmt.Errorf("%w: %s is not among the allowed_account_ids of the bucket %s (%s); use other credentials",
			errWrongAccount, caller.Account, config.bucket, strings.Join(config.allowed, ", "))
	}
	return s3Store{config, session}, err
}

func (s s3Store) objects(more ...func(*s3.Options)) *s3.Client {
	return s3.NewFromConfig(s.session.Config, append(more, func(o *s3.Options) {
		o.BaseEndpoint, o.UsePathStyle = s.session.Endpoint(s3.ServiceID), s.pathStyle
	})...)
}

func (s s3Store) tables() *dynamodb.Client {
	return dynamodb.NewFromConfig(s.session.Config, func(o *dynamodb.Options) {
		o.BaseEndpoint, o.DisableValidateResponseChecksum = s.session.Endpoint(dynamodb.ServiceID), s.skipTableChecksums
	})
}

func (c s3Config) url() string { return "s3://" + c.bucket + "/" + c.key }

func (c s3Config) noBucket() error {
	return fmt.Errorf("%w: %s; `terrace backend bootstrap` creates it", ErrNoBucket, c.bucket)
}

// digestItem is the key under which the engine keeps the MD5 of the state that it last wrote.
func (c s3Config) digestItem() map[string]tabletypes.AttributeValue {
	return map[string]tabletypes.AttributeValue{lockKey: &tabletypes.AttributeValueMemberS{Value: c.bucket + "/" + c.key + "-md5"}}
}

// hasCode reports whether AWS answered with one of these error codes.
func hasCode(err error, codes ...string) bool {
	answer, ok := errors.AsType[smithy.APIError](err)
	return ok && slices.Contains(codes, answer.ErrorCode())
}

// bucketStore is an S3 backend with the environment that reaches it.
type bucketStore struct {
	client  *Client
	backend Backend
	env     process.Env
}

func (b bucketStore) Read(ctx context.Context, workspace string) (*State, error) {
	var place string
	var data []byte
	err := b.with(ctx, workspace, func(s s3Store) (err error) {
		place = s.url()
		if data, err = s.download(ctx); err != nil {
			return err
		}
		return s.checkDigest(ctx, data)
	})
	if err != nil {
		return nil, err
	}
	return parseAt(place, data)
}

func (b bucketStore) Workspaces(ctx context.Context) ([]string, error) {
	const wildcard = "any-workspace-at-all"
	names := []string{Default}
	err := b.with(ctx, wildcard, func(s s3Store) error {
		prefix, suffix, _ := strings.Cut(s.key, wildcard)
		pages := s3.NewListObjectsV2Paginator(s.objects(), &s3.ListObjectsV2Input{Bucket: &s.bucket, Prefix: &prefix})
		for pages.HasMorePages() {
			page, err := pages.NextPage(ctx)
			if err != nil {
				return err
			}
			for _, object := range page.Contents {
				name, ok := strings.CutSuffix(strings.TrimPrefix(aws.ToString(object.Key), prefix), suffix)
				if ok && name != "" && !strings.Contains(name, "/") {
					names = append(names, name)
				}
			}
		}
		return nil
	})
	return names, err
}

// with opens the store for a workspace, and says of a failure whether the engine might do better.
func (b bucketStore) with(ctx context.Context, workspace string, do func(s3Store) error) error {
	config, err := parseS3(b.backend, workspace, b.env)
	if err == nil {
		err = config.inexact()
	}
	if err != nil {
		return needsEngine(err)
	}
	store, err := b.client.openS3(ctx, config)
	if err == nil {
		err = do(store)
	}
	switch {
	case err == nil || errors.Is(err, errWrongAccount):
		return err
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case hasCode(err, "NoSuchBucket"):
		return config.noBucket()
	}
	return needsEngine(fmt.Errorf("%s: %w", config.url(), err))
}

// download returns nothing for a missing object. A bare 404, which a proxy may give, is an error.
func (s s3Store) download(ctx context.Context) ([]byte, error) {
	input := &s3.GetObjectInput{Bucket: &s.bucket, Key: &s.key}
	if s.customerKey != nil {
		sum := md5.Sum(s.customerKey)
		input.SSECustomerAlgorithm = aws.String("AES256")
		input.SSECustomerKey = aws.String(base64.StdEncoding.EncodeToString(s.customerKey))
		input.SSECustomerKeyMD5 = aws.String(base64.StdEncoding.EncodeToString(sum[:]))
	}
	object, err := s.objects().GetObject(ctx, input)
	if hasCode(err, "NoSuchKey") {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer object.Body.Close()
	return io.ReadAll(object.Body)
}

func (s s3Store) checkDigest(ctx context.Context, data []byte) error {
	if s.table == "" {
		return nil
	}
	out, err := s.tables().GetItem(ctx, &dynamodb.GetItemInput{TableName: &s.table, Key: s.digestItem(), ConsistentRead: aws.Bool(true)})
	if err != nil {
		return err
	}
	digest, ok := out.Item["Digest"].(*tabletypes.AttributeValueMemberS)
	if ok && digest.Value != fmt.Sprintf("%x", md5.Sum(data)) {
		return fmt.Errorf("it does not match its digest in the table %s", s.table)
	}
	return nil
}

func (s *Client) deleteS3(ctx context.Context, c Backend, workspace string, env process.Env, force bool) error {
	config, err := parseS3(c, workspace, env)
	if err != nil {
		return err
	}
	if config.key == "" {
		return errors.New("the s3 backend has no key; set one in its config")
	}
	store, err := s.openS3(ctx, config)
	if err == nil && !force {
		err = store.requireVersioning(ctx)
	}
	if err == nil {
		err = store.remove(ctx)
	}
	if hasCode(err, "NoSuchBucket") {
		return fmt.Errorf("%w: %s", ErrNoBucket, config.bucket)
	}
	return cannotDelete(config.url(), err)
}

func (s s3Store) requireVersioning(ctx context.Context) error {
	out, err := s.objects().GetBucketVersioning(ctx, &s3.GetBucketVersioningInput{Bucket: &s.bucket})
	if err == nil && out.Status != types.BucketVersioningStatusEnabled {
		return fmt.Errorf("the bucket %s is %w", s.bucket, errNotVersioned)
	}
	return err
}

// remove takes the digest first: a state without one is whole, but the engine refuses a digest
// without its state.
func (s s3Store) remove(ctx context.Context) error {
	if s.table != "" {
		_, err := s.tables().DeleteItem(ctx, &dynamodb.DeleteItemInput{TableName: &s.table, Key: s.digestItem()})
		if err != nil && !hasCode(err, "ResourceNotFoundException") {
			return err
		}
	}
	_, err := s.objects().DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &s.bucket, Key: &s.key})
	return err
}
