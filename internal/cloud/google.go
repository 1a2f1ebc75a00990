package cloud

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"cloud.google.com/go/auth"
	"cloud.google.com/go/auth/credentials"
	"cloud.google.com/go/auth/credentials/impersonate"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/option"
	storage "google.golang.org/api/storage/v1"

	"github.com/terrace-iac/terrace/internal/process"
)

// Google holds the settings of a gcs backend that say who asks, and where. Each may be empty.
type Google struct {
	AccessToken string
	// Credentials is a key's JSON, or the path of a file with that.
	Credentials              string
	Impersonate              string
	Delegates                []string
	Endpoint, UniverseDomain string
}

const googleScope = "https://www.googleapis.com/auth/cloud-platform"

// Storage returns a client of Cloud Storage. What g leaves open comes from the variables that the engines read,
// and then from Google's default credentials.
func (g Google) Storage(ctx context.Context, env process.Env) (*storage.Service, error) {
	endpoint := cmp.Or(g.Endpoint, env["GOOGLE_BACKEND_STORAGE_CUSTOM_ENDPOINT"], env["GOOGLE_STORAGE_CUSTOM_ENDPOINT"])
	if emulator := env["STORAGE_EMULATOR_HOST"]; emulator != "" {
		if !strings.Contains(emulator, "://") {
			emulator = "http://" + emulator
		}
		return storage.NewService(ctx, option.WithoutAuthentication(), option.WithEndpoint(cmp.Or(endpoint, strings.TrimSuffix(emulator, "/")+"/storage/v1/")))
	}
	g.UniverseDomain = cmp.Or(g.UniverseDomain, env["GOOGLE_BACKEND_UNIVERSE_DOMAIN"])
	identity, err := g.identity(env)
	if err != nil {
		return nil, fmt.Errorf("no credentials for Google Cloud: %w", err)
	}
	options := []option.ClientOption{option.WithAuthCredentials(identity), option.WithTelemetryDisabled()}
	if endpoint != "" {
		options = append(options, option.WithEndpoint(endpoint))
	}
	if g.UniverseDomain != "" {
		options = append(options, option.WithUniverseDomain(g.UniverseDomain))
	}
	return storage.NewService(ctx, options...)
}

func (g Google) identity(env process.Env) (*auth.Credentials, error) {
	own, err := g.ownIdentity(env)
	target := cmp.Or(g.Impersonate, env["GOOGLE_BACKEND_IMPERSONATE_SERVICE_ACCOUNT"], env["GOOGLE_IMPERSONATE_SERVICE_ACCOUNT"])
	if err != nil || target == "" {
		return own, err
	}
	return impersonate.NewCredentials(&impersonate.CredentialsOptions{
		Credentials: own, TargetPrincipal: target, Delegates: g.Delegates, Scopes: []string{googleScope}, UniverseDomain: g.UniverseDomain,
	})
}

func (g Google) ownIdentity(env process.Env) (*auth.Credentials, error) {
	if token := cmp.Or(g.AccessToken, env["GOOGLE_OAUTH_ACCESS_TOKEN"]); token != "" {
		return auth.NewCredentials(&auth.CredentialsOptions{TokenProvider: fixedToken(token)}), nil
	}
	options := &credentials.DetectOptions{Scopes: []string{googleScope}, UniverseDomain: g.UniverseDomain}
	key := cmp.Or(g.Credentials, env["GOOGLE_BACKEND_CREDENTIALS"], env["GOOGLE_CREDENTIALS"], env["GOOGLE_APPLICATION_CREDENTIALS"])
	if key == "" {
		return credentials.DetectDefault(options)
	}
	data := []byte(key)
	if !strings.HasPrefix(strings.TrimSpace(key), "{") {
		if inHome, ok := strings.CutPrefix(key, "~/"); ok {
			key = filepath.Join(env["HOME"], inHome)
		}
		var err error
		if data, err = os.ReadFile(key); err != nil { // whose message would quote what may be a key in another form
			return nil, errors.New("the credentials are neither JSON nor a file that can be read")
		}
	}
	var file struct{ Type credentials.CredType }
	if err := json.Unmarshal(data, &file); err != nil {
		return nil, errors.New("the credentials are not valid JSON")
	}
	return credentials.NewCredentialsFromJSON(file.Type, data, options)
}

type fixedToken string

func (t fixedToken) Token(context.Context) (*auth.Token, error) {
	return &auth.Token{Value: string(t), Type: "Bearer"}, nil
}

// GoogleAnswered reports whether err is an answer of Google's with this status.
func GoogleAnswered(err error, status int) bool {
	answer, ok := errors.AsType[*googleapi.Error](err)
	return ok && answer.Code == status
}
