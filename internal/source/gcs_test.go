package source

import (
	"fmt"
	"net/http"
	"testing"
)

func TestGCS(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch query := r.URL.Query(); {
		case r.URL.Path == "/storage/v1/b/b/o/m/vpc.zip":
			send(w, moduleZip(t, r.Header.Get("Authorization")))
		case r.URL.Path == "/storage/v1/b/b/o/vpc/sub/main.tf":
			fmt.Fprint(w, "loose")
		case query.Get("pageToken") == "second":
			fmt.Fprint(w, `{"items": [{"name": "vpc/sub/main.tf", "size": "5"}]}`)
		case query.Get("prefix") == "vpc/":
			fmt.Fprint(w, `{"items": [{"name": "vpc/"}], "nextPageToken": "second"}`)
		case query.Has("prefix"):
			fmt.Fprint(w, `{}`)
		default:
			w.WriteHeader(http.StatusNotFound)
		}
	})
	f, bucket := newFetcher(t), "gcs::https://www.googleapis.com/storage/v1/b"
	f.Env["STORAGE_EMULATOR_HOST"], f.Env["GOOGLE_STORAGE_CUSTOM_ENDPOINT"], f.Env["GOOGLE_OAUTH_ACCESS_TOKEN"] = "", url+"/storage/v1/", "given"
	wantModule(t, f, "www.googleapis.com/storage/v1/b/m/vpc.zip", "Bearer given")
	wantModule(t, f, bucket+"/vpc//sub", "loose")
	wantRefusal(t, f, bucket+"/none", `nothing under "none/"`)
	wantRefusal(t, f, bucket+"/none.zip", "404")
	f.Env["GOOGLE_OAUTH_ACCESS_TOKEN"], f.Env["GOOGLE_CREDENTIALS"] = "", secret
	wantRefusal(t, f, bucket+"/other.zip", "neither JSON nor a file")
}
