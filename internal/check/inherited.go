package check

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/suggest"
	"github.com/terrace-iac/terrace/internal/tree"
)

// unusedInherited finds the inputs of included files that no including stack declares. The stacks outside
// the selection count too.
func unusedInherited(ctx context.Context, t *tree.Tree, stacks []*tree.Entry) (findings []Finding) {
	type input struct {
		name  string
		place hcl.Range
	}
	spare := map[input][]string{}
	for _, e := range lists.Filter(stacks, func(e *tree.Entry) bool { return e.Header != nil && len(e.Header.Includes) > 0 }) {
		s, err := t.Locator.LocateEarly(ctx, e.Header)
		if err != nil {
			continue
		}
		for name, given := range s.Inputs {
			if given.Literal && s.Module.Variables[name] == nil && includes(e, given.Range.Filename) {
				spare[input{name, given.Range}] = append(spare[input{name, given.Range}], e.Name)
			}
		}
	}
	declared := map[string]map[string]bool{}
	for in, names := range spare {
		file := in.place.Filename
		if _, met := declared[file]; !met {
			declared[file] = declaredBelow(ctx, t, file)
		}
		if variables := declared[file]; variables != nil && !variables[in.name] {
			findings = append(findings, Finding{Rule: UndeclaredInput, Severity: Warning, Place: in.place, Stacks: names,
				Message:    fmt.Sprintf("No stack that includes this file has a variable %q, so the engine ignores this input.", in.name),
				Suggestion: strings.TrimSpace(suggest.Hint(in.name, slices.Collect(maps.Keys(variables))) + " Remove it, or declare the variable.")})
		}
	}
	return findings
}

func includes(e *tree.Entry, file string) bool {
	return slices.ContainsFunc(e.Header.Includes, func(i config.Include) bool { return i.File == file })
}

// declaredBelow returns the variables of all the stacks that include a file. It is nil if one of them
// cannot be read, or may use the inputs in another way.
func declaredBelow(ctx context.Context, t *tree.Tree, file string) map[string]bool {
	found, err := t.FindUnder(t.Project.Root)
	if err != nil {
		return nil
	}
	declared := map[string]bool{}
	for _, e := range runnable(ctx, t, found) {
		if e.Header == nil {
			return nil
		}
		if !includes(e, file) {
			continue
		}
		s, err := t.Locator.LocateEarly(ctx, e.Header)
		text, _ := os.ReadFile(e.File) // it has been loaded
		if err != nil || generatedCodeDoubt(nil, s) != "" || writingHook(s.Config) != "" || bytes.Contains(text, []byte(".inputs")) {
			return nil
		}
		for name := range s.Module.Variables {
			declared[name] = true
		}
	}
	return declared
}
