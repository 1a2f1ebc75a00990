package broker

import (
	"context"
	"errors"
	"io"
	"math"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"github.com/terrace-iac/terrace/internal/lists"
)

// server is one provider to one command of the engine.
type server struct {
	launch   launch
	protocol int
	schema   *cutSchema // nil if the provider answers for itself
	listener net.Listener
	grpc     *grpc.Server
	changed  atomic.Bool

	mu      sync.Mutex
	spare   *plugin // has not been configured
	started []*plugin
}

// instance is what the engine takes for one process of the provider. It opens a connection for each,
// and never says when it is done with one.
type instance struct {
	net.Addr
	askedSchema atomic.Bool

	mu  sync.Mutex
	own *plugin
	// settings is the last settingsCall that went to a spare.
	settings *call
}

type call struct {
	method  string
	request *message
}

func newServer(l launch) *server {
	s := &server{launch: l}
	s.grpc = grpc.NewServer(grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error { return s.handle(stream) }),
		grpc.MaxRecvMsgSize(math.MaxInt32), grpc.WaitForHandlers(true))
	return s
}

func (s *server) listen(socket string) (err error) {
	s.listener, err = net.Listen("unix", socket)
	return err
}

func (s *server) serve() endpoint {
	go func() { _ = s.grpc.Serve(instances{s.listener}) }() // if it ends, the engine says so
	return newEndpoint(s.protocol, s.listener.Addr().String())
}

// instances gives each connection an instance for its address, which is all that a call is told of it.
type instances struct{ net.Listener }

type connection struct {
	net.Conn
	instance *instance
}

func (l instances) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return connection{conn, &instance{Addr: conn.RemoteAddr()}}, nil
}

func (c connection) RemoteAddr() net.Addr { return c.instance }

func (s *server) handle(stream grpc.ServerStream) error {
	ctx := stream.Context()
	method, _ := grpc.Method(ctx)
	from, _ := peer.FromContext(ctx)
	in, kind := from.Addr.(*instance), kindOf(method)
	if kind == pluginCall {
		// With no call open, the engine would drop the connection after half an hour, as at a prompt.
		// It would come back as a stranger.
		<-ctx.Done()
		return nil
	}
	c := &call{method, &message{}}
	if err := stream.RecvMsg(c.request); err != nil {
		return err
	}
	switch {
	case kind == schemaCall && s.schema != nil:
		in.askedSchema.Store(!s.schema.optional)
		return stream.SendMsg(newMessage(s.schema.types))
	case kind == identityCall && s.schema != nil && !s.schema.hasIdentities:
		return status.Error(codes.Unimplemented, "the provider has no identities")
	case kind == identityCall && s.schema != nil:
		return stream.SendMsg(newMessage(s.schema.identities))
	case kind == stopCall && s.hasNoProcess(in):
		return stream.SendMsg(&message{})
	case kind == changeCall:
		s.changed.Store(true)
	}
	p, release, err := s.route(ctx, in, kind, c)
	defer release()
	if err != nil {
		return err
	}
	if kind == schemaCall {
		in.askedSchema.Store(true)
		defer p.askedSchema.Store(true)
	}
	return relay(stream, p, c)
}

// route returns the process that is to answer a call, and what to call once it has.
func (s *server) route(ctx context.Context, in *instance, kind kind, c *call) (p *plugin, release func(), err error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	p, release = in.own, func() {}
	var first *call
	switch {
	case p != nil:
	case kind == ownCall || kind == changeCall:
		// The last settings that the process has seen must be this instance's.
		p, first = s.takeSpare(), in.settings
		in.own = p
	default:
		if kind == settingsCall {
			in.settings = c
		}
		p, release = s.borrowSpare()
	}
	if err := p.await(ctx); err != nil {
		return nil, release, status.Error(codes.Unknown, err.Error())
	}
	// Some providers only work once they have been asked, and the engine has asked this instance.
	if kind != schemaCall && in.askedSchema.Load() {
		err = p.askSchemaOnce(ctx)
	}
	if err == nil && first != nil {
		_, err = p.ask(ctx, first.method, first.request)
	}
	return p, release, err
}

// warmUp returns the spare process, which may still be starting.
func (s *server) warmUp() *plugin {
	p, release := s.borrowSpare()
	release()
	return p
}

func (s *server) borrowSpare() (p *plugin, release func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.spare == nil {
		s.spare = s.start()
	}
	s.spare.borrowers.Add(1)
	return s.spare, s.spare.borrowers.Done
}

// takeSpare returns a process that is not configured, and that no other instance is using or will use.
func (s *server) takeSpare() *plugin {
	s.mu.Lock()
	p := s.spare
	if s.spare = nil; p == nil {
		p = s.start()
	}
	s.mu.Unlock()
	p.borrowers.Wait()
	return p
}

// start is called with s.mu held.
func (s *server) start() *plugin {
	p := s.launch.start()
	s.started = append(s.started, p)
	return p
}

func (s *server) hasNoProcess(in *instance) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	return in.own == nil && s.spare == nil
}

// relay passes a call on, whether it streams or not. An error keeps its status, by which the engine words it.
func relay(from grpc.ServerStream, p *plugin, c *call) error {
	headers, _ := metadata.FromIncomingContext(from.Context())
	delete(headers, "grpc-accept-encoding")
	ctx, cancel := context.WithCancel(metadata.NewOutgoingContext(from.Context(), headers))
	defer cancel()
	to, err := p.conn.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, c.method)
	if err != nil {
		return err
	}
	go func() {
		for next := c.request; to.SendMsg(next) == nil; {
			if next = (&message{}); from.RecvMsg(next) != nil {
				break
			}
		}
		_ = to.CloseSend()
	}()
	for {
		answer := &message{}
		if err := to.RecvMsg(answer); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := from.SendMsg(answer); err != nil {
			return err
		}
	}
}

// stop ends the calls, and then the processes.
func (s *server) stop() {
	s.grpc.Stop()
	if s.listener != nil {
		_ = s.listener.Close() // it may never have been served
	}
	var stopping sync.WaitGroup
	for _, p := range s.started {
		stopping.Go(p.stop)
	}
	stopping.Wait()
}

// crashes is for after stop. Where several processes crashed, as aliases do, one tells enough.
func (s *server) crashes() string {
	traces := lists.Map(s.started, func(p *plugin) string { return p.stderr.trace() })
	i := slices.IndexFunc(traces, func(trace string) bool { return trace != "" })
	if i < 0 {
		return ""
	}
	return "\n" + strings.TrimSpace(traces[i]) + "\n\nError: The provider " + s.launch.address + " crashed, with the stack trace above.\n"
}
