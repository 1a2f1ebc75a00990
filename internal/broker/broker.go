// Package broker stands between an engine and its providers, to spare both the work that is the same
// in every command.
//
// Left alone, an engine starts a provider three times for one plan, and has it describe thousands of
// types of which the stack uses a few. Told through TF_REATTACH_PROVIDERS that a provider is running
// already, it talks to the broker instead:
//
//	engine ──► schema?           ──► the cache, cut to the types in use
//	       ──► validate          ──► a spare process, which is not configured
//	       ──► configure, and on ──► a process for that instance alone: the spare, or a new one
//
// Messages pass as bytes, so a newer protocol's fields and calls get through. No process serves two
// commands, and none serves a second instance once it is configured.
//
// The engine checks nothing of a provider that it does not start. That is for the caller to do.
package broker

import (
	"context"
	"encoding/json"
	"os"
	"runtime"

	"github.com/terrace-iac/terrace/internal/process"
)

// Variable is the one by which an engine learns of providers that are running.
const Variable = "TF_REATTACH_PROVIDERS"

// Supported is false where a socket cannot be kept private by its folder.
const Supported = runtime.GOOS != "windows"

// Request describes one command of an engine.
type Request struct {
	// Dir and Env are the engine's, and so the providers'.
	Dir       string
	Env       process.Env
	Providers []Provider
	// Types cuts the cached schemas. If it is nil, they are served whole.
	Types *Types
	// SchemasOnly says that the command is not expected to need a provider's process.
	SchemasOnly bool
	// SpoolDir is that of an engine which must keep its providers if terrace is killed.
	SpoolDir string
	// SchemaDir is where schemas are kept between runs. It may be empty.
	SchemaDir string
}

// Provider is a package that has been held against the lock file.
type Provider struct {
	Address, Program, Hash string
	// Large has its schema cached. Any other is asked in each command, which costs little.
	Large bool
	// Offline keeps its processes from reaching anything. One that tries to ends.
	Offline bool
}

// Report is what a command's providers have to tell.
type Report struct {
	// Crashes has the last words of those that crashed.
	Crashes string
	// Incomplete says that the engine has changed nothing, and complained of a type that was cut.
	Incomplete bool
}

// Broker serves the commands of one run. The zero value is ready, and safe for concurrent use.
type Broker struct{ local Host }

// Session is the providers of one command. A nil Session leaves them to the engine.
type Session struct {
	host   host
	opened Opened
}

// host is a Host, in this process or in the helper.
type host interface {
	Open(r Request, opened *Opened) error
	Close(c Closing, report *Report) error
}

// Open makes the providers ready. The caller must close the session once the engine has ended.
func (b *Broker) Open(ctx context.Context, r Request) (*Session, error) {
	s := &Session{host: &b.local}
	if OutlivesTerrace() {
		helper, err := ensureHelper()
		if err != nil {
			return nil, err
		}
		s.host = helper
	}
	done := make(chan error, 1)
	go func() { done <- s.host.Open(r, &s.opened) }()
	select {
	case err := <-done:
		if err != nil {
			return nil, err
		}
		return s, nil
	case <-ctx.Done():
		go func() {
			if <-done == nil {
				s.Close("")
			}
		}()
		return nil, context.Cause(ctx)
	}
}

// Env returns the engine's environment with the way to the providers added.
func (s *Session) Env(env process.Env) process.Env {
	if s == nil {
		return env
	}
	return env.With(process.Env{Variable: s.opened.Reattach})
}

// Close stops the providers. errors is what the engine printed of its failure, if it failed.
func (s *Session) Close(errors string) (report Report) {
	if s == nil {
		return report
	}
	if err := s.host.Close(Closing{Folder: s.opened.Folder, Errors: errors}, &report); err != nil {
		_ = os.RemoveAll(s.opened.Folder)
		report.Crashes = "\nError: terrace's provider broker was killed or crashed, and its providers with it.\n" +
			"If that happens again, run with --no-provider-broker.\n"
	}
	return report
}

// Unchecked returns an environment in which the engine neither installs nor hashes these providers,
// and cannot start them. It is for commands that start none.
func Unchecked(env process.Env, addresses []string) process.Env {
	if len(addresses) == 0 {
		return env
	}
	nowhere := map[string]endpoint{}
	for _, address := range addresses {
		nowhere[address] = newEndpoint(5, os.DevNull)
	}
	return env.With(process.Env{Variable: encode(nowhere)})
}

// endpoint is one provider in Variable.
type endpoint struct {
	Protocol        string
	ProtocolVersion int
	Pid             int
	// Test keeps the engine from killing Pid.
	Test bool
	Addr struct{ Network, String string }
}

func newEndpoint(version int, socket string) endpoint {
	e := endpoint{Protocol: "grpc", ProtocolVersion: version, Pid: os.Getpid(), Test: true}
	e.Addr.Network, e.Addr.String = "unix", socket
	return e
}

func encode(endpoints map[string]endpoint) string {
	text, _ := json.Marshal(endpoints) // it is all strings and numbers
	return string(text)
}
