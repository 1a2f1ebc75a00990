package broker

import (
	"io"
	"net/rpc"
	"os"
	"os/exec"
	"os/signal"
	"sync"
	"syscall"
	"time"
)

// HelperName is the name under which the program starts itself to hold the providers. It is not
// terrace's own, so that killing every terrace leaves an apply its providers.
const HelperName = "provider-broker"

// The helper's ends of its pipes. Stdin is not one of them, since providers inherit that.
const (
	requestsFD = 3
	repliesFD  = 4
)

// endPatience bounds the wait for a helper that an interrupt has left with a provider to ask.
const endPatience = time.Second

// canBeHelper is set in a program that has called Main.
var canBeHelper bool

// Main never returns if this process is the helper. A program that calls it first thing has its
// providers held by one helper, which outlives it for as long as its engines do. In any other, they
// end with the program.
func Main() {
	if os.Args[0] != HelperName {
		canBeHelper = Supported
		return
	}
	becomeHelper()
	// Unlike signals that are ignored, those that are caught are not passed on to children.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	host, server := &Host{}, rpc.NewServer()
	if server.Register(host) != nil {
		os.Exit(1)
	}
	server.ServeConn(pipes{os.NewFile(requestsFD, "requests"), os.NewFile(repliesFD, "replies")})
	host.abandon()
	os.Exit(0)
}

// OutlivesTerrace reports whether an engine keeps its providers if this process is killed.
func OutlivesTerrace() bool { return canBeHelper }

// pipes is a connection of two pipes.
type pipes struct {
	io.Reader
	io.WriteCloser
}

// remote is the Host in the helper.
type remote struct {
	client *rpc.Client
	ended  chan struct{}
}

func (h *remote) Open(r Request, opened *Opened) error { return h.client.Call("Host.Open", r, opened) }

func (h *remote) Close(c Closing, report *Report) error {
	return h.client.Call("Host.Close", c, report)
}

// running is the helper, once one was needed.
var running struct {
	sync.Mutex
	*remote
}

// ensureHelper starts the helper if there is none, or no longer one.
func ensureHelper() (h *remote, err error) {
	running.Lock()
	defer running.Unlock()
	if running.remote != nil {
		select {
		case <-running.ended:
		default:
			return running.remote, nil
		}
	}
	running.remote, err = startHelper()
	return running.remote, err
}

// EndHelper is for the end of the program. The helper ends without it too, when it finds its pipe closed.
func EndHelper() {
	running.Lock()
	defer running.Unlock()
	if running.remote == nil {
		return
	}
	_ = running.client.Close()
	select {
	case <-running.ended:
	case <-time.After(endPatience):
	}
}

func startHelper() (*remote, error) {
	self, err := ownProgram()
	if err != nil {
		return nil, err
	}
	theirRequests, requests, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirRequests.Close()
	replies, theirReplies, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirReplies.Close()
	cmd := &exec.Cmd{Path: self, Args: []string{HelperName}, ExtraFiles: []*os.File{theirRequests, theirReplies}, SysProcAttr: ownSession()}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	h := &remote{client: rpc.NewClient(pipes{replies, requests}), ended: make(chan struct{})}
	go func() {
		defer close(h.ended)
		_ = cmd.Wait()
	}()
	return h, nil
}
