package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/terrace-iac/terrace/internal/forge"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/git"
	"github.com/terrace-iac/terrace/internal/project"
	"github.com/terrace-iac/terrace/internal/value"
	"github.com/terrace-iac/terrace/internal/view"
	"github.com/terrace-iac/terrace/orchestrator"
)

type commentOptions struct{ name, missing string }

func (a *app) commentCommand() *cobra.Command {
	var o commentOptions
	cmd := &cobra.Command{
		Use: "comment SUMMARY.json...", Short: "Post summaries on the job's pull request, as one comment that stays up to date",
		Long: "Merge JSON summaries, and post their Markdown on the pull request that this CI job runs for.\n" +
			"The token is GITHUB_TOKEN, GITLAB_TOKEN or SYSTEM_ACCESSTOKEN. Each tree has one comment.",
		Example: "  terrace ci comment dev.json prod.json",
		RunE:    func(cmd *cobra.Command, files []string) error { return a.comment(cmd.Context(), files, o) },
	}
	cmd.Flags().StringVar(&o.name, "name", "", "keep a comment of its own under this `name`")
	cmd.Flags().StringVar(&o.missing, "missing", "", "say that the plan is incomplete, since these `jobs` left no summary")
	return cmd
}

var commitForm = regexp.MustCompile(`^[0-9a-f]{7,64}$`)

func (a *app) comment(ctx context.Context, files []string, o commentOptions) error {
	merged, err := a.mergeForComment(files, strings.TrimSpace(o.missing))
	if err != nil {
		return err
	}
	pull, err := forge.Find(a.env)
	if errors.Is(err, forge.ErrNoPullRequest) {
		a.screen.Notice("No comment is posted: " + err.Error() + ".")
		return nil
	} else if err != nil {
		return err
	}
	root, foot := project.FindRoot(a.req.Dir), ""
	top, _ := git.Root(root)
	mark := fmt.Sprintf("<!-- terrace-comment %.16s -->", value.Digest(fsys.Rel(cmp.Or(top, root), root), o.name))
	if commitForm.MatchString(pull.Commit) {
		foot = fmt.Sprintf("\nFor commit `%.12s`.\n", pull.Commit)
	}
	switch err := pull.Post(ctx, mark, string(view.Markdown(merged, pull.Limit-len(mark)-len(foot)-1))+foot); {
	case errors.Is(err, forge.ErrDenied) && pull.Fork:
		a.screen.Warning("No comment is posted, since the job of a fork may not write one.")
	case err != nil:
		return fmt.Errorf("cannot post the comment: %w", err)
	default:
		a.screen.Notice("The comment is up to date.")
	}
	return nil
}

func (a *app) mergeForComment(files []string, missing string) (*orchestrator.Result, error) {
	if len(files) == 0 && missing == "" {
		return nil, errors.New("which summaries should be posted? For example: terrace ci comment dev.json prod.json")
	}
	results, err := a.readSummaries(files)
	if missing != "" {
		results = append([]*orchestrator.Result{{Command: "plan", ExitCode: orchestrator.ExitError, Error: "This plan is incomplete. No result from: " + missing}}, results...)
	}
	if err != nil {
		return nil, err
	}
	return view.Merge(results), nil
}
