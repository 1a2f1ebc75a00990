package state

import (
	"context"
	"errors"
	"fmt"

	storage "google.golang.org/api/storage/v1"

	"github.com/terrace-iac/terrace/internal/cloud"
	"github.com/terrace-iac/terrace/internal/memo"
	"github.com/terrace-iac/terrace/internal/process"
)

var (
	// ErrNoBucket says that the bucket of a backend has yet to be made.
	ErrNoBucket = errors.New("the state bucket does not exist")
	// ErrUnsupported says that terrace cannot delete from a backend of this type.
	ErrUnsupported = errors.New("not supported")
)

// Client reaches the stores of all stacks in a run. It is safe for concurrent use.
type Client struct {
	AWS *cloud.AWS // nil for one of its own

	ownAWS   cloud.AWS
	prepared memo.Map[task, bool]
	google   memo.Map[string, *storage.Service]
}

// Direct returns the store of a backend, as far as it is read without the engine. Its methods give
// ErrNoBucket for a missing bucket, and ErrNeedsEngine, with the reason, for most backends, unknown
// settings, and failures to reach the store.
func (s *Client) Direct(c Backend, env process.Env) Store {
	switch c.Type {
	case "local":
		return localStore{c}
	case "s3":
		return bucketStore{s, c, env}
	case "gcs":
		return gcsStore{s, c, env}
	}
	return engineOnly(c.Type)
}

// engineOnly is the direct store of a type of backend that has none.
type engineOnly string

func (e engineOnly) err() error {
	return fmt.Errorf("%w: it is in a %q backend", ErrNeedsEngine, string(e))
}

func (e engineOnly) Read(context.Context, string) (*State, error) { return nil, e.err() }
func (e engineOnly) Workspaces(context.Context) ([]string, error) { return nil, e.err() }

// Bootstrap makes what an S3 backend needs and lacks: the bucket and the lock table. With update, it
// also gives existing ones the settings that they lack. Each is seen to once, however many stacks
// ask. It needs c with Terragrunt's own settings, and tells report (which may be nil) of each change.
//
// For gcs it makes the bucket, and for other backends nothing.
func (s *Client) Bootstrap(ctx context.Context, c Backend, env process.Env, update bool, report func(string)) error {
	if report == nil {
		report = func(string) {}
	}
	switch c.Type {
	case "s3":
		return s.bootstrapS3(ctx, c, env, update, report)
	case "gcs":
		return gcsStore{s, c, env}.bootstrap(ctx, report)
	case "azurerm":
		_, _ = s.once(ctx, task{step: c.Type}, func() (bool, error) {
			report("terrace makes no storage account or container for an azurerm backend, so they must be there")
			return false, nil
		})
	}
	return nil
}

// Delete removes the state of a workspace from a gcs or an S3 backend, and its digest from the lock table.
// Unless forced, it refuses a bucket without versioning, where that could not be undone.
// Other backends give ErrUnsupported.
func (s *Client) Delete(ctx context.Context, c Backend, workspace string, env process.Env, force bool) error {
	switch c.Type {
	case "s3":
		return s.deleteS3(ctx, c, workspace, env, force)
	case "gcs":
		return gcsStore{s, c, env}.remove(ctx, workspace, force)
	}
	return fmt.Errorf("deleting state from a %q backend is %w; use the store's own tools", c.Type, ErrUnsupported)
}

func cannotDelete(place string, err error) error {
	switch {
	case errors.Is(err, errNotVersioned):
		return fmt.Errorf("cannot delete %s: the bucket is not versioned, so the state would be gone for good; use --force to delete it anyway", place)
	case err != nil:
		return fmt.Errorf("cannot delete %s: %w", place, err)
	}
	return nil
}

// CheckVersioned returns an error for a gcs or an S3 backend whose bucket keeps no earlier versions.
func (s *Client) CheckVersioned(ctx context.Context, c Backend, env process.Env) error {
	if c.Type == "gcs" {
		b, err := gcsStore{s, c, env}.open(ctx)
		if err != nil {
			return err
		}
		return b.requireVersioning(ctx)
	}
	if c.Type != "s3" {
		return nil
	}
	config, err := parseS3(c, "", env)
	if err != nil {
		return err
	}
	store, err := s.openS3(ctx, config)
	if err != nil {
		return err
	}
	return store.requireVersioning(ctx)
}

func (s *Client) identities() *cloud.AWS {
	if s.AWS != nil {
		return s.AWS
	}
	return &s.ownAWS
}

func needsEngine(reason error) error {
	return fmt.Errorf("%w: %w", ErrNeedsEngine, reason)
}

// parseAt is Parse with errors that name the place.
func parseAt(place string, data []byte) (*State, error) {
	state, err := Parse(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", place, err)
	}
	return state, nil
}
