// Package policy judges plans by Rego policies, following conftest's conventions.
package policy

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/types"

	"github.com/terrace-iac/terrace/internal/diag"
	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/suggest"
)

// Set is a compiled set of policies.
type Set struct {
	compiler *ast.Compiler
	rules    []rule
	data     ast.Object // from the data files
	runtime  *ast.Term  // what opa.runtime() returns
}

// Load compiles the policies in paths: folders, which are searched for .rego files, or files.
// A JSON or YAML file is data, but only if a path names it. It is an error if there is no rule to run.
func Load(ctx context.Context, paths []string) (*Set, error) {
	found, err := read(ctx, paths)
	if err != nil {
		return nil, err
	}
	set := &Set{data: found.data, runtime: runtime()}
	if set.rules, err = findRules(found.modules); err != nil {
		return nil, err
	}
	set.compiler = ast.NewCompiler().WithCapabilities(capabilities()).WithPathConflictsCheck(set.isData)
	if set.compiler.Compile(found.modules); set.compiler.Failed() {
		return nil, explain(set.compiler.Errors)
	}
	if err := checkSubjectNames(set.compiler); err != nil {
		return nil, err
	}
	if len(set.rules) == 0 {
		return nil, noRules(paths, found.modules)
	}
	return set, nil
}

func runtime() *ast.Term {
	env := ast.NewObject()
	for name, text := range process.Environ() {
		env.Insert(ast.StringTerm(name), ast.StringTerm(text))
	}
	return ast.ObjectTerm(ast.Item(ast.StringTerm("env"), ast.NewTerm(env)))
}

// capabilities adds to OPA's functions those with which conftest's unit tests build their input, so
// that such tests compile. To call one while checking a plan is an error.
func capabilities() *ast.Capabilities {
	all := ast.CapabilitiesForThisVersion()
	for name, args := range map[string][]types.Type{
		"parse_config":                {types.S, types.S},
		"parse_config_file":           {types.S},
		"parse_combined_config_files": {types.A},
	} {
		all.Builtins = append(all.Builtins, &ast.Builtin{Name: name, Decl: types.NewFunction(args, types.A)})
	}
	return all
}

// isData reports whether data has a value at path, which would hide a rule there.
func (s *Set) isData(path []string) (bool, error) {
	var value ast.Value = s.dataFor(Subject{})
	for _, name := range path {
		object, ok := value.(ast.Object)
		if !ok {
			return true, nil
		}
		member := object.Get(ast.StringTerm(name))
		if member == nil {
			return false, nil
		}
		value = member.Value
	}
	return true, nil
}

// checkSubjectNames refuses a misspelt member of data.terrace. Rego would take it as undefined,
// and the rule would never fire.
func checkSubjectNames(compiler *ast.Compiler) error {
	root, names := ast.MustParseRef("data.terrace"), []string{"cost", "environment", "owner", "path"}
	var problems ast.Errors
	for _, file := range slices.Sorted(maps.Keys(compiler.Modules)) {
		ast.WalkTerms(compiler.Modules[file], func(term *ast.Term) bool {
			ref, ok := term.Value.(ast.Ref)
			if !ok || len(ref) <= len(root) || !ref.HasPrefix(root) {
				return false
			}
			name, ok := ref[len(root)].Value.(ast.String)
			if ok && !slices.Contains(names, string(name)) && len(compiler.GetRules(ref[:len(root)+1])) == 0 {
				problems = append(problems, ast.NewError(ast.CompileErr, term.Location,
					"data.terrace has no %s, only path, environment and owner.%s", name, suggest.Hint(string(name), names)))
			}
			return false
		})
	}
	return explain(problems)
}

func noRules(paths []string, modules map[string]*ast.Module) error {
	shown := make([]string, len(paths))
	for i, path := range paths {
		shown[i] = diag.Path(path)
	}
	text := fmt.Sprintf("no policy to run in %q: package main needs a rule named deny, violation or warn", shown)
	for _, file := range slices.Sorted(maps.Keys(modules)) {
		if pkg := modules[file].Package; !pkg.Path.Equal(mainPackage) {
			return fmt.Errorf("%s (%s has %s)", text, place(pkg.Location), pkg)
		}
	}
	return errors.New(text)
}

// explain words OPA's errors as lines of "file:line: what".
func explain(problems ast.Errors) error {
	var lines []error
	for _, problem := range problems {
		text := problem.Message
		if problem.Location != nil {
			text = place(problem.Location) + ": " + text
		}
		if problem.Details != nil {
			text += "\n    " + strings.Join(problem.Details.Lines(), "\n    ")
		}
		lines = append(lines, errors.New(text))
	}
	return errors.Join(lines...)
}

func place(at *ast.Location) string {
	return fmt.Sprintf("%s:%d", at.File, at.Row)
}
