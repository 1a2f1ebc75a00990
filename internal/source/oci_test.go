package source

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"path"
	"path/filepath"
	"testing"

	"github.com/terrace-iac/terrace/internal/testkit"
)

func TestOCI(t *testing.T) {
	digest := func(data []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(data)) }
	manifest := func(artifact string, layer []byte) []byte {
		return fmt.Appendf(nil, `{"schemaVersion": 2, "artifactType": %q, "layers": [{"mediaType": "archive/zip", "digest": %q, "size": %d}]}`, artifact, digest(layer), len(layer))
	}
	one, two, swapped := moduleZip(t, "one"), moduleZip(t, "two"), moduleZip(t, "six")
	files := map[string][]byte{
		"1.0": manifest(moduleArtifact, one), "latest": manifest(moduleArtifact, two), "image": manifest("", one), "swapped": manifest(moduleArtifact, swapped),
		digest(one): one, digest(two): two, digest(swapped): one, digest(manifest(moduleArtifact, one)): manifest(moduleArtifact, one),
	}
	f := newFetcher(t)
	host := serveRegistry(t, f, func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		switch data := files[path.Base(r.URL.Path)]; {
		case password != secret:
			w.Header().Set("WWW-Authenticate", "Basic")
			w.WriteHeader(http.StatusUnauthorized)
		case data == nil:
			w.WriteHeader(http.StatusNotFound)
		default:
			w.Header().Set("Content-Type", "application/vnd.oci.image.manifest.v1+json")
			send(w, data)
		}
	})
	module := "oci://" + host + "/acme/vpc"
	wantRefusal(t, f, module, "credential")

	f.Env["DOCKER_CONFIG"] = t.TempDir()
	testkit.Write(t, filepath.Join(f.Env["DOCKER_CONFIG"], "config.json"),
		fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, host, base64.StdEncoding.EncodeToString([]byte("me:"+secret))))
	wantModule(t, f, module, "two")
	wantModule(t, f, module+"?tag=1.0", "one")
	wantRefusal(t, f, module+"?tag=image", "it is no module")
	wantRefusal(t, f, module+"?tag=swapped", "checksum")
	wantRefusal(t, f, module+"?tag=none", "not found")

	f.Env["DOCKER_CONFIG"], f.Env["TF_CLI_CONFIG_FILE"] = t.TempDir(), saved(t, "cli.tfrc", fmt.Appendf(nil, `
oci_credentials "%s" { access_token = "another" }
oci_credentials "%[1]s/acme" {
  username = "me"
  password = %q
}
oci_credentials "%[1]s/acme/v" { access_token = "another" }
oci_default_credentials { discover_ambient_credentials = false }`, host, secret))
	wantModule(t, f, module+"?digest="+digest(files["1.0"]), "one")
}
