package main

import (
	"context"
	"fmt"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/value"
	"github.com/terrace-iac/terrace/internal/view"
)

func (a *app) stackCommand() *cobra.Command {
	generate := &cobra.Command{
		Use: "generate", Short: "Write the stacks that each terragrunt.stack.hcl describes", Args: cobra.NoArgs, Example: "  terrace stack generate",
		RunE: func(cmd *cobra.Command, _ []string) error {
			t, err := a.openTree(purpose{all: true})
			if err != nil {
				return err
			}
			if blueprints, err := t.Blueprints(); err == nil && len(blueprints) == 0 {
				a.screen.Warning("There is no " + config.BlueprintFile + " in or below this folder.")
			}
			_, err = t.Generate(cmd.Context(), a.generation())
			return err
		},
	}
	clean := &cobra.Command{
		Use: "clean", Short: "Remove the generated stacks, unless a local state would go with them", Args: cobra.NoArgs, Example: "  terrace stack clean",
		RunE: func(*cobra.Command, []string) error {
			t, err := a.openTree(purpose{all: true})
			if err == nil {
				_, err = t.Clean()
			}
			return err
		},
	}
	a.loadFlags(generate.Flags())
	a.addBlueprintFilter(generate.Flags())
	run := a.engineCommand(&cobra.Command{Use: "run COMMAND [ENGINE FLAGS]", Short: "Generate, and then run-all", Example: "  terrace stack run plan"})
	return parentCommand("stack", "Work with terragrunt.stack.hcl files", groupManage, generate, run, a.stackOutputCommand(), clean)
}

func (a *app) stackOutputCommand() *cobra.Command {
	var format string
	var asJSON, raw bool
	cmd := &cobra.Command{
		Use: "output [NAME.OUTPUT]", Short: "Print the outputs of the generated stacks", Args: cobra.MaximumNArgs(1),
		Example: "  terrace stack output --format json\n  terrace stack output vpc.id --format raw",
		RunE: func(cmd *cobra.Command, args []string) error {
			if asJSON {
				format = "json"
			} else if raw {
				format = "raw"
			}
			return a.stackOutput(cmd.Context(), format, args)
		},
	}
	fromEnv(cmd.Flags(), "TG_", func(f *pflag.FlagSet) { f.StringVar(&format, "format", "hcl", "hcl, json or raw") })
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.Flags().BoolVar(&raw, "raw", false, "print one value as it is")
	a.loadFlags(cmd.Flags())
	a.addBlueprintFilter(cmd.Flags())
	return cmd
}

func (a *app) addBlueprintFilter(f *pflag.FlagSet) {
	fromEnv(f, "TG_", func(f *pflag.FlagSet) {
		f.StringArrayVar(&a.blueprintFilters, "filter", nil, "only the blueprints that match this `expression`, if it says type=stack")
	})
}

func (a *app) stackOutput(ctx context.Context, format string, address []string) error {
	t, err := a.openGenerated(ctx, purpose{args: []string{"output"}, all: true})
	if err != nil {
		return err
	}
	all, err := t.BlueprintOutputs(ctx, a.blueprintFilters, runnerOf(t).Current)
	if err != nil {
		return err
	}
	picked := all
	if len(address) > 0 {
		if picked, all, err = pick(all, address[0]); err != nil {
			return err
		}
	}
	switch {
	case format == "json":
		return view.JSONValue(a.screen.Stdout, all)
	case format == "hcl":
		_, err = a.screen.Stdout.Write(config.Attributes(value.Members(all)))
		return err
	case format != "raw":
		return fmt.Errorf("--format is hcl, json or raw, not %q", format)
	}
	return view.RawValue(a.screen.Stdout, picked)
}

// pick returns the value at an address, and that value within the objects that lead to it.
func pick(all cty.Value, address string) (picked, nested cty.Value, err error) {
	steps, diags := hclsyntax.ParseTraversalAbs([]byte(address), "", hcl.InitialPos)
	if !diags.HasErrors() {
		picked, diags = steps.TraverseAbs(&hcl.EvalContext{Variables: value.Members(all)})
	}
	if diags.HasErrors() {
		return picked, nested, fmt.Errorf("there is no output %s: %s", address, diags[0].Detail)
	}
	nested = picked
	for i := len(steps) - 1; i > 0; i-- {
		if step, ok := steps[i].(hcl.TraverseAttr); ok {
			nested = cty.ObjectVal(map[string]cty.Value{step.Name: nested})
		}
	}
	return picked, cty.ObjectVal(map[string]cty.Value{steps.RootName(): nested}), nil
}
