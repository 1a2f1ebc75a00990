package broker

import (
	"io"
	"net/rpc"
	"os"
	"os/exec"
	"os/signal"
	"sync"
	"syscall"
)

// HelperName is the name under which the program starts itself to hold the providers. It is not
// terrace's own, so that killing every terrace leaves an apply its providers.
const HelperName = "provider-broker"

// The helper's ends of its pipes. Stdin is not one of them, since providers inherit that.
const (
	requestsFD = 3
	repliesFD  = 4
)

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
type remote struct{ client *rpc.Client }

func (h remote) Open(r Request, opened *Opened) error { return h.client.Call("Host.Open", r, opened) }

func (h remote) Close(c Closing, report *Report) error { return h.client.Call("Host.Close", c, report) }

// startHelper starts it at the first call. It ends when it finds its pipe closed.
var startHelper = sync.OnceValues(func() (remote, error) {
	self, err := ownProgram()
	if err != nil {
		return remote{}, err
	}
	theirRequests, requests, err := os.Pipe()
	if err != nil {
		return remote{}, err
	}
	defer theirRequests.Close()
	replies, theirReplies, err := os.Pipe()
	if err != nil {
		return remote{}, err
	}
	defer theirReplies.Close()
	cmd := &exec.Cmd{Path: self, Args: []string{HelperName}, ExtraFiles: []*os.File{theirRequests, theirReplies}, SysProcAttr: ownSession()}
	if err := cmd.Start(); err != nil {
		return remote{}, err
	}
	go func() { _ = cmd.Wait() }()
	return remote{rpc.NewClient(pipes{replies, requests})}, nil
})
