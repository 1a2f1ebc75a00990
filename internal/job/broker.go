package job

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/broker"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/module"
	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/providers"
	"github.com/terrace-iac/terrace/internal/state"
)

// brokering puts the providers of one call into the broker's hands, where that changes nothing but the time.
type brokering struct {
	j *Job
	c *call
}

// start returns the environment for the engine, and the session to close after it, which may be nil.
func (b brokering) start(ctx context.Context, env process.Env) (process.Env, *broker.Session) {
	switch use := useOf(b.c.fullArgs()); {
	case use == notBrokered || b.c.bare:
		return env, nil
	case use == noProviders:
		return b.unchecked(env), nil
	default:
		session, err := b.open(ctx, env, use)
		if err != nil {
			b.j.say(api.Debug, "The engine starts its providers itself: "+err.Error())
		}
		return session.Env(env), session
	}
}

// obstacle says why no provider of the call may be brokered, or is nil.
func (b brokering) obstacle() error {
	if b.j.r.NoProviderBroker {
		return errors.New("the broker is turned off")
	}
	return obstacleTo(b.c.fullArgs(), b.c.env, setting{
		supported: broker.Supported, outlivesTerrace: broker.OutlivesTerrace(),
		stateInProvider: b.c.module.StateInProvider, backend: b.j.State.Type, bareEngine: b.j.Engine.Bare,
	})
}

// packages returns those that the engine would accept. It does not check one that it does not start.
func (b brokering) packages(size providers.Size) ([]providers.Package, *module.Needs, error) {
	found := b.j.r.providers.Installed(providers.Request{Dir: b.j.copy.Dir(), Env: b.c.env, Tofu: b.j.Engine.Tofu}, size)
	if len(found) == 0 {
		return nil, nil, nil
	}
	needs, err := b.c.module.Needs()
	if err != nil {
		return nil, nil, err
	}
	return lists.Filter(found, func(p providers.Package) bool { return needs.Accepts(p.Address, p.Version) }), needs, nil
}

// unchecked spares the engine the hashes of providers that the call does not start.
func (b brokering) unchecked(env process.Env) process.Env {
	if b.obstacle() != nil {
		return env
	}
	found, _, _ := b.packages(providers.OnlyLarge)
	return broker.Unchecked(env, lists.Map(found, func(p providers.Package) string { return p.Address }))
}

// accepts is for providers.Request.
func (b brokering) accepts() func(address, version string) bool {
	if b.c.hold == nil || b.c.fullArgs().Has("plugin-dir") || b.obstacle() != nil { // by hand, init is asked to check
		return nil
	}
	return func(address, version string) bool {
		needs, err := b.c.module.Needs()
		return err == nil && needs.Accepts(address, version)
	}
}

func (b brokering) open(ctx context.Context, env process.Env, use providerUse) (*broker.Session, error) {
	if err := b.obstacle(); err != nil {
		return nil, err
	}
	size := providers.OnlyLarge
	if use == oneWalk {
		size = providers.AnySize
	}
	found, needs, err := b.packages(size)
	if err != nil || len(found) == 0 {
		return nil, err
	}
	args := b.c.fullArgs()
	r := broker.Request{Dir: b.j.copy.Dir(), Env: env, SchemasOnly: use == schemasOnly, SchemaDir: b.j.r.schemaDir, SpoolDir: b.j.copy.Base()}
	r.Providers = lists.Map(found, func(p providers.Package) broker.Provider {
		offline := slices.ContainsFunc(b.c.offline, func(source string) bool { return isFrom(p, source) })
		return broker.Provider{Address: p.Address, Program: p.Program, Hash: p.Hash, Large: p.Large, Offline: offline}
	})
	for _, source := range b.c.offline {
		if !slices.ContainsFunc(found, func(p providers.Package) bool { return isFrom(p, source) }) {
			return nil, fmt.Errorf("%s is not among the packages that the lock file vouches for", source)
		}
	}
	large := slices.ContainsFunc(found, func(p providers.Package) bool { return p.Large })
	if !large && !args.Applies() {
		return b.j.r.broker.Open(ctx, r)
	}
	types := &broker.Types{Words: broker.Words([]byte(strings.Join(args, " "))), Declared: needs.Types}
	for _, source := range needs.Sources {
		types.Add(source)
	}
	unknown := b.addRecordedTypes(ctx, types)
	switch {
	case args.PlanFile() != "" && unknown != nil:
		return nil, fmt.Errorf("the plan cannot be read: %w", unknown)
	case args.Applies() && types.Words["local-exec"]:
		return nil, errors.New("a local-exec provisioner could run an engine, which would be led to this stack's providers")
	case unknown != nil:
		b.j.say(api.Debug, "The engine gets whole schemas: "+unknown.Error())
	default:
		r.Types = types
	}
	return b.j.r.broker.Open(ctx, r)
}

func isFrom(p providers.Package, source string) bool { return strings.HasSuffix(p.Address, "/"+source) }

// addRecordedTypes adds those of the saved plan or the state that the call is to read.
func (b brokering) addRecordedTypes(ctx context.Context, types *broker.Types) error {
	args := b.c.fullArgs()
	switch file := savedFileOf(args); {
	case args.Has("query") || args.Has("state"):
		return errors.New("the command reads files beyond the module and its state")
	case file != "":
		return types.AddPlan(fsys.Abs(b.j.copy.Dir(), file))
	case args.Command() == "validate":
		return nil
	}
	read, err := b.state(ctx)
	if err != nil {
		return err
	}
	types.Add([]byte(strings.Join(lists.Map(read.Resources, func(r state.Resource) string { return r.Type }), " ")))
	return nil
}

// state returns the one that the call is about to read.
func (b brokering) state(ctx context.Context) (_ *state.State, err error) {
	if b.c.state == nil {
		if b.c.state, err = b.j.StateNow(ctx); err != nil {
			return nil, err
		}
	}
	if b.c.state.OutputsOnly || b.c.state.Location != b.j.addressIn(b.c.env).Location {
		return nil, errors.New("the state that the command reads is not known")
	}
	return b.c.state, nil
}

// print runs a call that takes no lock, such as show, through run.
func (b brokering) print(ctx context.Context, run func(env process.Env) ([]byte, error)) ([]byte, error) {
	env, session := b.start(ctx, b.c.env)
	out, err := run(env)
	failed, ok := errors.AsType[*engine.Failure](err)
	if !ok {
		session.Close("")
		return out, err
	}
	report := session.Close(failed.Stderr)
	if report.Incomplete {
		return run(b.c.env)
	}
	failed.Stderr += report.Crashes
	return nil, err
}
