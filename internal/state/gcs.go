package state

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"strings"

	storage "google.golang.org/api/storage/v1"

	"github.com/terrace-iac/terrace/internal/cloud"
	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/value"
)

// A gcsStore is a gcs backend. The engine reads its states, but writes an empty one wherever it finds none.
// So it is asked only for those that are there.
type gcsStore struct {
	stores *Client
	Backend
	env process.Env
}

// gcsBucket is a gcsStore with its settings read.
type gcsBucket struct {
	*storage.Service
	name, prefix string
}

func (g gcsStore) open(ctx context.Context) (gcsBucket, error) {
	s := newSettings(g.Settings)
	b := gcsBucket{name: s.text("bucket"), prefix: strings.TrimLeft(s.text("prefix"), "/")}
	who := cloud.Google{
		AccessToken: s.text("access_token"), Credentials: s.text("credentials"),
		Impersonate: s.text("impersonate_service_account"), Delegates: s.list("impersonate_service_account_delegates"),
		Endpoint: s.text("storage_custom_endpoint"), UniverseDomain: s.text("universe_domain"),
	}
	if *s.err != nil {
		return b, *s.err
	}
	if b.name == "" {
		return b, errors.New("the gcs backend has no bucket; set one in its config")
	}
	var err error
	b.Service, err = g.stores.google.Get(value.Digest(append(g.env.List(), fmt.Sprintf("%q", who))...), func() (*storage.Service, error) {
		return who.Storage(context.WithoutCancel(ctx), g.env) // stacks with one identity share its token
	})
	return b, err
}

func (b gcsBucket) object(workspace string) string {
	return path.Join(b.prefix, cmp.Or(workspace, Default)+".tfstate")
}

// Read answers only for a state that is not there.
func (g gcsStore) Read(ctx context.Context, workspace string) (*State, error) {
	b, err := g.open(ctx)
	if err != nil {
		return nil, needsEngine(err)
	}
	// A listing tells a missing bucket from a missing object. The name itself would come first in it.
	listed, err := b.Objects.List(b.name).Prefix(b.object(workspace)).MaxResults(1).Fields("items/name", "nextPageToken").Context(ctx).Do()
	switch {
	case cloud.GoogleAnswered(err, http.StatusNotFound):
		return nil, fmt.Errorf("%w: %s; `terrace backend bootstrap` creates it", ErrNoBucket, b.name)
	case err != nil:
		return nil, needsEngine(err)
	case len(listed.Items) == 0 && listed.NextPageToken == "":
		return &State{}, nil
	}
	return nil, engineOnly(g.Type).err()
}

// Workspaces goes by the objects' names, as the engine does.
func (g gcsStore) Workspaces(ctx context.Context) ([]string, error) {
	b, err := g.open(ctx)
	if err != nil {
		return nil, needsEngine(err)
	}
	all, folder := []string{Default}, strings.TrimSuffix(b.object(Default), Default+".tfstate")
	err = b.Objects.List(b.name).Prefix(folder).Delimiter("/").Fields("items/name", "nextPageToken").Pages(ctx, func(page *storage.Objects) error {
		for _, object := range page.Items {
			if name, isState := strings.CutSuffix(path.Base(object.Name), ".tfstate"); isState && name != Default {
				all = append(all, name)
			}
		}
		return nil
	})
	if err != nil {
		return nil, needsEngine(err)
	}
	return all, nil
}

// bootstrap makes the bucket if it is missing. Like Terragrunt, it changes none that is there.
func (g gcsStore) bootstrap(ctx context.Context, report func(string)) error {
	s := newSettings(g.Settings)
	wanted := &storage.Bucket{
		Name: s.text("bucket"), Location: s.text("location"), Labels: s.pairs("gcs_bucket_labels"),
		Versioning: &storage.BucketVersioning{Enabled: !s.flag("skip_bucket_versioning")},
	}
	if s.flag("enable_bucket_policy_only") {
		wanted.IamConfiguration = &storage.BucketIamConfiguration{UniformBucketLevelAccess: &storage.BucketIamConfigurationUniformBucketLevelAccess{Enabled: true}}
	}
	project, skip := s.text("project"), s.flag("skip_bucket_creation")
	if *s.err != nil || skip {
		return *s.err
	}
	b, err := g.open(ctx)
	if err != nil {
		return err
	}
	_, err = g.stores.once(ctx, task{step: "create", name: b.name, namespace: b.BasePath}, func() (bool, error) {
		switch found, err := b.Buckets.Get(b.name).Context(ctx).Do(); {
		case err == nil && wanted.Versioning.Enabled && !keepsVersions(found):
			report(fmt.Sprintf("the bucket %s keeps no earlier versions of its states; turn on its versioning, or set skip_bucket_versioning = true", b.name))
			return false, nil
		case err == nil:
			return false, nil
		case !cloud.GoogleAnswered(err, http.StatusNotFound):
			return false, fmt.Errorf("cannot look for the bucket %s: %w", b.name, err)
		case project == "" || wanted.Location == "":
			return false, fmt.Errorf("to create the bucket %s, set project and location in the config of remote_state", b.name)
		}
		_, err := b.Buckets.Insert(project, wanted).Context(ctx).Do()
		if cloud.GoogleAnswered(err, http.StatusConflict) { // another run has just made it, or the name is someone else's
			_, err = b.Buckets.Get(b.name).Context(ctx).Do()
		} else if err == nil {
			report(fmt.Sprintf("created the state bucket %s in %s", b.name, wanted.Location))
		}
		if err != nil {
			return false, fmt.Errorf("cannot create the bucket %s: %w", b.name, err)
		}
		return true, nil
	})
	return err
}

func keepsVersions(b *storage.Bucket) bool { return b.Versioning != nil && b.Versioning.Enabled }

func (b gcsBucket) requireVersioning(ctx context.Context) error {
	found, err := b.Buckets.Get(b.name).Context(ctx).Do()
	switch {
	case cloud.GoogleAnswered(err, http.StatusNotFound):
		return fmt.Errorf("%w: %s", ErrNoBucket, b.name)
	case err == nil && !keepsVersions(found):
		return fmt.Errorf("the bucket %s is %w", b.name, errNotVersioned)
	}
	return err
}

// remove deletes one state. Others may lie under the same prefix, or under a longer one.
func (g gcsStore) remove(ctx context.Context, workspace string, force bool) error {
	b, err := g.open(ctx)
	if err != nil {
		return err
	}
	if !force {
		err = b.requireVersioning(ctx)
	}
	if err == nil {
		err = b.Objects.Delete(b.name, b.object(workspace)).Context(ctx).Do()
	}
	if cloud.GoogleAnswered(err, http.StatusNotFound) {
		return nil
	}
	return cannotDelete("gs://"+b.name+"/"+b.object(workspace), err)
}
