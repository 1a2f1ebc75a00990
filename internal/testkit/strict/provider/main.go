// Command provider is the strict provider. See package strict.
package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"time"

	proto "github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6/tf6server"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/terrace-iac/terrace/internal/testkit/strict"
)

func main() {
	if err := tf6server.Serve(strict.Address, func() proto.ProviderServer { return server{cloud: strict.Cloud(os.Getenv(strict.CloudVariable))} }); err != nil {
		os.Exit(1)
	}
}

// server panics at a call that it lacks.
type server struct {
	proto.ProviderServer
	cloud strict.Cloud
}

type object = map[string]tftypes.Value

var (
	arguments = []string{"label", "generation", "uses", "pins"}
	computed  = []string{"id", "seen_at"}
	thing     = tftypes.Object{AttributeTypes: map[string]tftypes.Type{
		"label": tftypes.String, "generation": tftypes.String, "uses": tftypes.String, "pins": tftypes.String, "id": tftypes.String, "seen_at": tftypes.String,
	}}
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// decode gives nil for null.
func decode(from interface {
	Unmarshal(tftypes.Type) (tftypes.Value, error)
}) (o object) {
	if v := must(from.Unmarshal(thing)); !v.IsNull() {
		must(0, v.As(&o))
	}
	return o
}

func encode(o object) *proto.DynamicValue {
	v := tftypes.NewValue(thing, nil)
	if o != nil {
		v = tftypes.NewValue(thing, o)
	}
	encoded := must(proto.NewDynamicValue(thing, v))
	return &encoded
}

func text(o object, name string) (s string) {
	must(0, o[name].As(&s))
	return s
}

func now() tftypes.Value {
	return tftypes.NewValue(tftypes.String, time.Now().Format(time.RFC3339Nano))
}

func (server) GetProviderSchema(context.Context, *proto.GetProviderSchemaRequest) (*proto.GetProviderSchemaResponse, error) {
	block := &proto.SchemaBlock{}
	for _, name := range arguments {
		block.Attributes = append(block.Attributes, &proto.SchemaAttribute{Name: name, Type: tftypes.String, Optional: true})
	}
	for _, name := range computed {
		block.Attributes = append(block.Attributes, &proto.SchemaAttribute{Name: name, Type: tftypes.String, Computed: true})
	}
	return &proto.GetProviderSchemaResponse{
		Provider:        &proto.Schema{Block: &proto.SchemaBlock{Attributes: []*proto.SchemaAttribute{{Name: "host", Type: tftypes.String, Optional: true}}}},
		ResourceSchemas: map[string]*proto.Schema{"strict_thing": {Block: block}},
	}, nil
}

func (server) GetResourceIdentitySchemas(context.Context, *proto.GetResourceIdentitySchemasRequest) (*proto.GetResourceIdentitySchemasResponse, error) {
	return &proto.GetResourceIdentitySchemasResponse{}, nil
}

func (server) ValidateProviderConfig(_ context.Context, r *proto.ValidateProviderConfigRequest) (*proto.ValidateProviderConfigResponse, error) {
	return &proto.ValidateProviderConfigResponse{PreparedConfig: r.Config}, nil
}

func (server) ValidateResourceConfig(context.Context, *proto.ValidateResourceConfigRequest) (*proto.ValidateResourceConfigResponse, error) {
	return &proto.ValidateResourceConfigResponse{}, nil
}

func (server) ConfigureProvider(context.Context, *proto.ConfigureProviderRequest) (*proto.ConfigureProviderResponse, error) {
	if address := os.Getenv(strict.DefaultVariable); address != "" {
		if conn, err := net.Dial("tcp", address); err == nil {
			_ = conn.Close()
		}
	}
	return &proto.ConfigureProviderResponse{}, nil
}

func (server) StopProvider(context.Context, *proto.StopProviderRequest) (*proto.StopProviderResponse, error) {
	return &proto.StopProviderResponse{}, nil
}

func (server) UpgradeResourceState(_ context.Context, r *proto.UpgradeResourceStateRequest) (*proto.UpgradeResourceStateResponse, error) {
	return &proto.UpgradeResourceStateResponse{UpgradedState: encode(decode(r.RawState))}, nil
}

func (server) ReadResource(_ context.Context, r *proto.ReadResourceRequest) (*proto.ReadResourceResponse, error) {
	o := decode(r.CurrentState)
	o["seen_at"] = now()
	return &proto.ReadResourceResponse{NewState: encode(o)}, nil
}

func (server) PlanResourceChange(_ context.Context, r *proto.PlanResourceChangeRequest) (*proto.PlanResourceChangeResponse, error) {
	prior, planned, answer := decode(r.PriorState), decode(r.ProposedNewState), &proto.PlanResourceChangeResponse{}
	for _, name := range []string{"generation", "pins"} {
		if prior != nil && planned != nil && !prior[name].Equal(planned[name]) {
			answer.RequiresReplace = append(answer.RequiresReplace, tftypes.NewAttributePath().WithAttributeName(name))
		}
	}
	if prior == nil && planned != nil {
		for _, name := range computed {
			planned[name] = tftypes.NewValue(tftypes.String, tftypes.UnknownValue)
		}
	}
	answer.PlannedState = encode(planned)
	return answer, nil
}

func (s server) ApplyResourceChange(_ context.Context, r *proto.ApplyResourceChangeRequest) (*proto.ApplyResourceChangeResponse, error) {
	prior, planned := decode(r.PriorState), decode(r.PlannedState)
	var err error
	switch {
	case planned == nil:
		err = s.cloud.Delete(text(prior, "id"))
	case s.cloud.Refuses(text(planned, "label")):
		err = errors.New("the cloud is told to refuse it")
	default:
		if prior == nil {
			id := fmt.Sprintf("%s@%x", text(planned, "label"), time.Now().UnixNano())
			planned["id"], planned["seen_at"] = tftypes.NewValue(tftypes.String, id), now()
		}
		err = s.cloud.Put(text(planned, "id"), strings.Fields(text(planned, "uses")+" "+text(planned, "pins")))
	}
	answer := &proto.ApplyResourceChangeResponse{NewState: encode(planned)}
	if err != nil {
		answer.NewState, answer.Diagnostics = r.PriorState, []*proto.Diagnostic{{Severity: proto.DiagnosticSeverityError, Summary: err.Error()}}
	}
	return answer, nil
}
