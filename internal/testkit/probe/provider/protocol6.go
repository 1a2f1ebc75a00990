package main

import (
	"context"
	"maps"
	"slices"

	proto "github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/terrace-iac/terrace/internal/testkit/probe"
)

// protocol6 puts the provider into the types of that protocol. A call that it lacks is a panic.
type protocol6 struct {
	proto.ProviderServer
	p *provider
}

func (protocol6) schema(s shape) *proto.Schema {
	block := &proto.SchemaBlock{}
	for _, name := range slices.Sorted(maps.Keys(s)) {
		block.Attributes = append(block.Attributes, &proto.SchemaAttribute{
			Name: name, Type: tftypes.String, Required: s[name] == required, Optional: s[name] == optional, Computed: s[name] == computed,
		})
	}
	return &proto.Schema{Block: block}
}

func (protocol6) encode(v tftypes.Value) *proto.DynamicValue {
	dynamic, err := proto.NewDynamicValue(v.Type(), v)
	must(err)
	return &dynamic
}

func (s protocol6) resource(o object) *proto.DynamicValue { return s.encode(resourceShape.value(o)) }

func (protocol6) tell(err error) []*proto.Diagnostic {
	if err == nil {
		return nil
	}
	return []*proto.Diagnostic{{Severity: proto.DiagnosticSeverityError, Summary: err.Error()}}
}

func (protocol6) functions() map[string]*proto.Function {
	return map[string]*proto.Function{"shout": {
		Parameters: []*proto.FunctionParameter{{Name: "text", Type: tftypes.String}}, Return: &proto.FunctionReturn{Type: tftypes.String},
	}}
}

func (s protocol6) GetProviderSchema(context.Context, *proto.GetProviderSchemaRequest) (*proto.GetProviderSchemaResponse, error) {
	resources := map[string]*proto.Schema{}
	for _, name := range resourceTypes {
		resources[name] = s.schema(resourceShape)
	}
	if s.p.Flawed {
		resources["probe_flawed"] = s.schema(shape{"Not a name": required})
		resources["probe_flawed"].Version = -1
	}
	return &proto.GetProviderSchemaResponse{
		ServerCapabilities: &proto.ServerCapabilities{GetProviderSchemaOptional: !s.p.MustBeAsked, MoveResourceState: true, PlanDestroy: true},
		Provider:           s.schema(settingsShape()),
		ResourceSchemas:    resources,
		DataSourceSchemas:  map[string]*proto.Schema{"probe_file": s.schema(fileShape)},
		Functions:          s.functions(),
	}, s.p.called(probe.Schema, "")
}

func (s protocol6) GetResourceIdentitySchemas(context.Context, *proto.GetResourceIdentitySchemasRequest) (*proto.GetResourceIdentitySchemasResponse, error) {
	return &proto.GetResourceIdentitySchemasResponse{}, s.p.called(probe.Identity, "")
}

func (s protocol6) GetFunctions(context.Context, *proto.GetFunctionsRequest) (*proto.GetFunctionsResponse, error) {
	return &proto.GetFunctionsResponse{Functions: s.functions(), Diagnostics: s.tell(s.p.called("functions", ""))}, nil
}

func (s protocol6) CallFunction(_ context.Context, r *proto.CallFunctionRequest) (*proto.CallFunctionResponse, error) {
	answer := &proto.CallFunctionResponse{}
	if result, err := s.p.shout(r.Arguments[0]); err != nil {
		answer.Error = &proto.FunctionError{Text: err.Error()}
	} else {
		answer.Result = s.encode(result)
	}
	return answer, nil
}

func (s protocol6) ValidateProviderConfig(_ context.Context, r *proto.ValidateProviderConfigRequest) (*proto.ValidateProviderConfigResponse, error) {
	return &proto.ValidateProviderConfigResponse{PreparedConfig: r.Config, Diagnostics: s.tell(s.p.called("validate settings", ""))}, nil
}

func (s protocol6) ValidateResourceConfig(_ context.Context, r *proto.ValidateResourceConfigRequest) (*proto.ValidateResourceConfigResponse, error) {
	return &proto.ValidateResourceConfigResponse{Diagnostics: s.tell(s.p.called("validate", r.TypeName))}, nil
}

func (s protocol6) ValidateDataResourceConfig(_ context.Context, r *proto.ValidateDataResourceConfigRequest) (*proto.ValidateDataResourceConfigResponse, error) {
	return &proto.ValidateDataResourceConfigResponse{Diagnostics: s.tell(s.p.called("validate", r.TypeName))}, nil
}

func (s protocol6) ConfigureProvider(_ context.Context, r *proto.ConfigureProviderRequest) (*proto.ConfigureProviderResponse, error) {
	return &proto.ConfigureProviderResponse{Diagnostics: s.tell(s.p.configure(settingsShape().decode(r.Config)))}, nil
}

func (s protocol6) StopProvider(context.Context, *proto.StopProviderRequest) (*proto.StopProviderResponse, error) {
	return &proto.StopProviderResponse{}, s.p.stop()
}

func (s protocol6) UpgradeResourceState(_ context.Context, r *proto.UpgradeResourceStateRequest) (*proto.UpgradeResourceStateResponse, error) {
	return &proto.UpgradeResourceStateResponse{
		UpgradedState: s.resource(resourceShape.decode(r.RawState)), Diagnostics: s.tell(s.p.called("upgrade", r.TypeName)),
	}, nil
}

func (s protocol6) MoveResourceState(_ context.Context, r *proto.MoveResourceStateRequest) (*proto.MoveResourceStateResponse, error) {
	return &proto.MoveResourceStateResponse{
		TargetState: s.resource(resourceShape.decode(r.SourceState)), Diagnostics: s.tell(s.p.called("move", r.SourceTypeName)),
	}, nil
}

func (s protocol6) ReadResource(_ context.Context, r *proto.ReadResourceRequest) (*proto.ReadResourceResponse, error) {
	return &proto.ReadResourceResponse{NewState: r.CurrentState, Diagnostics: s.tell(s.p.called("read", r.TypeName))}, nil
}

func (s protocol6) PlanResourceChange(_ context.Context, r *proto.PlanResourceChangeRequest) (*proto.PlanResourceChangeResponse, error) {
	planned, err := s.p.plan(resourceShape.decode(r.PriorState), resourceShape.decode(r.ProposedNewState))
	return &proto.PlanResourceChangeResponse{PlannedState: s.resource(planned), Diagnostics: s.tell(err)}, nil
}

func (s protocol6) ApplyResourceChange(_ context.Context, r *proto.ApplyResourceChangeRequest) (*proto.ApplyResourceChangeResponse, error) {
	made, err := s.p.apply(resourceShape.decode(r.PlannedState))
	return &proto.ApplyResourceChangeResponse{NewState: s.resource(made), Diagnostics: s.tell(err)}, nil
}

func (s protocol6) ImportResourceState(_ context.Context, r *proto.ImportResourceStateRequest) (*proto.ImportResourceStateResponse, error) {
	found, err := s.p.adopt(r.ID)
	return &proto.ImportResourceStateResponse{
		ImportedResources: []*proto.ImportedResource{{TypeName: r.TypeName, State: s.resource(found)}}, Diagnostics: s.tell(err),
	}, nil
}

func (s protocol6) ReadDataSource(_ context.Context, r *proto.ReadDataSourceRequest) (*proto.ReadDataSourceResponse, error) {
	read, err := s.p.readFile(fileShape.decode(r.Config))
	return &proto.ReadDataSourceResponse{State: s.encode(fileShape.value(read)), Diagnostics: s.tell(err)}, nil
}
