package stack

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/state"
	"github.com/terrace-iac/terrace/internal/value"
	"github.com/terrace-iac/terrace/internal/workdir"
)

// ErrBackendUnknown is the answer for a stack whose backend settings are not known.
var ErrBackendUnknown = errors.New("its backend settings are not known")

// Detach returns a way to a stack's states that does not need the stack. The outline may come from a
// shadow of l's tree: actual maps its paths to the real ones.
func (l *Locator) Detach(ctx context.Context, o *Outline, actual func(string) string) (*state.Detached, error) {
	return l.detach(ctx, o, o.Config, l.engineName(actual(o.Dir), actual(o.Engine)), actual)
}

// readByBackends matches the variables that tell the engine and its backends where to go, and as
// whom. Others, such as PATH, can choose a program.
var readByBackends = regexp.MustCompile(
	`(?i)^(TF_|AWS_|ARM_|AZURE_|GOOGLE_|CONSUL_|KUBE_|PG|ALICLOUD_|ALIBABA_|TENCENTCLOUD_|SSL_CERT_|(HTTPS?|NO)_PROXY$)`)

// DetachPast is Detach for a stack from an old commit, whose code must run no command. It passes over
// the engine and the variables with which the stack could choose one. Use no more than the location
// of a store that NamesCommand.
func (l *Locator) DetachPast(ctx context.Context, o *Outline, actual func(string) string) (*state.Detached, error) {
	identity := &config.Config{
		Header: &config.Header{Dir: NearestFolder(actual(o.Dir))}, Role: o.Role, ExtraArgs: slices.Clone(o.ExtraArgs),
	}
	for i, x := range identity.ExtraArgs {
		identity.ExtraArgs[i].Env = maps.Clone(x.Env)
		maps.DeleteFunc(identity.ExtraArgs[i].Env, func(name, _ string) bool { return !readByBackends.MatchString(name) })
	}
	program := ""
	if o.Engine == "terraform" || o.Engine == "tofu" {
		program = o.Engine
	}
	return l.detach(ctx, o, identity, l.engineName(o.Dir, program), actual)
}

// detach takes the credentials and the variables from identity, and all else from o.
func (l *Locator) detach(ctx context.Context, o *Outline, identity *config.Config, program string, actual func(string) string) (*state.Detached, error) {
	if o.State.Type == "" || o.HasUnknown(config.PartBackend) || hidesBackend(o) {
		return nil, ErrBackendUnknown
	}
	env, err := l.CommandEnv(ctx, identity, "init", "apply", "output")
	if err != nil {
		return nil, err
	}
	d := &state.Detached{
		Backend: o.State.ForEngine(), Workspace: cmp.Or(o.State.Workspace, env["TF_WORKSPACE"], state.Default),
		Access: state.Access{Client: l.States, Dir: actual(o.Folder()), Env: process.Env{}, Variables: process.Env{}, Secret: l.Secrets.Add},
	}
	if o.State.File != "" {
		d.Settings["path"], d.Workspace = cty.StringVal(o.State.File), state.Default
	}
	for name, text := range env {
		if !strings.HasPrefix(name, "TF_CLI_ARGS") && name != "TF_DATA_DIR" && name != "TF_WORKSPACE" {
			d.Env[name] = actual(text)
		}
	}
	if stackEnv := d.Env; !l.Offline() {
		d.Engine = func(ctx context.Context) (*engine.Engine, error) {
			return l.Engines.Find(ctx, program, l.Root, stackEnv)
		}
	}
	if o.RemoteState != nil {
		d.Encryption = o.RemoteState.Encryption
	}
	if s, err := o.Located(); err == nil {
		addModule(d, s, actual)
	}
	d = d.Map(actual)
	d.AnchorFiles(o.Folder(), actual)
	return d, nil
}

// hidesBackend reports whether the backend may be in generated code that is not known.
func hidesBackend(o *Outline) bool {
	return o.RemoteState == nil && o.HasUnknown(config.PartGenerated) && (o.err != nil || o.located.Module.Backend == nil)
}

func addModule(d *state.Detached, s *Located, actual func(string) string) {
	inputs := workdir.RouteInputs(s.Config, s.Module, nil).Env
	for _, name := range s.Module.InitVariables() {
		if text, ok := inputs["TF_VAR_"+name]; ok {
			d.Variables["TF_VAR_"+name] = actual(text)
		}
	}
	if s.Module.Encrypted {
		d.Code = encryptionCode(s, len(d.Encryption) == 0)
	}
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
func (l *Locator) NamesCommand(d *state.Detached) bool {
	encryption := string(d.Code) + string(value.JSON(cty.ObjectVal(d.Encryption)))
	if text := d.Env["TF_ENCRYPTION"]; text != l.env["TF_ENCRYPTION"] {
		encryption += text
	}
	_, execs := d.Settings["exec"]
	return execs || external.MatchString(encryption)
}
