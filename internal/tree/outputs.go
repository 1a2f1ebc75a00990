package tree

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/config"
)

// BlueprintOutputs returns the outputs of the generated stacks, under the names of their blocks and the keys of their instances.
// It leaves out those whose exclude block covers output.
func (t *Tree) BlueprintOutputs(ctx context.Context, filters []string, current config.UpstreamFunc) (cty.Value, error) {
	chosen, err := t.blueprintTest(ctx, filters)
	if err != nil {
		return cty.NilVal, err
	}
	blueprints, err := t.Blueprints()
	if err == nil && len(blueprints) == 0 {
		err = fmt.Errorf("there is no %s in or below this folder", config.BlueprintFile)
	}
	all, seen := map[string]cty.Value{}, map[string]bool{}
	for _, e := range blueprints {
		if err == nil && !seen[e.File] && chosen(e.File) {
			var outputs map[string]cty.Value
			outputs, err = t.outputsOf(ctx, current, e.File, seen)
			for name := range outputs {
				if _, taken := all[name]; taken {
					err = fmt.Errorf("two blueprints here name a %q: ask in the folder of one", name)
				}
			}
			maps.Copy(all, outputs)
		}
	}
	return cty.ObjectVal(all), err
}

func (t *Tree) outputsOf(ctx context.Context, current config.UpstreamFunc, blueprint string, seen map[string]bool) (map[string]cty.Value, error) {
	seen[blueprint] = true
	loader := t.Locator.Loader
	components, err := loader.Blueprint(ctx, blueprint)
	if err != nil {
		return nil, err
	}
	all, instances := map[string]cty.Value{}, map[string]map[string]cty.Value{}
	for _, c := range components {
		var outputs map[string]cty.Value
		switch nested := filepath.Join(c.Dir, config.BlueprintFile); {
		case c.Blueprint && loader.IsFile(nested):
			outputs, err = t.outputsOf(ctx, current, nested, seen)
		case loader.IsFile(loader.FileIn(c.Dir)):
			if h, err := loader.Load(ctx, loader.FileIn(c.Dir)); err == nil && h.Exclude.Covers("output") { // reading reports an error
				continue
			}
			var read config.Outputs
			read, err = current(ctx, config.Dependency{File: loader.FileIn(c.Dir)}, false)
			outputs = read.Values
		default:
			continue
		}
		if err != nil {
			return nil, err
		}
		if !c.Expanded {
			all[c.Name] = cty.ObjectVal(outputs)
			continue
		}
		if instances[c.Name] == nil {
			instances[c.Name] = map[string]cty.Value{}
		}
		instances[c.Name][c.Key] = cty.ObjectVal(outputs)
	}
	for name, byKey := range instances {
		all[name] = cty.ObjectVal(byKey)
	}
	return all, nil
}
