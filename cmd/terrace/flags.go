package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/pflag"

	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/git"
)

// options holds the flags that are no field of the request.
type options struct {
	all, graph, nonInteractive, noAutoApprove bool
	noColor, logDisable, jsonLog, noSummary   bool
	logLevel                                  string
	summaryFiles                              []string
	reportFile, reportFormat                  string

	graphRoot, shard          string
	affected                  bool
	reading, blueprintFilters []string
	roleSeconds               int
}

// envAnnotation names, on a flag, the variables that set it.
const envAnnotation = "terrace_env"

// fromEnv lets variables set the flags that define adds. They are TG_NAME for Terragrunt's flags.
// terrace's own take TERRACE_NAME, since trees use names like TG_ENV for their own ends.
func fromEnv(f *pflag.FlagSet, prefix string, define func(*pflag.FlagSet)) {
	group := pflag.NewFlagSet("", pflag.ContinueOnError)
	group.SortFlags, f.SortFlags = false, false
	define(group)
	group.VisitAll(func(flag *pflag.Flag) {
		flag.Annotations = map[string][]string{envAnnotation: {prefix + variableName(flag.Name)}}
		f.AddFlag(flag)
	})
}

func variableName(flag string) string { return strings.ToUpper(strings.ReplaceAll(flag, "-", "_")) }

func hide(f *pflag.FlagSet) { f.VisitAll(func(flag *pflag.Flag) { flag.Hidden = true }) }

func (a *app) globalFlags(f *pflag.FlagSet) {
	fromEnv(f, "TG_", func(f *pflag.FlagSet) {
		f.StringVar(&a.req.Dir, "working-dir", "", "run in this `folder`")
		f.BoolVar(&a.nonInteractive, "non-interactive", false, "ask nothing: run-all apply and destroy go straight through")
		f.BoolVar(&a.noColor, "no-color", false, "print no colours")
		f.StringVar(&a.logLevel, "log-level", "", "debug, info, warn or error: the least `level` of terrace's own messages to print")
		f.StringVar(&a.screen.LogFormat, "log-format", "", "print them as log lines, in this `format`: bare, json, key-value or pretty")
	})
	fromEnv(f, "TG_", func(f *pflag.FlagSet) {
		f.BoolVar(&a.logDisable, "log-disable", false, "")
		f.BoolVar(&a.jsonLog, "json-log", false, "")
		addIdleFlags(f)
		addRefusedFlags(f)
		hide(f)
	})
}

// loadFlags are those of every command that evaluates stack files.
func (a *app) loadFlags(f *pflag.FlagSet) {
	s := &a.req.Settings
	fromEnv(f, "TG_", func(f *pflag.FlagSet) {
		f.StringVar(&s.Engine, "tf-path", "", "the engine's `program` (default tofu, else terraform)")
		f.StringVar(&s.StackFile, "config", "", "the stack `file` (default terragrunt.hcl)")
		f.Var(pairs{&s.Features}, "feature", "set a feature: `NAME=VALUE`")
		f.StringVar(&s.Source, "source", "", "take modules from this `source` instead")
		f.Var(pairs{&s.SourceMap}, "source-map", "replace the root of sources: `OLD=NEW`")
		f.BoolVar(&s.UpdateSources, "source-update", false, "download remote sources again")
		f.StringVar(&s.DownloadDir, "download-dir", "", "keep working copies in this `folder`")
		f.StringVar(&s.AuthCommand, "auth-provider-cmd", "", "a `command` that prints each stack's credentials")
		f.StringVar(&s.RoleARN, "iam-assume-role", "", "assume this AWS `role`")
		f.IntVar(&a.roleSeconds, "iam-assume-role-duration", 0, "for so many `seconds`")
		f.StringVar(&s.RoleSessionName, "iam-assume-role-session-name", "", "under this session `name`")
		f.StringVar(&s.RoleToken, "iam-assume-role-web-identity-token", "", "with this web identity `token`, or the one in this file")
		f.BoolVar(&a.req.NoGenerate, "no-stack-generate", false, "do not generate from terragrunt.stack.hcl first")
		f.BoolVar(&a.req.NoValidate, "no-stack-validate", false, "generate even from a source that has no stack file")
		f.BoolVar(&s.BootstrapBackend, "backend-bootstrap", false, "create a missing bucket for states, and its lock table")
		f.BoolVar(&s.NoBucketUpdate, "disable-bucket-update", false, "leave the settings of an existing bucket alone")
		f.BoolVar(&s.NoAutoInit, "no-auto-init", false, "never run init unasked")
		f.BoolVar(&s.NoAutoRetry, "no-auto-retry", false, "never run a failed command again")
		f.BoolVar(&s.NoHooks, "no-hooks", false, "run no hook")
		f.BoolVar(&s.NoDependencyOutputs, "no-dependency-outputs", false, "read no dependency's outputs; mocks stand in where they are allowed")
		f.StringVar(&s.ProviderCacheDir, "provider-cache-dir", "", "keep providers in this `folder`")
		f.BoolVar(&s.NoProviderCache, "no-auto-provider-cache-dir", false, "share no providers among stacks")
	})
	fromEnv(f, "TERRACE_", func(f *pflag.FlagSet) {
		f.BoolVar(&s.NoProviderBroker, "no-provider-broker", false, "have the engine start and check every provider itself, which is slower")
	})
}

// selectFlags choose among many stacks.
func (a *app) selectFlags(f *pflag.FlagSet) {
	s := &a.req.Select
	fromEnv(f, "TERRACE_", func(f *pflag.FlagSet) {
		f.StringSliceVar(&s.Environments, "env", nil, "only the stacks of this `environment`, or \"shared\"")
		f.StringVar(&s.Changed, "changed", "", "only the stacks that a change since this git `ref` can reach")
		f.StringVar(&a.shard, "shard", "", "only part `K/N` of the selection")
	})
	fromEnv(f, "TG_", func(f *pflag.FlagSet) {
		f.StringArrayVar(&s.Filters, "filter", nil, "only the stacks that match this `expression`")
		f.BoolVar(&a.affected, "filter-affected", false, "the filter [main...HEAD]")
		f.StringVar(&s.FiltersFile, "filters-file", "", "read filters from this `file` (default .terragrunt-filters)")
		f.BoolVar(&s.NoFiltersFile, "no-filters-file", false, "read no file of filters")
		f.StringArrayVar(&s.IncludeDirs, "queue-include-dir", nil, "only the stacks whose folders match this `pattern`")
		f.StringArrayVar(&s.ExcludeDirs, "queue-exclude-dir", nil, "not the stacks whose folders match this `pattern`")
		f.StringVar(&s.ExcludesFile, "queue-excludes-file", "", "read such patterns from this `file` (default .terragrunt-excludes)")
		f.StringArrayVar(&a.reading, "queue-include-units-reading", nil, "only the stacks that read this `file`")
		f.StringVar(&s.Boundary, "discovery-boundary", "", "let filters follow the graph only within this `folder`")
		f.BoolVar(&s.External, "queue-include-external", false, "also the upstreams outside the working folder")
	})
}

// walkFlags are those of every command that works on many stacks at once.
func (a *app) walkFlags(f *pflag.FlagSet) {
	fromEnv(f, "TG_", func(f *pflag.FlagSet) {
		f.IntVar(&a.req.Parallelism, "parallelism", 0, "run at most `N` engines at once (default: by memory and load)")
	})
	f.StringArrayVar(&a.summaryFiles, "summary-file", nil, "write the result to this `file`: .json, .md or .html")
}

// runFlags are those of the commands that run the engine.
func (a *app) runFlags(f *pflag.FlagSet) {
	fromEnv(f, "TG_", func(f *pflag.FlagSet) { f.BoolVarP(&a.all, "all", "a", false, "run every selected stack, in order") })
	a.selectFlags(f)
	a.walkFlags(f)
	fromEnv(f, "TG_", func(f *pflag.FlagSet) {
		f.StringVar(&a.req.OutDir, "out-dir", "", "the bundle: a `folder` that plan writes and apply applies")
		f.StringVar(&a.req.JSONOutDir, "json-out-dir", "", "write each plan as JSON into this `folder`")
	})
	f.BoolVar(&a.req.Verify, "verify", false, "plan again after the apply, and fail if anything is left to do")
	f.BoolVar(&a.req.Resume, "resume", false, "run only what the last run left unfinished")
	f.BoolVar(&a.req.Allow.Unreviewed, "allow-unreviewed", false, "also apply deferred stacks, whose changes no one has seen")
	f.BoolVar(&a.req.Allow.Destroy, "allow-destroy", false, "delete and replace in protected environments")
	f.BoolVar(&a.req.Allow.Downstream, "allow-downstream", false, "destroy although stacks downstream still have resources")
	f.BoolVar(&a.req.Allow.SharedState, "allow-shared-state", false, "run stacks that resolve to one state")
	f.BoolVar(&a.req.HoldDeletions, "hold-deletions", false, "leave the deletions that other stacks wait for to a later apply")
	f.BoolVar(&a.req.FinishDeletions, "finish-deletions", false, "do only the deletions that the stages of a bundle have held")
	fromEnv(f, "TERRACE_", func(f *pflag.FlagSet) {
		f.BoolVar(&a.req.NoDeletionOrder, "no-deletion-order", false, "let each stack delete at its turn, whoever still uses the object")
		f.BoolVar(&a.req.NoEarlyStart, "no-early-start", false, "make each plan wait for its upstreams' plans")
	})
	fromEnv(f, "TG_", func(f *pflag.FlagSet) {
		f.BoolVar(&a.req.Allow.Removed, "filter-allow-destroy", false, "with --changed or a git filter: also destroy the stacks that the change removes")
		f.BoolVar(&a.req.FailFast, "fail-fast", false, "start nothing new after a failure")
		f.BoolVar(&a.req.KeepGoing, "queue-ignore-errors", false, "run stacks even if an upstream failed")
		f.BoolVar(&a.req.IgnoreOrder, "queue-ignore-dag-order", false, "run all stacks at once; plans keep their order")
		f.BoolVar(&a.graph, "graph", false, "run this stack and all its downstreams")
		f.StringVar(&a.graphRoot, "graph-root", "", "look for them under this `folder` (default: the repository)")
		f.BoolVar(&a.noAutoApprove, "no-auto-approve", false, "ask before run-all apply, even with --non-interactive")
		f.StringVar(&a.reportFile, "report-file", "", "write a report in Terragrunt's format to this `file`")
		f.StringVar(&a.reportFormat, "report-format", "", "its `format`: json or csv (default: by the file's name)")
		f.BoolVar(&a.noSummary, "summary-disable", false, "print no table at the end")
		f.BoolVar(&a.screen.Bare, "tf-forward-stdout", false, "print the engine's lines without the stack's name")
	})
	fromEnv(f, "TERRACE_", func(f *pflag.FlagSet) {
		f.BoolVar(&a.screen.FullDiff, "full-diff", false, "at a terminal, print the engine's whole text of each plan in place of the digest")
	})
	a.loadFlags(f)
}

// readEnvironment sets each flag that is not given from its variable, under the new name or an old one.
func (a *app) readEnvironment(f *pflag.FlagSet) (err error) {
	f.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed || flag.Annotations[envAnnotation] == nil {
			return
		}
		name, text := a.variableFor(flag)
		values := []string{text}
		if flag.Value.Type() == "stringArray" && flag.Name != "filter" {
			values = strings.Split(text, ",")
		}
		for _, v := range values {
			if v == "" {
				continue
			}
			if setErr := flag.Value.Set(v); setErr != nil {
				err = errors.Join(err, fmt.Errorf("%s: %w", name, setErr))
			}
		}
	})
	return err
}

// refuseEmpty keeps a shell variable that is not set from widening a run to all stacks.
func refuseEmpty(f *pflag.FlagSet) error {
	for _, name := range []string{"env", "changed", "shard", "out-dir", "queue-include-dir"} {
		flag := f.Lookup(name)
		if flag == nil || !flag.Changed {
			continue
		}
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		if len(values) == 0 || slices.Contains(values, "") {
			return fmt.Errorf("--%s has an empty value", name)
		}
	}
	return nil
}

// completeSelection turns the flags that stand for others into the request.
func (a *app) completeSelection() error {
	s := &a.req.Select
	a.req.Settings.RoleDuration = time.Duration(a.roleSeconds) * time.Second
	if a.req.Parallelism < 0 {
		return errors.New("--parallelism must be 1 or more")
	}
	for _, file := range a.reading {
		s.Filters = append(s.Filters, "reading="+file)
	}
	if a.affected {
		s.Filters = append(s.Filters, "[main...HEAD]")
	}
	if a.graph {
		top, ok := git.Root(a.req.Dir)
		if s.DownstreamIn, a.all = a.graphRoot, true; a.graphRoot == "" && !ok {
			return errors.New("--graph needs --graph-root outside a git repository")
		} else if a.graphRoot == "" {
			s.DownstreamIn = top
		}
		if boundary := fsys.Abs(a.req.Dir, s.Boundary); s.Boundary != "" && fsys.Inside(fsys.Abs(a.req.Dir, s.DownstreamIn), boundary) {
			s.DownstreamIn = boundary
		}
	}
	if a.shard == "" {
		return nil
	}
	part, parts, _ := strings.Cut(a.shard, "/")
	s.Shard, _ = strconv.Atoi(part)
	s.Shards, _ = strconv.Atoi(parts)
	if s.Shard < 1 || s.Shard > s.Shards {
		return fmt.Errorf("--shard takes K/N with K from 1 to N, like 2/4, not %q", a.shard)
	}
	return nil
}

// pairs is a flag of NAME=VALUE settings, repeated or joined by commas.
type pairs struct{ into *map[string]string }

func (p pairs) Type() string { return "pairs" }

func (p pairs) String() string { return strings.Join(slices.Sorted(maps.Keys(*p.into)), ",") }

func (p pairs) Set(text string) error {
	if *p.into == nil {
		*p.into = map[string]string{}
	}
	last := ""
	for part := range strings.SplitSeq(text, ",") {
		name, v, ok := strings.Cut(part, "=")
		switch {
		case ok && name != "":
			(*p.into)[name], last = v, name
		case last != "": // a comma within a value
			(*p.into)[last] += "," + part
		default:
			return errors.New("it takes NAME=VALUE")
		}
	}
	return nil
}

// flagLines lists flags for the help.
func flagLines(f *pflag.FlagSet) string {
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	f.VisitAll(func(flag *pflag.Flag) {
		if name, usage := describeFlag(flag); !flag.Hidden {
			fmt.Fprintf(table, "  %s\t%s\n", name, usage)
		}
	})
	_ = table.Flush() // into memory
	return out.String()
}

func describeFlag(flag *pflag.Flag) (name, usage string) {
	argument, usage := pflag.UnquoteUsage(flag)
	if name = "--" + flag.Name; flag.Shorthand != "" {
		name += ", -" + flag.Shorthand
	}
	if flag.NoOptDefVal == "" {
		name += " " + strings.ToUpper(strings.Replace(argument, "string", flag.Name, 1))
	}
	if !slices.Contains([]string{"", "false", "0", "[]"}, flag.DefValue) {
		usage += " (default " + flag.DefValue + ")"
	}
	return name, usage
}
