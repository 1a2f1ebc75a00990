package source

import (
	"cmp"
	"context"
	"errors"
	"io"
	"regexp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/terrace-iac/terrace/internal/cloud"
)

// amazonS3 takes the bucket and the region, either of which may be absent, out of a host name.
var amazonS3 = regexp.MustCompile(`^(?:(.+)\.)?s3(?:[.-](?:dualstack\.)?([a-z0-9-]+))?\.amazonaws\.com(?:\.cn)?$`)

func (a address) object() object {
	o := object{key: strings.TrimPrefix(a.url.Path, "/"), region: a.param("region")}
	if m := amazonS3.FindStringSubmatch(a.url.Host); m != nil {
		o.bucket, o.region = m[1], cmp.Or(m[2], o.region)
	} else {
		o.endpoint = a.url.Scheme + "://" + a.url.Host
	}
	if o.bucket == "" {
		o.bucket, o.key, _ = strings.Cut(o.key, "/")
	}
	o.region = cmp.Or(o.region, "us-east-1")
	return o
}

func (a address) checkS3() error {
	if o := a.object(); !isHTTP(a.url) || o.bucket == "" || o.key == "" {
		return errors.New("write s3::https://BUCKET.s3.REGION.amazonaws.com/KEY")
	}
	if a.param("version") != "" && a.format() == "" {
		return errors.New("a version needs an archive; name its format, as in archive=zip")
	}
	if err := a.checkArchive(); err != nil {
		return err
	}
	return a.allowParams("archive", "checksum", "region", "version", "aws_profile", "aws_access_key_id", "aws_access_key_secret", "aws_access_token")
}

// fromS3 gets an archive, or else every object below the key.
func (d *download) fromS3(ctx context.Context, a address, dir string) error {
	o := a.object()
	client, err := d.s3Client(ctx, a, o)
	if err != nil {
		return err
	}
	if a.format() == "" {
		return o.copyPrefix(dir, func(visit func(member) error) error { return listS3(ctx, client, o, visit) })
	}
	input := &s3.GetObjectInput{Bucket: &o.bucket, Key: &o.key}
	if id := a.param("version"); id != "" {
		input.VersionId = &id
	}
	archive, err := client.GetObject(ctx, input)
	if err != nil {
		return err
	}
	defer archive.Body.Close()
	return d.unpackStream(ctx, archive.Body, a, dir)
}

func listS3(ctx context.Context, client *s3.Client, o object, visit func(member) error) error {
	for pages := s3.NewListObjectsV2Paginator(client, &s3.ListObjectsV2Input{Bucket: &o.bucket, Prefix: new(o.prefix())}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return err
		}
		for _, listed := range page.Contents {
			err := visit(member{name: aws.ToString(listed.Key), size: aws.ToInt64(listed.Size), open: func() (io.ReadCloser, error) {
				got, err := client.GetObject(ctx, &s3.GetObjectInput{Bucket: &o.bucket, Key: listed.Key})
				if err != nil {
					return nil, err
				}
				return got.Body, nil
			}})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// s3Client takes credentials from the address, or else from where the engines would.
func (d *download) s3Client(ctx context.Context, a address, o object) (*s3.Client, error) {
	session, err := d.aws.Session(ctx, d.env, cloud.Options{
		Region: o.region, Profile: a.param("aws_profile"),
		AccessKey: a.param("aws_access_key_id"), SecretKey: a.param("aws_access_key_secret"), Token: a.param("aws_access_token"),
	})
	if err != nil {
		return nil, err
	}
	return s3.NewFromConfig(session.Config, func(client *s3.Options) {
		client.BaseEndpoint = session.Endpoint(s3.ServiceID)
		if o.endpoint != "" {
			client.BaseEndpoint = &o.endpoint
		}
		client.UsePathStyle = client.BaseEndpoint != nil
		client.DisableLogOutputChecksumValidationSkipped = true
	}), nil
}
