package store

import (
	"context"
	"maps"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/runner"
	"github.com/terrace-iac/terrace/internal/value"
)

// readByBackends matches the variables that tell the engine and its backends where to go, and as
// whom. Others, such as PATH, can choose a program.
var readByBackends = regexp.MustCompile(`(?i)^(TF_|AWS_|ARM_|AZURE_|GOOGLE_|CONSUL_|KUBE_|PG|ALICLOUD_|ALIBABA_|TENCENTCLOUD_|SSL_CERT_|(HTTPS?|NO)_PROXY$)`)

// OfHistory is Of for a site from an old commit, whose code must run no command. It passes over
// the engine and the variables with which the site could choose one. Use no more than the location
// of a store that NamesCommand.
func OfHistory(ctx context.Context, r *runner.Runner, site *runner.Site, actual func(string) string) (*Store, error) {
	identity := &config.Config{Header: &config.Header{Dir: NearestFolder(actual(site.Dir))}, Role: site.Role, ExtraArgs: slices.Clone(site.ExtraArgs)}
	for i, x := range identity.ExtraArgs {
		identity.ExtraArgs[i].Env = maps.Clone(x.Env)
		maps.DeleteFunc(identity.ExtraArgs[i].Env, func(name, _ string) bool { return !readByBackends.MatchString(name) })
	}
	s, err := of(ctx, r, site, identity, actual)
	if err == nil && r.Engine == "" && s.engine != "terraform" && s.engine != "tofu" {
		s.engine = ""
	}
	return s, err
}

// NearestFolder returns dir if it is there, and else the nearest folder above it. That is where
// --auth-provider-cmd runs for a stack from history: among the old files, it could run one of them.
func NearestFolder(dir string) string {
	for !fsys.IsDir(dir) && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
	}
	return dir
}

var external = regexp.MustCompile(`\bexternal\b`)

// NamesCommand reports whether the engine may run a command from the stack's code on its way to the
// state: the exec of a kubernetes backend, or an external key provider or method of encryption.
func (s *Store) NamesCommand() bool {
	encryption := string(s.code) + string(value.JSON(cty.ObjectVal(s.encryption)))
	if text := s.env["TF_ENCRYPTION"]; text != s.r.Environment()["TF_ENCRYPTION"] {
		encryption += text
	}
	_, execs := s.Settings["exec"]
	return execs || external.MatchString(encryption)
}
