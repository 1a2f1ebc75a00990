// Package project finds the root of a tree and reads its terrace.hcl: what only terrace knows.
package project

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/gohcl"

	"github.com/terrace-iac/terrace/graph"
	"github.com/terrace-iac/terrace/internal/diag"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/memo"
	"github.com/terrace-iac/terrace/internal/suggest"
)

// File is the name of the optional file at the root.
const File = "terrace.hcl"

// Shared is the name of the stacks that belong to no environment.
const Shared = "shared"

const formatVersion = 1

// Project is a tree's root and settings.
type Project struct {
	Root string
	settings
	// behind holds, for the run, the projects to which links lead, by their roots.
	behind *memo.Map[string, *Project]
	// realPolicies are those of the project behind the link that the run started in, if there is one.
	realPolicies []string
}

type settings struct {
	Version      *int              `hcl:"format_version,optional"`
	Roots        []string          `hcl:"roots,optional"`
	RootSettings []RootSettings    `hcl:"root,block"`
	Environments []Environment     `hcl:"environment,block"`
	Owners       map[string]string `hcl:"owners,optional"`
	Policy       *Policy           `hcl:"policy,block"`
	Cost         *Cost             `hcl:"cost,block"`
	Inventories  []Inventory       `hcl:"inventory,block"`
	CI           *CI               `hcl:"ci,block"`
}

// Environment is a group of stacks that is deployed together.
type Environment struct {
	Name      string    `hcl:"name,label"`
	Paths     []string  `hcl:"paths,optional"`
	After     []string  `hcl:"after,optional"`
	Protected bool      `hcl:"protected,optional"`
	Range     hcl.Range `hcl:",def_range"`
}

// IsShared reports whether e stands for the stacks in no environment.
func (e Environment) IsShared() bool { return e.Name == Shared }

// Policy names the Rego files and folders, from the root.
type Policy struct {
	Paths []string `hcl:"paths"`
}

// Cost names the command that estimates the price of a plan.
type Cost struct {
	Command []string  `hcl:"command"`
	Range   hcl.Range `hcl:",def_range"`
}

// Inventory lists what exists, for drift: by a command, or under the name "aws" by the tagging API.
type Inventory struct {
	Name    string    `hcl:"name,label"`
	Command []string  `hcl:"command,optional"`
	Regions []string  `hcl:"regions,optional"`
	Range   hcl.Range `hcl:",def_range"`
}

// CI is the ci block, which the package that writes pipelines decodes.
type CI struct {
	Body hcl.Body `hcl:",remain"`
}

// Load returns the project that holds dir, an absolute path.
func Load(dir string) (*Project, error) {
	p, err := loadRoot(FindRoot(dir))
	if err != nil || fsys.Physical(dir) == dir {
		return p, err
	}
	actual, err := p.holding(fsys.Physical(dir))
	if err == nil && actual.Root != fsys.Physical(p.Root) {
		p.realPolicies = actual.PolicyPaths()
	}
	return p, err
}

// holding returns the project that holds a path with no link in it.
func (p *Project) holding(dir string) (*Project, error) {
	root := FindRoot(dir)
	return p.behind.Get(root, func() (*Project, error) { return loadRoot(root) })
}

// At returns the project with this root. One whose file is broken has no settings.
func At(root string) *Project {
	if p, err := loadRoot(root); err == nil {
		return p
	}
	return &Project{Root: root, behind: &memo.Map[string, *Project]{}}
}

func loadRoot(root string) (*Project, error) {
	p := &Project{Root: root, behind: &memo.Map[string, *Project]{}}
	name := filepath.Join(p.Root, File)
	if !fsys.Exists(name) {
		return p, nil
	}
	file, err := diag.ParseFile(name)
	if err != nil {
		return nil, err
	}
	diags := gohcl.DecodeBody(file.Body, nil, &p.settings)
	if p.Version != nil && *p.Version != formatVersion {
		return nil, diag.At(hcl.Range{Filename: name}, "Unknown format_version", fmt.Sprintf("This terrace reads version %d. Upgrade it.", formatVersion))
	}
	if diags.HasErrors() {
		return nil, diag.From(diags)
	}
	return p, p.validate(name)
}

func (p *Project) validate(file string) error {
	if p.Cost != nil && (len(p.Cost.Command) == 0 || p.Cost.Command[0] == "") {
		return diag.At(p.Cost.Range, "Cost without a command", `Name a program and its arguments, like ["infracost", "breakdown", "--format=json", "--path"].`)
	}
	for i, inventory := range p.Inventories {
		if slices.ContainsFunc(p.Inventories[:i], func(other Inventory) bool { return other.Name == inventory.Name }) {
			return diag.At(inventory.Range, "Duplicate inventory", fmt.Sprintf("There is already one named %q.", inventory.Name))
		}
		if len(inventory.Command) == 0 && inventory.Name != "aws" {
			return diag.At(inventory.Range, "Inventory without a command", `Only inventory "aws" works without one.`)
		}
		if len(inventory.Command) > 0 && len(inventory.Regions) > 0 {
			return diag.At(inventory.Range, "Inventory with a command and regions", "regions is for the tagging API. Name the regions in the command instead.")
		}
	}
	for pattern := range p.Owners {
		if !isPattern(pattern) {
			return diag.At(hcl.Range{Filename: file}, "Invalid pattern in owners", patternAdvice(pattern))
		}
	}
	names := []string{Shared}
	for _, e := range p.Environments {
		if slices.Contains(names, e.Name) || e.Name == "" {
			return diag.At(e.Range, "Invalid environment name", fmt.Sprintf("%q is empty or taken; %q is the name of the stacks in no environment.", e.Name, Shared))
		}
		names = append(names, e.Name)
	}
	order := graph.New[string]()
	for _, e := range p.Environments {
		if e.Paths == nil && !slices.ContainsFunc(p.RootSettings, func(r RootSettings) bool { return slices.Contains(r.Environments, e.Name) }) {
			return diag.At(e.Range, "Missing required argument", `The argument "paths" is required, unless a root block lists the environment.`)
		}
		for _, pattern := range e.Paths {
			if !isPattern(pattern) {
				return diag.At(e.Range, "Invalid path", patternAdvice(pattern))
			}
		}
		for _, before := range e.After {
			if !slices.Contains(names, before) {
				return diag.At(e.Range, "Unknown environment in after", fmt.Sprintf("There is no environment %q.%s", before, suggest.Hint(before, names)))
			}
			order.Connect(before, e.Name)
		}
	}
	if _, err := order.Layers(); err != nil {
		return diag.At(hcl.Range{Filename: file}, "The environments come after one another", err.Error())
	}
	return p.validateRoots(file, names)
}

// isPattern refuses what would silently match nothing or everything, and so protect the wrong stacks.
func isPattern(pattern string) bool {
	return pattern != "" && doublestar.ValidatePattern(pattern) && !notPattern.MatchString(pattern)
}

// notPattern matches an absolute path, one that leaves the root, a negation, stray space at an end,
// and a backslash that parts folders instead of escaping a bracket.
var notPattern = regexp.MustCompile(`^([/!\s]|[A-Za-z]:/|\.\.(/|$))|\s$|\\[^][{}?,]`)

func patternAdvice(pattern string) string {
	return fmt.Sprintf("%q must be a pattern from the folder of %s, with slashes, like \"envs/dev/**\".", pattern, File)
}

// Path names a folder from the root.
func (p *Project) Path(dir string) string { return fsys.Rel(p.Root, dir) }

// Environment returns the environment of the stack in dir: the first whose paths match it. If none
// are declared, each folder under envs, environments or live is one. A protected stack is so by
// whichever link it is reached.
func (p *Project) Environment(dir string) Environment {
	named, physical := p.environmentByName(dir), fsys.Physical(dir)
	if named.Protected || physical == dir {
		return named
	}
	actual, err := p.holding(physical)
	if err != nil { // its terrace.hcl may well protect it
		named.Protected = true
		return named
	}
	if behind := actual.environmentByName(physical); behind.Protected {
		return behind
	}
	return named
}

func (p *Project) environmentByName(dir string) Environment {
	if folder, name := p.splitRoot(dir); name != "" {
		e := Environment{Name: name}
		if i := slices.IndexFunc(p.Environments, func(e Environment) bool { return e.Name == name }); i >= 0 {
			e = p.Environments[i]
		}
		e.Protected = e.Protected || p.environmentByName(folder).Protected
		return e
	}
	name := p.Path(dir)
	for _, e := range p.Environments {
		if slices.ContainsFunc(e.Paths, func(pattern string) bool { return matches(pattern, name) }) {
			return e
		}
	}
	parts := strings.Split(name, "/")
	for i := 0; len(p.Environments) == 0 && i < len(parts)-1; i++ {
		if isEnvironmentsFolder(parts[i]) && !isEnvironmentsFolder(parts[i+1]) && !strings.HasPrefix(parts[i+1], ".") {
			return Environment{Name: parts[i+1], Paths: []string{path.Join(parts[:i+2]...) + "/**"}}
		}
	}
	return Environment{Name: Shared}
}

func isEnvironmentsFolder(name string) bool {
	return name == "envs" || name == "environments" || name == "live"
}

// Owner returns the owner of the stack in dir, by the longest pattern that matches, or "".
func (p *Project) Owner(dir string) string {
	longestFirst := func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) }
	for _, pattern := range slices.SortedFunc(maps.Keys(p.Owners), longestFirst) {
		if matches(pattern, p.Path(dir)) {
			return p.Owners[pattern]
		}
	}
	return ""
}

// matches is true of what a pattern names and of all below that, so "envs/prod" protects as much
// as "envs/prod/**".
func matches(pattern, name string) bool {
	return doublestar.MatchUnvalidated(path.Join(pattern, "**"), name) || doublestar.MatchUnvalidated(path.Clean(pattern), name)
}

// PolicyPaths returns the absolute paths of the policies.
func (p *Project) PolicyPaths() []string {
	if p.Policy == nil {
		return p.realPolicies
	}
	paths := slices.Clone(p.realPolicies)
	for _, name := range p.Policy.Paths {
		paths = append(paths, fsys.Abs(p.Root, name))
	}
	return paths
}
