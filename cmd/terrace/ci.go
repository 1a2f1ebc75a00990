package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/rogpeppe/go-internal/diff"
	"github.com/spf13/cobra"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/git"
	"github.com/terrace-iac/terrace/internal/pipeline"
	"github.com/terrace-iac/terrace/internal/project"
)

type ciOptions struct {
	write, check bool
	// shards counts only if shardsGiven is set.
	shards      int
	shardsGiven bool
}

func (a *app) ciCommand() *cobra.Command {
	var children []*cobra.Command
	for _, system := range pipeline.Systems() {
		children = append(children, a.pipelineCommand(system))
	}
	return parentCommand("ci", "Write a CI pipeline with one stage per environment", groupManage, append(children, a.commentCommand(), a.mergeCommand(), a.keepCommand(), a.restoreCommand())...)
}

func (a *app) pipelineCommand(system pipeline.System) *cobra.Command {
	var o ciOptions
	cmd := &cobra.Command{
		Use: system.Name, Short: "Print the pipeline for " + system.Title, Args: cobra.NoArgs,
		Long: "Print the whole tree's pipeline for " + system.Title + ".\n\n" +
			system.About + "\nThe ci block of terrace.hcl holds your own steps.",
		Example: fmt.Sprintf("  terrace ci %[1]s --write\n  terrace ci %[1]s --check", system.Name),
		RunE: func(cmd *cobra.Command, _ []string) error {
			o.shardsGiven = cmd.Flags().Changed("shards")
			return a.writePipeline(cmd.Context(), system, o)
		},
	}
	cmd.Flags().BoolVar(&o.write, "write", false, "put it in its place in the repository")
	cmd.Flags().BoolVar(&o.check, "check", false, "fail if the one in the repository is out of date")
	cmd.Flags().IntVar(&o.shards, "shards", 0, "split each plan among `N` machines (default: as in the repository's pipeline, else 1)")
	return cmd
}

func (a *app) writePipeline(ctx context.Context, system pipeline.System, o ciOptions) error {
	if o.write && o.check {
		return errors.New("give either --write or --check, not both")
	}
	unset := &unsetVariables{}
	p, top, err := a.openPipeline(ctx, system, unset)
	// A job with no secrets can still tell that a pipeline is up to date, but not always that it is not.
	inDoubt := unset.String() != "" && (err != nil || p.RestsOnValues)
	unsure := func() error {
		if !o.check {
			return errors.Join(fmt.Errorf("the order of the stacks may depend on environment variables that are not set: %s", unset), err)
		}
		a.screen.Warning(fmt.Sprintf("The pipeline is not checked: the order of the stacks may depend on environment variables that are not set: %s.", unset))
		return nil
	}
	if inDoubt && (err != nil || !o.check) {
		return unsure()
	} else if err != nil {
		return err
	}
	file := filepath.Join(top, p.File())
	old, err := readPipeline(p, file)
	if err != nil && (o.write || o.check) {
		return err
	}
	if o.shardsGiven {
		p.Shards = o.shards
	}
	text, err := p.Text()
	if err != nil {
		return err
	}
	if p.Danger != "" {
		a.screen.Warning(p.Danger)
	}
	switch {
	case !o.check:
		return a.putPipeline(p, file, old, text, o.write)
	case p.IsEarlierFormat(old):
		a.screen.Warning(fmt.Sprintf("%s is in an earlier format, and lacks what this terrace adds to it. Run `terrace ci %s --write`, and commit it.", p.File(), system.Name))
		return nil
	case inDoubt && old != nil && !bytes.Equal(old, text):
		return unsure()
	}
	return a.checkPipeline(system, p.File(), old, text)
}

// putPipeline prints a pipeline, or writes it over old.
func (a *app) putPipeline(p *pipeline.Pipeline, file string, old, text []byte, write bool) (err error) {
	for _, note := range p.Notes {
		a.screen.Warning(note)
	}
	switch {
	case !write:
		_, err = a.screen.Stdout.Write(text)
	case bytes.Equal(old, text):
		a.screen.Notice(p.File() + " is up to date.")
	default:
		if err = fsys.Replace(fsys.Physical(file), text, 0o644); err == nil {
			a.screen.Notice("Wrote " + p.File() + ".")
		}
	}
	return err
}

// openPipeline reads the whole project as a job without credentials would. It also returns the top
// of the repository.
func (a *app) openPipeline(ctx context.Context, system pipeline.System, unset *unsetVariables) (*pipeline.Pipeline, string, error) {
	root, err := project.Load(a.req.Dir)
	if err != nil {
		return nil, "", err
	}
	top, inRepository := git.Root(root.Root)
	if a.req.Dir = root.Root; !inRepository {
		top = root.Root
	}
	// Only blueprints are read with credentials, since their stacks may have to be downloaded.
	if _, err := a.openGenerated(ctx, purpose{args: []string{"plan"}, all: true, unset: unset}); err != nil {
		return nil, "", err
	}
	t, err := a.openTree(purpose{args: []string{"plan"}, all: true, effects: config.NoEffects, unset: unset})
	if err != nil {
		return nil, "", err
	}
	survey, err := pipeline.Survey(ctx, t, top)
	if err != nil {
		return nil, "", err
	}
	p, err := pipeline.New(system, survey)
	if err == nil && inRepository && a.lacksBranch(ctx, top, p.Branch()) {
		p.Notes = append(p.Notes, fmt.Sprintf("The pipeline applies the branch %s, which this repository does not have. To apply another, set branch in the ci block of %s.", p.Branch(), project.File))
	}
	return p, top, err
}

// lacksBranch is true if the repository has branches, and none of that name.
func (a *app) lacksBranch(ctx context.Context, top, name string) bool {
	repo := git.Repo{Dir: top, Env: a.env}
	refs, _ := repo.Output(ctx, "for-each-ref", "--format=%(refname)", "refs/heads", "refs/remotes") // it is only for a hint
	return refs != "" && !strings.Contains(refs, "/"+name+"\n")
}

// readPipeline returns the file that p would replace, or nil, and gives p its number of shards.
func readPipeline(p *pipeline.Pipeline, file string) ([]byte, error) {
	old, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) || (err == nil && len(old) == 0) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	shards, err := p.Replaces(old)
	if err == nil {
		p.Shards = shards
	}
	return bytes.ReplaceAll(old, []byte("\r\n"), []byte("\n")), err
}

func (a *app) checkPipeline(system pipeline.System, name string, old, text []byte) error {
	switch {
	case old == nil:
		return fmt.Errorf("there is no %s. Run `terrace ci %s --write`, and commit it", name, system.Name)
	case bytes.Equal(old, text):
		a.screen.Notice(name + " is up to date.")
		return nil
	}
	_, _ = a.screen.Stdout.Write(diff.Diff(name, old, name+" (as it should be)", text))
	return fmt.Errorf("%s is out of date. Run `terrace ci %s --write`, and commit it", name, system.Name)
}
