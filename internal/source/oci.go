package source

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2"
	"oras.land/oras-go/v2/registry"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"

	"github.com/terrace-iac/terrace/internal/lists"
)

// How OpenTofu packs a module for an OCI registry.
const (
	moduleArtifact = "application/vnd.opentofu.modulepkg"
	moduleLayer    = "archive/zip"
)

func (a address) reference() registry.Reference {
	return registry.Reference{Registry: a.url.Host, Repository: strings.Trim(a.url.Path, "/"), Reference: cmp.Or(a.param("digest"), a.param("tag"), "latest")}
}

func (a address) checkOCI() error {
	ref := a.reference()
	check := ref.ValidateReferenceAsTag
	if a.param("digest") != "" {
		check = ref.ValidateReferenceAsDigest
	}
	if a.url.User != nil || (a.param("digest") != "" && a.param("tag") != "") || cmp.Or(ref.ValidateRegistry(), ref.ValidateRepository(), check()) != nil {
		return errors.New("write oci://HOST/REPOSITORY, with either ?tag=NAME or ?digest=sha256:HEX")
	}
	return a.allowParams("tag", "digest")
}

func (d *download) fromOCI(ctx context.Context, a address, dir string) error {
	client, err := d.client()
	if err != nil {
		return err
	}
	ref := a.reference()
	repository := &remote.Repository{Reference: ref, Client: &auth.Client{
		Client: client, Cache: auth.NewCache(),
		Credential: func(ctx context.Context, _ string) (auth.Credential, error) { return ociLogin(ctx, d.env, ref) },
	}}
	_, data, err := oras.FetchBytes(ctx, repository, ref.Reference, oras.DefaultFetchBytesOptions)
	if err != nil {
		return err
	}
	var manifest ocispec.Manifest
	if err := json.Unmarshal(data, &manifest); err != nil || manifest.ArtifactType != moduleArtifact {
		return fmt.Errorf("it is no module: its manifest lacks the artifact type %s", moduleArtifact)
	}
	layers := lists.Filter(manifest.Layers, func(layer ocispec.Descriptor) bool { return layer.MediaType == moduleLayer })
	if len(layers) != 1 {
		return fmt.Errorf("a module has one layer of type %s, and this has %d", moduleLayer, len(layers))
	}
	archive, err := repository.Fetch(ctx, layers[0])
	if err != nil {
		return err
	}
	defer archive.Close()
	zipped := address{url: &url.URL{RawQuery: url.Values{"archive": {"zip"}, "checksum": {layers[0].Digest.String()}}.Encode()}}
	return d.unpackStream(ctx, archive, zipped, dir)
}
