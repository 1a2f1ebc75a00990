package main

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/job"
	"github.com/terrace-iac/terrace/internal/tree"
	"github.com/terrace-iac/terrace/internal/value"
)

type rendering struct {
	format, out string
	json, write bool
}

// oneOrAllFlags are those of a command for the stack in this folder, or with --all for many.
func (a *app) oneOrAllFlags(f *pflag.FlagSet, prefix string) {
	fromEnv(f, prefix, func(f *pflag.FlagSet) { f.BoolVarP(&a.all, "all", "a", false, "for every selected stack") })
	a.selectFlags(f)
	a.loadFlags(f)
}

func (a *app) renderCommand() *cobra.Command {
	var r rendering
	cmd := &cobra.Command{
		Use: "render", GroupID: groupInspect, Short: "Print a stack's settings with includes, functions and outputs resolved", Args: cobra.NoArgs,
		Example: "  terrace render\n  terrace render --json",
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.render(cmd.Context(), r) },
	}
	fromEnv(cmd.Flags(), "TG_RENDER_", func(f *pflag.FlagSet) {
		f.StringVar(&r.format, "format", "hcl", "hcl or json")
		f.BoolVar(&r.json, "json", false, "print JSON")
		f.BoolVarP(&r.write, "write", "w", false, "write a file in the stack's folder instead")
		f.StringVar(&r.out, "out", "", "the `name` of that file (default terragrunt.rendered.hcl or .json)")
	})
	a.oneOrAllFlags(cmd.Flags(), "TG_RENDER_")
	return cmd
}

func (a *app) render(ctx context.Context, r rendering) error {
	if r.json {
		r.format = "json"
	}
	if r.format != "json" && r.format != "hcl" {
		return fmt.Errorf("--format is hcl or json, not %q", r.format)
	}
	t, entries, err := a.stacks(ctx, "render")
	if err != nil {
		return err
	}
	runner := runnerOf(t)
	for _, e := range entries {
		if err := a.renderStack(ctx, runner, e, r); err != nil {
			return err
		}
	}
	return nil
}

func (a *app) renderStack(ctx context.Context, runner *job.Runner, e *tree.Entry, r rendering) error {
	c, err := runner.Loader.Resolve(ctx, e.Header, config.Options{Filler: config.BlankFiller,
		Upstream: func(ctx context.Context, d config.Dependency, _ bool) (config.Outputs, error) {
			return runner.Current(ctx, d, false)
		}})
	if err != nil {
		return err
	}
	for _, warning := range c.Warnings {
		runner.Say(e.Dir, api.Warning, warning)
	}
	for _, d := range c.Missing {
		runner.Say(e.Dir, api.Warning, runner.Name(filepath.Dir(d.File))+" has no outputs yet, so they are shown as unknown.")
	}
	text := c.HCL()
	if r.format == "json" {
		text = append(value.Display(c.Value()), '\n')
	}
	if !r.write {
		if _, err = a.screen.Stdout.Write(text); err != nil || r.out == "" {
			return err
		}
	}
	if r.out == "" {
		r.out = "terragrunt.rendered." + r.format
	}
	return writeOutput(fsys.Abs(e.Dir, r.out), text)
}

func (a *app) infoCommand() *cobra.Command {
	var oldKeys bool
	info := &cobra.Command{
		Use: "print", Short: "Print a stack's folders and engine, as JSON", Args: cobra.NoArgs, Example: "  terrace info print",
		RunE: func(cmd *cobra.Command, _ []string) error {
			t, entries, err := a.stacks(cmd.Context(), "info")
			if err != nil {
				return err
			}
			runner := runnerOf(t)
			for _, e := range entries {
				if err := a.printInfo(cmd.Context(), runner, e, oldKeys); err != nil {
					return err
				}
			}
			return nil
		},
	}
	info.Flags().BoolVar(&oldKeys, "old-keys", false, "")
	hide(info.Flags())
	a.oneOrAllFlags(info.Flags(), "TG_")
	return parentCommand("info", "Tell where a stack runs", groupInspect, info, refusal("strict", "terrace has no strict controls"))
}

func (a *app) printInfo(ctx context.Context, runner *job.Runner, e *tree.Entry, oldKeys bool) error {
	s, err := runner.Ready(ctx, e.Header, config.Options{Args: []string{"version"}})
	if err != nil {
		return err
	}
	info := map[string]string{
		"config_path": e.File, "download_dir": filepath.Dir(s.Spec.Base()), "working_dir": s.Spec.Dir(), "iam_role": s.Role.ARN,
		"terraform_binary": s.Engine.Name(), "terraform_command": "print", "state": s.State.Location.String(),
	}
	if oldKeys {
		for old, key := range oldInfoKeys {
			info[old] = info[key]
		}
	}
	return a.printJSON(info)
}
