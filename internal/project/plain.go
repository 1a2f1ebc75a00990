package project

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/gohcl"
	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/diag"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/funcs"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/suggest"
)

// environmentMark starts the last part of the path of a stack that is one of several in its folder, as
// in network/@dev. There need be no such folder.
const environmentMark = "@"

// RootSettings is a root block: settings for the plain roots that a pattern matches.
type RootSettings struct {
	Pattern string `hcl:"pattern,label"`
	// Environments makes a stack of the folder for each.
	Environments  []string       `hcl:"environments,optional"`
	VarFiles      hcl.Expression `hcl:"var_files,optional"`
	BackendConfig hcl.Expression `hcl:"backend_config,optional"`
	Workspace     hcl.Expression `hcl:"workspace,optional"`
	After         hcl.Expression `hcl:"after,optional"`
	Range         hcl.Range      `hcl:",def_range"`
}

var environmentName = regexp.MustCompile(`^[\pL\pN_][\pL\pN_.-]*$`)

// validateRoots is given the names of the environments, Shared first.
func (p *Project) validateRoots(file string, environments []string) error {
	for _, pattern := range p.Roots {
		if !isPattern(pattern) {
			return diag.At(hcl.Range{Filename: file}, "Invalid pattern in roots", patternAdvice(pattern))
		}
	}
	for _, r := range p.RootSettings {
		if !isPattern(r.Pattern) {
			return diag.At(r.Range, "Invalid pattern", patternAdvice(r.Pattern))
		}
		for i, name := range r.Environments {
			switch {
			case !environmentName.MatchString(name) || name == Shared || slices.Contains(r.Environments[:i], name):
				return diag.At(r.Range, "Invalid environment name", fmt.Sprintf("%q is repeated or taken, or has more than letters, digits, dots and dashes.", name))
			case len(p.Environments) > 0 && !slices.Contains(environments, name):
				return diag.At(r.Range, "Unknown environment", fmt.Sprintf("There is no environment block %q.%s", name, suggest.Hint(name, environments)))
			}
		}
		if err := r.addTo(&config.Plain{}, "any", "any"); err != nil {
			return err
		}
	}
	return nil
}

func (p *Project) settingsFor(folder string) []RootSettings {
	return lists.Filter(p.RootSettings, func(r RootSettings) bool { return matches(r.Pattern, p.Path(folder)) })
}

// environmentsOf returns those of the last block that lists any for a folder.
func (p *Project) environmentsOf(folder string) (names []string) {
	for _, r := range p.settingsFor(folder) {
		if r.Environments != nil {
			names = r.Environments
		}
	}
	return names
}

// splitRoot takes a stack's path apart, if it is one environment of a folder.
func (p *Project) splitRoot(dir string) (folder, environment string) {
	name, marked := strings.CutPrefix(filepath.Base(dir), environmentMark)
	if marked && slices.Contains(p.environmentsOf(filepath.Dir(dir)), name) {
		return filepath.Dir(dir), name
	}
	return dir, ""
}

// FolderOf returns the folder that holds the files of the stack with this path.
func (p *Project) FolderOf(dir string) string {
	folder, _ := p.splitRoot(dir)
	return folder
}

// RootDirs returns the paths of the stacks that a plain root in this folder makes.
func (p *Project) RootDirs(folder string) []string {
	names := p.environmentsOf(folder)
	if len(names) == 0 {
		return []string{folder}
	}
	return lists.Map(names, func(name string) string { return filepath.Join(folder, environmentMark+name) })
}

// RootFile is as in config.Roots.
func (p *Project) RootFile(dir string) string {
	folder := p.FolderOf(dir)
	if !slices.Contains(p.RootDirs(folder), dir) || has(folder, config.StackFile) || has(folder, config.StackFile+".json") {
		return ""
	}
	entries, _ := os.ReadDir(folder)
	if i := slices.IndexFunc(entries, func(e os.DirEntry) bool { return !e.IsDir() && config.IsPlain(e.Name()) }); i >= 0 {
		return filepath.Join(dir, entries[i].Name())
	}
	return ""
}

// NamesRoot is as in config.Roots.
func (p *Project) NamesRoot(dir string) bool { return len(p.RootPatterns(dir)) > 0 }

// RootPatterns returns the patterns in roots that match the folder of a stack.
func (p *Project) RootPatterns(dir string) []string {
	if len(p.Roots) == 0 || !fsys.Inside(p.Root, dir) {
		return nil
	}
	name := p.Path(p.FolderOf(dir))
	return lists.Filter(p.Roots, func(pattern string) bool {
		return path.Clean(pattern) == name || doublestar.MatchUnvalidated(path.Clean(pattern), name)
	})
}

// Matches reports whether a pattern of terrace.hcl matches a stack, or a folder above it.
func (p *Project) Matches(pattern, dir string) bool { return matches(pattern, p.Path(dir)) }

// DescribeRoot is as in config.Roots. Where several blocks match, their lists are joined.
func (p *Project) DescribeRoot(dir string) (*config.Plain, error) {
	plain := &config.Plain{Folder: p.FolderOf(dir)}
	for _, r := range p.settingsFor(plain.Folder) {
		if err := r.addTo(plain, p.Environment(dir).Name, p.Path(plain.Folder)); err != nil {
			return nil, err
		}
	}
	return plain, nil
}

func (r RootSettings) addTo(plain *config.Plain, environment, folder string) error {
	ctx := &hcl.EvalContext{
		Variables: map[string]cty.Value{"environment": cty.StringVal(environment), "path": cty.StringVal(folder)}, Functions: funcs.Pure(),
	}
	var (
		varFiles, backendConfig, after []string
		workspace                      *string
	)
	if err := diag.From(slices.Concat(
		gohcl.DecodeExpression(r.VarFiles, ctx, &varFiles), gohcl.DecodeExpression(r.BackendConfig, ctx, &backendConfig),
		gohcl.DecodeExpression(r.After, ctx, &after), gohcl.DecodeExpression(r.Workspace, ctx, &workspace),
	)); err != nil {
		return err
	}
	if i := slices.IndexFunc(after, func(pattern string) bool { return !isPattern(pattern) }); i >= 0 {
		return diag.At(r.After.Range(), "Invalid pattern in after", patternAdvice(after[i]))
	}
	plain.VarFiles, plain.BackendConfig = append(plain.VarFiles, varFiles...), append(plain.BackendConfig, backendConfig...)
	if plain.After, plain.Range = append(plain.After, after...), r.Range; workspace != nil {
		plain.Workspace = *workspace
	}
	return nil
}

// HasRootSettings reports whether a root block names a folder by its very path.
func (p *Project) HasRootSettings(folder string) bool {
	return slices.ContainsFunc(p.RootSettings, func(r RootSettings) bool { return path.Clean(r.Pattern) == p.Path(folder) })
}
