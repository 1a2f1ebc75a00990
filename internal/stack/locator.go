// Package stack takes a stack from its files to a Located: its settings, its module, and where its
// state lies. It runs no engine command and writes no working copy, and it knows nothing of the
// order of stacks.
package stack

import (
	"cmp"
	"crypto/rand"
	"strings"
	"sync"
	"time"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/cloud"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/memo"
	"github.com/terrace-iac/terrace/internal/module"
	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/project"
	"github.com/terrace-iac/terrace/internal/secret"
	"github.com/terrace-iac/terrace/internal/source"
	"github.com/terrace-iac/terrace/internal/state"
	"github.com/terrace-iac/terrace/internal/workdir"
)

// Scope is what a Locator is for.
type Scope struct {
	api.Settings
	// Root is the top of the tree, and Dir the folder from which relative settings count.
	Root, Dir string
	// RealRoot is set for a shadow of a tree, and is the top of that tree.
	RealRoot string
	// Args is the engine's command line, as stack files see it.
	Args engine.Args
	// Many is set for a run of many stacks.
	Many bool
	// Effects limits stack files. With config.NoEffects nothing is downloaded either, unless Download is set.
	Effects  config.Effects
	Download bool
	// Unset is as in config.Loader.
	Unset func(name string)
	// Emit, which may be nil, receives events from any goroutine.
	Emit func(api.Event)
}

// Offline reports whether commands, credentials and downloads are all forbidden.
func (s Scope) Offline() bool { return s.Effects == config.NoEffects }

// Tools is what all the Locators of one command share, whichever version of the tree each reads.
type Tools struct {
	Modules *module.Parser
	Secrets *secret.Keeper
	AWS     *cloud.AWS
	States  *state.Client
	Engines *engine.Pool
	Moment  config.Moment
}

// NewTools returns tools that run at most so many engines at once, or for 0 any number.
func NewTools(engines int) Tools {
	aws := &cloud.AWS{}
	return Tools{
		Modules: &module.Parser{}, Secrets: &secret.Keeper{}, AWS: aws, States: &state.Client{AWS: aws},
		Engines: engine.NewPool(engines), Moment: config.Moment{Time: time.Now().Truncate(time.Second), Seed: rand.Text()},
	}
}

// Locator serves one run on one tree. It is safe for concurrent use.
type Locator struct {
	Scope
	Tools
	Project *project.Project
	Loader  *config.Loader

	env      process.Env
	tree     *workdir.Tree
	portable func() func(string) string
	// credentials last until RenewCredentials. Downloads and outlines last for the run.
	credentials     memo.Map[string, process.Env]
	fetchers        memo.Map[bool, *source.Fetcher] // by whether the engine is OpenTofu
	outlines        memo.Map[string, *Outline]
	failedDownloads memo.Map[stackSource, *DownloadError]
}

// NewLocator returns one for the project at the scope's root. It touches nothing yet.
func NewLocator(p *project.Project, scope Scope, tools Tools) *Locator {
	l := &Locator{Scope: scope, Tools: tools, Project: p, env: process.Environ().With(scope.Env), tree: &workdir.Tree{Root: scope.Root}}
	l.portable = sync.OnceValue(func() func(string) string { return replaceRoot(scope.Root, cmp.Or(scope.RealRoot, scope.Root)) })
	l.Loader = &config.Loader{
		Args: scope.Args, Features: scope.Features, SourceFlag: scope.Source, Root: scope.Root, Dir: scope.Dir,
		NoHooks: scope.NoHooks, NoOutputs: scope.NoDependencyOutputs, Effects: scope.Effects, Unset: scope.Unset, Moment: tools.Moment, AWS: tools.AWS, Secret: tools.Secrets.Add,
		Env: l.StackEnv, EnvDiffers: scope.AuthCommand != "", WorkDir: l.workDir, Roots: p,
		Role: cloud.Role{
			ARN: scope.RoleARN, SessionName: scope.RoleSessionName, Duration: scope.RoleDuration, WebIdentityToken: scope.RoleToken,
		},
		Print: func(dir, text string) {
			for line := range strings.Lines(tools.Secrets.Mask(text)) {
				l.Say(dir, api.Stderr, strings.TrimRight(line, "\r\n"))
			}
		},
	}
	return l
}

// Environment returns the environment of the run, before any stack adds to it.
func (l *Locator) Environment() process.Env { return l.env }

// Event returns an event of the stack in dir, or for "" of the run. It masks terrace's own messages.
// What a program has printed must be masked before.
func (l *Locator) Event(dir string, kind api.EventKind, text string) api.Event {
	e := api.Event{Kind: kind, Text: text}
	masker := &l.Secrets.Masker
	if dir != "" {
		e.Stack, masker = l.Name(dir), l.Secrets.Of(dir)
	}
	if kind == api.Notice || kind == api.Warning || kind == api.Debug {
		e.Text = masker.Mask(text)
	}
	return e
}

// Say emits an Event.
func (l *Locator) Say(dir string, kind api.EventKind, text string) {
	if l.Emit != nil {
		l.Emit(l.Event(dir, kind, text))
	}
}

// Name returns the name of the stack in dir for people: its path from the run's folder.
func (l *Locator) Name(dir string) string { return fsys.Rel(l.Dir, dir) }
