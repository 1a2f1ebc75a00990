package main

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/tree"
	"github.com/terrace-iac/terrace/internal/view"
)

// A listing says what find, list and dag graph print.
type listing struct {
	format                                  string
	formats                                 []string
	json, long, tree                        bool
	dag, noHidden, external, why            bool
	dependencies, include, exclude, reading bool
	// layers adds each stack's environment and layer.
	layers bool
	// as is the command whose run the listing mirrors.
	as string
	// edges is less than all for find, whose graph of stack files is Terragrunt's.
	edges tree.Edges
}

func (a *app) listingCommand(cmd *cobra.Command, l *listing, prefix string, more func(*pflag.FlagSet)) *cobra.Command {
	fromEnv(cmd.Flags(), prefix, func(f *pflag.FlagSet) {
		f.StringVar(&l.format, "format", l.formats[0], "one of: "+strings.Join(slices.DeleteFunc(slices.Clone(l.formats), func(name string) bool { return name == "groups" }), ", "))
		more(f)
		f.BoolVar(&l.noHidden, "no-hidden", false, "leave out what lies in hidden folders")
		f.Bool("hidden", false, "")
		f.Lookup("hidden").Hidden = true
	})
	a.selectFlags(cmd.Flags())
	a.loadFlags(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if l.format == "groups" && len(args) > 0 {
			l.as = args[0]
		} else if len(args) > 0 {
			return fmt.Errorf("%s takes no argument: for another folder use --working-dir, and to choose use --filter", cmd.CommandPath())
		}
		return a.list(cmd.Context(), l)
	}
	return cmd
}

func (l *listing) commonFlags(f *pflag.FlagSet) {
	f.BoolVarP(&l.json, "json", "j", false, "print JSON")
	f.BoolVar(&l.dag, "dag", false, "put upstreams first")
	f.BoolVar(&l.dependencies, "dependencies", false, "show each stack's upstreams")
	f.BoolVar(&l.external, "external", false, "add the upstreams outside this folder")
	f.BoolVar(&l.why, "why", false, "with --changed: say why each stack is selected")
	f.StringVar(&l.as, "queue-construct-as", "", "list what a run of this `command` would run, in its order")
	f.StringVar(&l.as, "as", "", "")
	f.Lookup("as").Hidden = true
}

func (a *app) findCommand() *cobra.Command {
	l := &listing{formats: []string{"text", "json"}, edges: tree.PlainEdges}
	return a.listingCommand(&cobra.Command{
		Use: "find", Aliases: []string{"fd"}, GroupID: groupInspect, Short: "Print the paths of stacks, for scripts",
		Example: "  terrace find --json --dependencies\n  terrace find --filter '...vpc'",
	}, l, "TG_", func(f *pflag.FlagSet) {
		l.commonFlags(f)
		f.BoolVar(&l.include, "include", false, "show each stack's includes")
		f.BoolVar(&l.exclude, "exclude", false, "show each stack's exclude block")
		f.BoolVar(&l.reading, "reading", false, "show the files that each stack reads")
	})
}

func (a *app) listCommand() *cobra.Command {
	l := &listing{formats: []string{"text", "long", "tree", "json", "dot", "mermaid", "groups"}, layers: true}
	return a.listingCommand(&cobra.Command{
		Use: "list", Aliases: []string{"ls"}, GroupID: groupInspect, Short: "List stacks, with their environments and layers",
		Long:    "List stacks. In JSON each has a layer: no stack depends on another of its own layer, or of a later one.",
		Example: "  terrace list --long\n  terrace list --changed origin/main --why\n  terrace list --json --env prod",
	}, l, "TG_LIST_", func(f *pflag.FlagSet) {
		l.commonFlags(f)
		f.BoolVarP(&l.long, "long", "l", false, "print a table")
		f.BoolVarP(&l.tree, "tree", "T", false, "print a tree: of folders, or with --dag of dependencies")
	})
}

func (a *app) dagCommand() *cobra.Command {
	l := &listing{formats: []string{"dot", "mermaid", "html"}, dag: true, dependencies: true, external: true}
	return parentCommand("dag", "Draw the graph of stacks", groupInspect, a.listingCommand(&cobra.Command{
		Use: "graph", Short: "Print the graph of stacks", Example: "  terrace dag graph --format mermaid",
	}, l, "TERRACE_DAG_", func(*pflag.FlagSet) {}))
}

// complete works out the format, and what it takes.
func (l *listing) complete() error {
	for format, chosen := range map[string]bool{"json": l.json, "long": l.long, "tree": l.tree} {
		if chosen {
			l.format = format
		}
	}
	if !slices.Contains(l.formats, l.format) {
		return fmt.Errorf("there is no format %q here; see --help", l.format)
	}
	l.layers = l.layers && slices.Contains([]string{"json", "long", "groups"}, l.format)
	l.dag = l.dag || l.as != ""
	if l.format == "tree" && l.dag {
		l.format = "dag-tree"
	}
	l.dependencies = l.dependencies || l.layers || slices.Contains([]string{"dag-tree", "dot", "mermaid"}, l.format)
	return nil
}

func (a *app) list(ctx context.Context, l *listing) error {
	if err := l.complete(); err != nil {
		return err
	}
	args := engine.Args(strings.Fields(l.as))
	a.req.NoGenerate = a.req.NoGenerate || a.req.Select.Changed == "" // a change can reach stacks that a new checkout lacks
	t, err := a.openGenerated(ctx, purpose{args: args, all: true})
	if err != nil {
		return err
	}
	if !a.req.Select.Narrows() { // a selection is that of a run
		t.Edges = l.edges
	}
	if !l.reading && !l.include && !a.req.Select.Narrows() && (l.edges == tree.PlainEdges || !l.dag && !l.dependencies) {
		t.Locator.Loader.HeadersOnly = true
		collectAt(800) // next to nothing is kept
	}
	a.req.Select.External = a.req.Select.External || l.external
	entries, err := t.Select(ctx, a.req.Select)
	if err != nil {
		return err
	}
	switch {
	case l.dag || l.dependencies:
		t.Link(ctx, entries)
	case l.exclude || l.reading:
		t.Load(ctx, entries)
	default:
		t.Parse(entries)
	}
	for _, e := range entries {
		for _, read := range e.Circular {
			t.Locator.Say("", api.Warning, read.String())
		}
	}
	excluded := tree.Excluded(entries, args.Command())
	entries = slices.DeleteFunc(slices.Clone(entries), func(e *tree.Entry) bool { return (l.noHidden && e.Hidden()) || (l.as != "" && excluded[e] != "") })
	var layers map[*tree.Entry]int
	if l.dag || l.layers {
		if layers, err = t.Layers(ctx, entries, args.Destroys()); err != nil {
			return err
		}
	}
	if l.dag {
		slices.SortStableFunc(entries, func(a, b *tree.Entry) int { return layers[a] - layers[b] })
	}
	if err := a.print(l, l.describe(ctx, t, entries, layers)); err != nil {
		return err
	}
	return brokenError(entries)
}

func (a *app) print(l *listing, listed []view.Listed) error {
	if l.format != "groups" {
		return view.Listing(a.screen.Stdout, l.format, listed)
	}
	groups := map[string][]string{}
	for _, e := range listed {
		if name := fmt.Sprintf("Group %d", *e.Layer+1); e.Type == "unit" {
			groups[name] = append(groups[name], fsys.Abs(a.req.Dir, e.Path))
		}
	}
	return a.printJSON(groups)
}

func (a *app) printJSON(v any) error {
	encoder := json.NewEncoder(a.screen.Stdout)
	encoder.SetIndent("", "  ")
	return encoder.Encode(v)
}

func (l *listing) describe(ctx context.Context, t *tree.Tree, entries []*tree.Entry, layers map[*tree.Entry]int) []view.Listed {
	var configs map[*tree.Entry]*config.Config
	if l.reading {
		configs = t.Configs(ctx, entries)
	}
	listed := make([]view.Listed, len(entries))
	for i, e := range entries {
		item := &listed[i]
		if item.Type, item.Path = "unit", e.Name; e.Blueprint {
			item.Type = "stack"
		}
		if l.layers || l.format == "html" {
			item.Environment, item.Layer = t.Project.Environment(e.Dir).Name, new(layers[e])
		}
		if l.why {
			item.Why = e.Why
		}
		if c := configs[e]; c != nil {
			for _, file := range t.Reading(c) {
				item.Reading = append(item.Reading, t.Locator.Name(file))
			}
		}
		if l.include && !e.Blueprint && e.Err == nil {
			item.Include, e.Err = includesOf(ctx, t, e)
		}
		if e.Header != nil {
			l.describeHeader(e, item)
		}
	}
	return listed
}

func (l *listing) describeHeader(e *tree.Entry, item *view.Listed) {
	if l.dependencies {
		for _, upstream := range e.Upstreams() {
			item.Dependencies = append(item.Dependencies, upstream.Name)
		}
	}
	if x := e.Header.Exclude; l.exclude && x != nil {
		item.Exclude = &view.ListedExclude{If: x.If, Actions: x.Actions, NoRun: x.NoRun, Dependencies: x.Dependencies}
	}
}

func includesOf(ctx context.Context, t *tree.Tree, e *tree.Entry) (map[string]string, error) {
	includes, err := t.Locator.Loader.Includes(ctx, e.File)
	paths := map[string]string{}
	for _, include := range includes {
		paths[include.Name] = t.Locator.Name(include.File)
	}
	return paths, err
}
