package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/terrace-iac/terrace/internal/testkit/probe"
)

// provider is what the provider does, in either protocol.
type provider struct {
	probe.Traits
	log probe.Log

	asked    atomic.Bool
	identity atomic.Value // a string, once it is configured
	stopping sync.Once
	stopped  chan struct{}
}

// called notes a call, and returns the error that is to answer it, if any.
func (p *provider) called(call, detail string) error {
	must(p.log.Add(probe.Entry{Pid: os.Getpid(), Call: call, Detail: detail}))
	if call == probe.Schema {
		p.asked.Store(true)
	}
	if p.MustBeAsked && !p.asked.Load() && call != probe.Identity && call != probe.Stop {
		return fmt.Errorf("%s came before the schema was asked for", call)
	}
	return nil
}

func (p *provider) who() tftypes.Value {
	identity, ok := p.identity.Load().(string)
	if !ok {
		panic("the provider is not configured")
	}
	return text(identity)
}

func (p *provider) configure(settings object) (err error) {
	token := settings.get("token")
	if token == "" {
		token = os.Getenv(probe.TokenVariable)
	}
	var content []byte
	if file := settings.get("file"); file != "" {
		content, err = os.ReadFile(file)
	}
	identity := strings.Join([]string{p.Version, settings.get("label"), token, strings.TrimSpace(string(content))}, "/")
	p.identity.Store(identity)
	fmt.Fprintln(stderr, "[INFO] the probe is configured as", identity)
	return errors.Join(err, p.called(probe.Configure, identity))
}

// stderr is the process's own. go-plugin puts a stream of its protocol in the place of os.Stderr.
var stderr = os.Stderr

func (p *provider) plan(prior, proposed object) (object, error) {
	err := p.called("plan", proposed.get("name"))
	if proposed.get("action") == "panic" {
		panic("the probe was told to panic")
	}
	if proposed != nil && (prior == nil || prior.get("name") != proposed.get("name") || prior.get("action") != proposed.get("action")) {
		proposed["planned_by"], proposed["made_by"] = p.who(), tftypes.NewValue(tftypes.String, tftypes.UnknownValue)
	}
	return proposed, err
}

func (p *provider) apply(planned object) (object, error) {
	err := p.called("apply", planned.get("name"))
	if planned.get("action") == "wait" {
		err = errors.Join(err, p.called(probe.Waiting, ""))
		p.wait()
	}
	if planned != nil {
		planned["made_by"] = p.who()
	}
	return planned, err
}

func (p *provider) wait() {
	for !p.log.Released() {
		select {
		case <-p.stopped:
			return
		case <-time.After(10 * time.Millisecond):
		}
	}
}

func (p *provider) stop() error {
	defer p.stopping.Do(func() { close(p.stopped) })
	return p.called(probe.Stop, "")
}

func (p *provider) adopt(id string) (object, error) {
	return object{"name": text(id), "made_by": p.who()}, p.called("import", id)
}

func (p *provider) readFile(config object) (object, error) {
	content, err := os.ReadFile(config.get("path"))
	config["content"] = text(strings.TrimSpace(string(content)))
	return config, errors.Join(err, p.called("read file", config.get("path")))
}

func (p *provider) shout(argument encoded) (tftypes.Value, error) {
	v, err := argument.Unmarshal(tftypes.String)
	var s string
	must(errors.Join(err, v.As(&s)))
	if s == "" {
		err = errors.New("there is nothing to shout")
	}
	return text(strings.ToUpper(s)), errors.Join(err, p.called("function", s))
}
