package state

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/process"
)

// Default is the name of the workspace that every backend has. "" stands for it too.
const Default = "default"

// Store reads the states in one backend. It takes no lock, and remembers nothing.
type Store interface {
	// Read returns the state of a workspace. One that was never written is the zero State.
	Read(ctx context.Context, workspace string) (*State, error)
	// Workspaces lists them, Default first.
	Workspaces(ctx context.Context) ([]string, error)
}

// EngineStore is the store of an initialised folder, read through the engine.
type EngineStore struct {
	Engine *engine.Engine
	Dir    string
	Env    process.Env
	// Type is the backend's.
	Type string
	// File is what -state names, if anything.
	File string
}

// Read reads the workspace that is selected in the folder, unless another is named.
func (e EngineStore) Read(ctx context.Context, workspace string) (*State, error) {
	env := e.Env
	if workspace != "" {
		env = env.With(process.Env{"TF_WORKSPACE": workspace})
	}
	if e.File != "" { // state pull does not take that flag
		return e.readOutputs(ctx, env, "-state="+e.File)
	}
	data, err := e.Engine.PullState(ctx, e.Dir, env)
	if err != nil && RunsRemotely(e.Type) { // a token may read only the outputs
		if outputs, outputErr := e.readOutputs(ctx, env); outputErr == nil {
			return outputs, nil
		}
	}
	if err != nil {
		return nil, err
	}
	pulled, err := ParsePulled(data)
	if err != nil {
		return nil, err
	}
	// Some backends make up an empty state, with a new lineage each time. Others write one.
	if pulled.Empty() && (pulled.Serial == 0 || (pulled.Serial == 1 && WritesOnFirstLook(e.Type))) {
		return &State{}, nil
	}
	return pulled, nil
}

// Push writes the next version of the selected state. It locks as the command like would.
func (e EngineStore) Push(ctx context.Context, data []byte, like engine.Args, spoolDir string) error {
	args := engine.Args{"state", "push"}
	for _, flag := range []string{"lock", "lock-timeout"} {
		if setting := like.Value(flag); setting != "" {
			args = append(args, "-"+flag+"="+setting)
		}
	}
	var stderr bytes.Buffer
	command := process.Command{Args: append(args, "-"), Dir: e.Dir, Env: e.Env, Stdin: bytes.NewReader(data), Stderr: &stderr}
	if err := e.Engine.Run(ctx, command, spoolDir); err != nil {
		return &engine.Failure{Command: "state push", Stderr: stderr.String(), Err: err}
	}
	return nil
}

func (e EngineStore) readOutputs(ctx context.Context, env process.Env, flags ...string) (*State, error) {
	outputs, err := e.Engine.Outputs(ctx, e.Dir, env, flags...)
	if err != nil {
		return nil, err
	}
	data, err := json.Marshal(map[string]json.RawMessage{"version": []byte("4"), "lineage": []byte(`"unknown"`), "outputs": outputs})
	if err != nil {
		return nil, err
	}
	read, err := Parse(data)
	if err == nil {
		read.OutputsOnly = true
	}
	return read, err
}

// Workspaces asks the engine.
func (e EngineStore) Workspaces(ctx context.Context) ([]string, error) {
	names := []string{Default}
	listing, err := e.Engine.Print(ctx, e.Dir, e.Env, "workspace", "list")
	if err != nil && strings.Contains(err.Error(), "workspaces not supported") {
		return names, nil
	}
	for line := range strings.Lines(engine.Uncoloured(string(listing))) {
		name := strings.TrimSpace(line[min(2, len(line)):])
		listed := strings.HasPrefix(line, "* ") || strings.HasPrefix(line, "  ")
		if listed && name != "" && !strings.Contains(name, " ") && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names, err
}

// RunsRemotely reports whether a type of backend may run plans on its server.
func RunsRemotely(backend string) bool { return backend == "cloud" || backend == "remote" }
