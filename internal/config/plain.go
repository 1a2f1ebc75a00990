package config

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/module"
)

// A plain root is a stack with no stack file. The first file of its module stands for one, and counts
// as empty. What it has of settings comes from terrace.hcl.

// Plain is what terrace.hcl says of a plain root.
type Plain struct {
	// Folder holds the module. It is the stack's Dir, unless that is one of several environments of the folder.
	Folder                  string
	VarFiles, BackendConfig []string
	Workspace               string
	// After has patterns, from the top of the tree, of the stacks that go first.
	After []string
	// Range is that of the last root block that matches. It is zero if none does.
	Range hcl.Range
}

// Roots tells of the plain roots of a tree.
type Roots interface {
	// RootFile returns the file that stands for the stack in dir, if that can be a plain root, or "".
	RootFile(dir string) string
	// NamesRoot reports whether the tree's roots setting matches it.
	NamesRoot(dir string) bool
	DescribeRoot(dir string) (*Plain, error)
}

// IsPlain reports whether a stack with this file is a plain root.
func IsPlain(file string) bool { return module.IsFile(filepath.Base(file), true) }

// Folder returns the folder that holds the stack's own files.
func (h *Header) Folder() string {
	if h.Plain != nil {
		return h.Plain.Folder
	}
	return h.Dir
}

func emptyNode(path string) *node {
	return &node{schema: stackSchema, place: hcl.Range{Filename: path}}
}

// varFileCommands take -var-file on both engines.
var varFileCommands = []string{"plan", "apply", "destroy", "refresh", "import", "console", "test"}

// addPlain gives a plain root what a stack file would say.
func (c *Config) addPlain() {
	p := c.Plain
	flags := func(name string, values []string) []string {
		return lists.Map(values, func(text string) string { return "-" + name + "=" + text })
	}
	if len(p.VarFiles) > 0 {
		c.ExtraArgs = append(c.ExtraArgs, ExtraArgs{Name: "var_files", Commands: varFileCommands, RequiredVarFiles: p.VarFiles})
	}
	if len(p.BackendConfig) > 0 {
		c.ExtraArgs = append(c.ExtraArgs, ExtraArgs{Name: "backend_config", Commands: []string{"init"}, Arguments: flags("backend-config", p.BackendConfig)})
	}
	if p.Workspace != "" {
		commands := slices.Concat(varFileCommands, []string{"init", "validate", "output", "show", "state", "taint", "untaint", "force-unlock", "graph", "providers", "exec"})
		c.ExtraArgs = append(c.ExtraArgs, ExtraArgs{Name: "workspace", Commands: commands, Env: map[string]string{"TF_WORKSPACE": p.Workspace}})
	}
	if p.Range.Filename != "" {
		c.Reads.Files = append(c.Reads.Files, p.Range.Filename)
	}
	for _, setting := range p.BackendConfig {
		if !strings.Contains(setting, "=") {
			c.Reads.Files = append(c.Reads.Files, fsys.Abs(p.Folder, setting))
		}
	}
}
