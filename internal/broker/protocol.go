package broker

import (
	"path"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/emptypb"
)

// message is any message. A type with no fields keeps all that it is given, and sends it on unchanged.
type message = emptypb.Empty

func newMessage(data []byte) *message {
	m := &message{}
	m.ProtoReflect().SetUnknown(protoreflect.RawFields(data))
	return m
}

func bytesOf(m *message) []byte { return m.ProtoReflect().GetUnknown() }

// schemaMethods and identityMethods name those calls, by the version of the protocol.
var (
	schemaMethods   = map[int]string{5: "/tfplugin5.Provider/GetSchema", 6: "/tfplugin6.Provider/GetProviderSchema"}
	identityMethods = map[int]string{
		5: "/tfplugin5.Provider/GetResourceIdentitySchemas", 6: "/tfplugin6.Provider/GetResourceIdentitySchemas",
	}
)

// A kind says how a call is served.
type kind int

const (
	// ownCall needs the instance's own process. Any call that is not known here is one.
	ownCall kind = iota
	// changeCall is an ownCall that can change something.
	changeCall
	// sharedCall may come before the instance is configured, and leaves nothing behind in the provider.
	sharedCall
	// settingsCall is the sharedCall that checks the provider's own settings.
	settingsCall
	schemaCall
	identityCall
	stopCall
	// pluginCall is not the provider's, but one of the streams that go-plugin keeps open.
	pluginCall
)

// kindOf takes a method's full name, in either version of the protocol.
func kindOf(method string) kind {
	if method == "/plugin.GRPCStdio/StreamStdio" || method == "/plugin.GRPCBroker/StartStream" {
		return pluginCall
	}
	switch name := path.Base(method); name {
	case "GetSchema", "GetProviderSchema":
		return schemaCall
	case "GetResourceIdentitySchemas":
		return identityCall
	case "PrepareProviderConfig", "ValidateProviderConfig":
		return settingsCall
	case "Stop", "StopProvider":
		return stopCall
	case "ApplyResourceChange", "InvokeAction":
		return changeCall
	case "GetMetadata", "GetFunctions", "CallFunction":
		return sharedCall
	default:
		if strings.HasPrefix(name, "Validate") {
			return sharedCall
		}
		return ownCall
	}
}
