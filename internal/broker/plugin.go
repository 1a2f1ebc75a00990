package broker

import (
	"context"
	"fmt"
	"os/exec"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/go-hclog"
	goplugin "github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"

	"github.com/terrace-iac/terrace/internal/process"
)

// handshake is what a provider expects of the program that starts it.
var handshake = goplugin.HandshakeConfig{
	MagicCookieKey:   "TF_PLUGIN_MAGIC_COOKIE",
	MagicCookieValue: "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2",
}

// largeGOGC lets the heap of a large provider grow further between collections. Most of it is built
// at the start and never freed, so those collections are wasted. More than this saves no more time.
const largeGOGC = "200"

// launch is how to start a provider for one command.
type launch struct {
	address, program, dir string
	env                   process.Env
	offline               bool
}

func newLaunch(p Provider, r Request, folder string) launch {
	env := r.Env.With(process.Env{"PWD": r.Dir, goplugin.EnvUnixSocketDir: folder})
	if p.Large && env["GOGC"] == "" {
		env["GOGC"] = largeGOGC
	}
	return launch{address: p.Address, program: p.Program, dir: r.Dir, env: env, offline: p.Offline}
}

// plugin is one process of a provider.
type plugin struct {
	// ready is closed once err is set, or conn and protocol.
	ready    chan struct{}
	err      error
	conn     *grpc.ClientConn
	protocol int

	stderr    crashLog
	borrowers sync.WaitGroup

	asking      sync.Mutex
	askedSchema atomic.Bool

	kill              context.CancelFunc
	stopping, stopped chan struct{}
}

// start returns at once.
func (l launch) start() *plugin {
	ctx, kill := context.WithCancel(context.Background())
	p := &plugin{ready: make(chan struct{}), kill: kill, stopping: make(chan struct{}), stopped: make(chan struct{})}
	cmd := exec.CommandContext(ctx, l.program)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = l.dir, l.env.List(), tiedToThread()
	client := goplugin.NewClient(&goplugin.ClientConfig{
		HandshakeConfig:  handshake,
		VersionedPlugins: map[int]goplugin.PluginSet{5: {}, 6: {}},
		AllowedProtocols: []goplugin.Protocol{goplugin.ProtocolGRPC},
		Cmd:              cmd,
		SkipHostEnv:      true,
		AutoMTLS:         l.env["TF_DISABLE_PLUGIN_TLS"] == "",
		Stderr:           &p.stderr,
		Logger:           hclog.New(&hclog.LoggerOptions{Level: hclog.Off}),
	})
	go func() {
		runtime.LockOSThread() // so that the thread lasts as long as the process
		defer close(p.stopped)
		if err := p.connect(client, l.offline); err != nil {
			p.err = fmt.Errorf("cannot start the provider %s: %w", l.address, err)
		}
		close(p.ready)
		<-p.stopping
		client.Kill() // asks first, as the engine does
	}()
	return p
}

// connect starts the process, from a thread that does nothing else and is never used again.
func (p *plugin) connect(client *goplugin.Client, offline bool) error {
	if offline {
		if err := cutOffThread(); err != nil {
			return err
		}
	}
	connected, err := client.Client()
	if err == nil {
		p.conn, p.protocol = connected.(*goplugin.GRPCClient).Conn, client.NegotiatedVersion()
	}
	return err
}

// await waits until the process takes calls. go-plugin gives it a minute.
func (p *plugin) await(ctx context.Context) error {
	select {
	case <-p.ready:
		return p.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (p *plugin) stop() {
	defer p.kill()
	select {
	case <-p.ready:
	default:
		p.kill()
	}
	close(p.stopping)
	<-p.stopped
}

func (p *plugin) ask(ctx context.Context, method string, request *message) ([]byte, error) {
	answer := &message{}
	err := p.conn.Invoke(ctx, method, request, answer)
	return bytesOf(answer), err
}

func (p *plugin) askSchemaOnce(ctx context.Context) error {
	p.asking.Lock()
	defer p.asking.Unlock()
	if p.askedSchema.Load() {
		return nil
	}
	_, err := p.ask(ctx, schemaMethods[p.protocol], &message{})
	p.askedSchema.Store(err == nil)
	return err
}
