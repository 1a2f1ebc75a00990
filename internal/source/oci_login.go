package source

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"oras.land/oras-go/v2/registry"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"

	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/process"
)

// ociCredentials is an oci_credentials block of OpenTofu's CLI configuration.
type ociCredentials struct {
	Username     string `hcl:"username"`
	Password     string `hcl:"password"`
	AccessToken  string `hcl:"access_token"`
	RefreshToken string `hcl:"refresh_token"`
	Helper       string `hcl:"docker_credentials_helper"`
}

// ociDefaults is its oci_default_credentials block.
type ociDefaults struct {
	Ambient *bool    `hcl:"discover_ambient_credentials"`
	Files   []string `hcl:"docker_style_config_files"`
	Helper  string   `hcl:"docker_credentials_helper"`
}

// ociLogin takes the block of the CLI configuration that fits a repository best, or else the login of Docker or Podman.
func ociLogin(ctx context.Context, env process.Env, ref registry.Reference) (auth.Credential, error) {
	var best *ociCredentials
	var defaults ociDefaults
	longest := 0
	for _, file := range engine.ConfigFiles(env, true) {
		config, err := readCLIConfig(file)
		if err != nil {
			return auth.EmptyCredential, err
		}
		for name, block := range config.OCI {
			if len(name) > longest && strings.HasPrefix(ref.Registry+"/"+ref.Repository+"/", name+"/") {
				best, longest = block, len(name)
			}
		}
		if config.OCIDefaults != nil {
			defaults = *config.OCIDefaults
			defaults.Files = slices.Clone(defaults.Files)
			for i, name := range defaults.Files {
				defaults.Files[i] = fsys.Abs(filepath.Dir(file), name)
			}
		}
	}
	if best != nil && best.Helper == "" {
		return auth.Credential{Username: best.Username, Password: best.Password, AccessToken: best.AccessToken, RefreshToken: best.RefreshToken}, nil
	}
	if best != nil {
		return credentials.Credential(credentials.NewNativeStore(best.Helper))(ctx, ref.Host())
	}
	stores, err := defaults.stores(env)
	if err != nil || len(stores) == 0 {
		return auth.EmptyCredential, err
	}
	return credentials.Credential(credentials.NewStoreWithFallbacks(stores[0], stores[1:]...))(ctx, ref.Host())
}

func (d ociDefaults) stores(env process.Env) (stores []credentials.Store, err error) {
	files := d.Files
	if files == nil && (d.Ambient == nil || *d.Ambient) {
		home := cmp.Or(env["HOME"], env["USERPROFILE"])
		files = []string{
			filepath.Join(env["XDG_RUNTIME_DIR"], "containers", "auth.json"),
			filepath.Join(cmp.Or(env["XDG_CONFIG_HOME"], filepath.Join(home, ".config")), "containers", "auth.json"),
			filepath.Join(cmp.Or(env["DOCKER_CONFIG"], filepath.Join(home, ".docker")), "config.json"),
		}
	}
	for _, file := range lists.Filter(files, filepath.IsAbs) {
		store, err := credentials.NewStore(file, credentials.StoreOptions{})
		if err != nil {
			return nil, err
		}
		stores = append(stores, store)
	}
	if d.Helper != "" {
		stores = append(stores, credentials.NewNativeStore(d.Helper))
	}
	return stores, nil
}
