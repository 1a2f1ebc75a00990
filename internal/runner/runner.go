// Package runner works on one stack at a time: it finds the stack's module and state, reads its
// outputs, and runs the engine in its working copy with inputs, init, hooks and retries.
// It knows nothing of the order of stacks.
package runner

import (
	"cmp"
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/backend"
	"github.com/terrace-iac/terrace/internal/cloud"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/memo"
	"github.com/terrace-iac/terrace/internal/module"
	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/providers"
	"github.com/terrace-iac/terrace/internal/secret"
	"github.com/terrace-iac/terrace/internal/source"
)

// Options is what a Runner is for.
type Options struct {
	api.Settings
	// Root is the top of the tree, and Dir the folder from which relative settings count.
	Root, Dir string
	// Args is the engine's command line, as stack files see it.
	Args engine.Args
	// All is set for a run of many stacks.
	All bool
	// Aside is set for a run that only looks, in working copies of its own.
	Aside bool
	// Offline forbids commands, credentials and downloads.
	Offline bool
	// Emit, which may be nil, receives messages from any goroutine.
	Emit func(Message)
}

// Runner serves one run. It is safe for concurrent use.
type Runner struct {
	Options
	Loader  *config.Loader
	Modules *module.Parser
	Secrets *secret.Masker
	AWS     *cloud.AWS
	Stores  *backend.Stores

	env         process.Env
	rootPattern func() *regexp.Regexp
	providers   *providers.Cache
	envs        memo.Map[string, process.Env]
	engines     memo.Map[string, *engine.Engine]
	fetchers    memo.Map[fetcherKey, *source.Fetcher]
	states      memo.Map[string, *backend.State]
	upToDate    sync.Map // of stack files
	adopted     memo.Map[string, bool]
	looks       memo.Map[string, *Site]
}

// Kind says what a Message is.
type Kind int

// The kinds of message.
const (
	Stdout  Kind = iota // a line from the engine or a hook
	Stderr              // likewise
	Data                // all of stdout, where that is data which the user asked for
	Log                 // a line for the stack's log alone
	Step                // what the stack is doing now
	Info                // a notice from terrace
	Warning             // a warning from terrace
)

// Message is something to show. Secrets are masked, except in Data.
type Message struct {
	Dir  string // the stack's; "" for the whole run
	Kind Kind
	Text string
}

// New returns a Runner. It touches nothing yet.
func New(opts Options) *Runner {
	r := &Runner{Options: opts, Modules: &module.Parser{}, Secrets: &secret.Masker{}, AWS: &cloud.AWS{}, env: process.Environ().With(opts.Env)}
	r.rootPattern = sync.OnceValue(func() *regexp.Regexp { return matchRoot(opts.Root) })
	r.Stores = &backend.Stores{AWS: r.AWS}
	r.Loader = &config.Loader{
		Args: opts.Args, Features: opts.Features, SourceFlag: opts.Source, Root: opts.Root, Dir: opts.Dir, Offline: opts.Offline,
		Moment: config.Moment{Time: time.Now().Truncate(time.Second), Seed: rand.Text()},
		Env:    r.StackEnv, EnvDiffers: opts.AuthCommand != "", WorkDir: r.workDir, AWS: r.AWS, Secret: r.Secrets.Add,
		Role: cloud.Role{ARN: opts.RoleARN, SessionName: opts.RoleSessionName, Duration: opts.RoleDuration, WebIdentityToken: opts.RoleToken},
		Print: func(dir, text string) {
			for line := range strings.Lines(text) {
				r.Say(dir, Stderr, strings.TrimRight(line, "\r\n"))
			}
		},
	}
	if cache, err := os.UserCacheDir(); !opts.NoProviderCache && (err == nil || opts.ProviderCacheDir != "") {
		r.providers = &providers.Cache{Dir: fsys.Abs(opts.Dir, cmp.Or(opts.ProviderCacheDir, filepath.Join(cache, "terrace", "providers")))}
	}
	return r
}

// Environment returns the environment of the run, before any stack adds to it.
func (r *Runner) Environment() process.Env { return r.env }

// Say emits a message with its secrets masked.
func (r *Runner) Say(dir string, kind Kind, text string) {
	if r.Emit == nil {
		return
	}
	if kind != Data {
		text = r.Secrets.Mask(text)
	}
	r.Emit(Message{Dir: dir, Kind: kind, Text: text})
}

// Name returns the name of the stack in dir for people: its path from the run's folder.
func (r *Runner) Name(dir string) string {
	return fsys.Rel(r.Dir, dir)
}

// engineFor returns the engine of a stack whose terraform_binary is configured, or "".
func (r *Runner) engineFor(ctx context.Context, dir, configured string, offline bool) (*engine.Engine, error) {
	name := cmp.Or(r.Engine, configured)
	if r.Engine != "" {
		dir = r.Dir
	}
	if filepath.Base(name) != name && name != "" {
		name = fsys.Abs(dir, name)
	}
	if offline { // only which files it reads matters
		return &engine.Engine{Tofu: !strings.Contains(filepath.Base(name), "terraform")}, nil
	}
	return r.engines.Get(name, func() (*engine.Engine, error) { return engine.Find(ctx, name, dir, r.env) })
}
