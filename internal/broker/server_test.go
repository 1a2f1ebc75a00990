package broker

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hashicorp/go-hclog"
	goplugin "github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"pgregory.net/rapid"

	"github.com/terrace-iac/terrace/internal/process"
)

// The test program is also a provider, which answers each call with its pid and all the calls that it
// has had. The tests with real engines are in cmd/terrace.
func TestMain(m *testing.M) {
	if os.Getenv(handshake.MagicCookieKey) == "" {
		os.Exit(m.Run())
	}
	var mu sync.Mutex
	history := []string{fmt.Sprint(os.Getpid())}
	answer := func(_ any, stream grpc.ServerStream) error {
		method, _ := grpc.Method(stream.Context())
		request := &message{}
		if err := stream.RecvMsg(request); err != nil {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		history = append(history, path.Base(method)+":"+string(textOf(bytesOf(request))))
		return stream.SendMsg(newMessage(field(textField, []byte(strings.Join(history, " ")))))
	}
	goplugin.Serve(&goplugin.ServeConfig{
		HandshakeConfig: handshake, Logger: hclog.NewNullLogger(),
		VersionedPlugins: map[int]goplugin.PluginSet{6: {"provider": noServices{}}},
		GRPCServer: func(options []grpc.ServerOption) *grpc.Server {
			return grpc.NewServer(append(options, grpc.UnknownServiceHandler(answer))...)
		},
	})
}

const textField = 50

func textOf(data []byte) []byte {
	parts, _ := split(data, nil)
	return find(parts, textField)
}

type noServices struct {
	goplugin.NetRPCUnsupportedPlugin
}

func (noServices) GRPCServer(*goplugin.GRPCBroker, *grpc.Server) error { return nil }

func (noServices) GRPCClient(context.Context, *goplugin.GRPCBroker, *grpc.ClientConn) (any, error) {
	return nil, nil
}

// TestNoProcessServesTwoInstancesOnceConfigured plays an engine whose instances make their calls all at once.
func TestNoProcessServesTwoInstancesOnceConfigured(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	type script struct{ Validations, Reads int } // with no reads, it is never configured
	scripts := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) script {
		return script{rapid.IntRange(0, 3).Draw(t, "validations"), rapid.IntRange(0, 2).Draw(t, "reads")}
	}), 2, 5)
	for seed := range 8 {
		var b Broker
		session, err := b.Open(t.Context(), Request{
			Dir: t.TempDir(), Env: process.Env{"TF_DISABLE_PLUGIN_TLS": "1", "GORACE": "atexit_sleep_ms=0"},
			Providers: []Provider{{Address: "p", Program: self, Large: seed%2 == 0}},
		})
		if err != nil {
			t.Fatal(err)
		}
		var endpoints map[string]endpoint
		if err := json.Unmarshal([]byte(session.Env(nil)[Variable]), &endpoints); err != nil || endpoints["p"].ProtocolVersion != 6 {
			t.Fatalf("the endpoints are %v: %v", endpoints, err)
		}
		var instances sync.WaitGroup
		for i, s := range scripts.Example(seed) {
			instances.Go(func() { playInstance(t, endpoints["p"].Addr.String, fmt.Sprint(i), s.Validations, s.Reads) })
		}
		instances.Wait()
		if report := session.Close(""); report != (Report{}) {
			t.Errorf("the report is %+v", report)
		}
		if _, err := os.Stat(session.opened.Folder); !os.IsNotExist(err) {
			t.Errorf("the sockets' folder gives %v", err)
		}
	}
}

func playInstance(t *testing.T, socket, name string, validations, reads int) {
	conn, err := grpc.NewClient("unix://"+socket, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		t.Error(err)
		return
	}
	defer conn.Close()
	ask := func(method string) []string {
		answer := &message{}
		if err := conn.Invoke(t.Context(), "/tfplugin6.Provider/"+method, newMessage(field(textField, []byte(name))), answer); err != nil {
			t.Errorf("%s: %v", method, err)
		}
		return strings.Fields(string(textOf(bytesOf(answer))))
	}
	is := func(method string) func(string) bool {
		return func(call string) bool { return strings.HasPrefix(call, method+":") }
	}
	ask("GetProviderSchema")
	for _, method := range append([]string{"ValidateProviderConfig"}, slices.Repeat([]string{"ValidateResourceConfig"}, validations)...) {
		if history := ask(method); slices.ContainsFunc(history, is("ConfigureProvider")) || !slices.ContainsFunc(history, is("GetProviderSchema")) {
			t.Errorf("%s was served by a process that was configured, or not asked for its schema: %s", name, history)
		}
	}
	if reads == 0 {
		return
	}
	history, want := ask("ConfigureProvider"), []string{"ValidateProviderConfig:" + name, "ConfigureProvider:" + name}
	for range reads {
		history, want = ask("ReadResource"), append(want, "ReadResource:"+name)
	}
	first := slices.IndexFunc(history, is("ConfigureProvider"))
	if first < 1 || !slices.Equal(history[first-1:], want) || !slices.ContainsFunc(history, is("GetProviderSchema")) {
		t.Errorf("the process of %s has had %s, and should end with %s", name, history, want)
	}
}

func TestTheKindsOfCalls(t *testing.T) {
	for want, methods := range map[kind]string{
		ownCall:      "Configure ConfigureProvider ReadResource ReadDataSource UpgradeResourceState OpenEphemeralResource NotYetInvented",
		changeCall:   "ApplyResourceChange InvokeAction",
		sharedCall:   "ValidateResourceTypeConfig ValidateDataResourceConfig CallFunction GetFunctions",
		settingsCall: "PrepareProviderConfig ValidateProviderConfig",
		schemaCall:   "GetSchema GetProviderSchema",
		stopCall:     "Stop StopProvider",
	} {
		for method := range strings.FieldsSeq(methods) {
			if got := kindOf("/tfplugin5.Provider/" + method); got != want {
				t.Errorf("%s is of kind %d, want %d", method, got, want)
			}
		}
	}
}

func TestOnlyACrashIsKeptOfTheLog(t *testing.T) {
	var log crashLog
	for _, part := range []string{`{"@message":"panic: no"}`, "\n", "panic: yes", "\n", "goroutine 1", "\n"} {
		_, _ = log.Write([]byte(part))
	}
	if got := log.trace(); got != "panic: yes\ngoroutine 1\n" {
		t.Errorf("got %q", got)
	}
	for range maxTrace {
		_, _ = log.Write([]byte("whole"))
	}
	if got := log.trace(); len(got) > maxTrace+len("whole") || !strings.HasSuffix(got, "whole") {
		t.Errorf("it keeps %d bytes", len(got))
	}
}
