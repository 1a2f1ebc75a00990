package source

import (
	"context"
	"errors"
	"io"
	"regexp"
	"strings"

	storage "google.golang.org/api/storage/v1"

	"github.com/terrace-iac/terrace/internal/cloud"
)

var gcsPath = regexp.MustCompile(`^/storage/v1/([^/]+)/(.+)$`)

func (a address) inGCS() (o object) {
	if m := gcsPath.FindStringSubmatch(a.url.Path); m != nil {
		o.bucket, o.key = m[1], m[2]
	}
	return o
}

func (a address) checkGCS() error {
	if !isHTTP(a.url) || !strings.HasSuffix(a.url.Host, ".googleapis.com") || a.inGCS().bucket == "" {
		return errors.New("write gcs::https://www.googleapis.com/storage/v1/BUCKET/PATH")
	}
	if err := a.checkArchive(); err != nil {
		return err
	}
	return a.allowParams("archive", "checksum")
}

// fromGCS gets an archive, or else every object below the path.
func (d *download) fromGCS(ctx context.Context, a address, dir string) error {
	client, err := cloud.Google{}.Storage(ctx, d.env)
	if err != nil {
		return err
	}
	o := a.inGCS()
	open := func(name string) (io.ReadCloser, error) {
		answer, err := client.Objects.Get(o.bucket, name).Context(ctx).Download()
		if err != nil {
			return nil, err
		}
		return answer.Body, nil
	}
	if a.format() != "" {
		archive, err := open(o.key)
		if err != nil {
			return err
		}
		defer archive.Close()
		return d.unpackStream(ctx, archive, a, dir)
	}
	return o.copyPrefix(dir, func(visit func(member) error) error {
		return client.Objects.List(o.bucket).Prefix(o.prefix()).Pages(ctx, func(page *storage.Objects) error {
			for _, listed := range page.Items {
				m := member{name: listed.Name, size: int64(min(listed.Size, maxBytes+1)), open: func() (io.ReadCloser, error) { return open(listed.Name) }}
				if err := visit(m); err != nil {
					return err
				}
			}
			return nil
		})
	})
}
