package forge

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"

	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/process"
)

type gitlab struct {
	*client
	api, notes string
}

func onGitLab(env process.Env) (*PullRequest, error) {
	if env["CI_MERGE_REQUEST_IID"] == "" {
		return nil, ErrNoPullRequest
	}
	c, api := newClient("PRIVATE-TOKEN", "", env["GITLAB_TOKEN"]), env["CI_API_V4_URL"]
	project := cmp.Or(env["CI_MERGE_REQUEST_PROJECT_ID"], env["CI_PROJECT_ID"]) // a fork's job runs in the fork
	return &PullRequest{
		Limit: 1_000_000, Fork: cmp.Or(env["CI_MERGE_REQUEST_SOURCE_PROJECT_ID"], project) != project,
		Commit: cmp.Or(env["CI_MERGE_REQUEST_SOURCE_BRANCH_SHA"], env["CI_COMMIT_SHA"]),
		advice: "Set GITLAB_TOKEN to an access token with the scope api and the role Reporter. CI_JOB_TOKEN cannot write comments.",
		client: c, host: gitlab{c, api, fmt.Sprintf("%s/projects/%s/merge_requests/%s/notes", api, url.PathEscape(project), env["CI_MERGE_REQUEST_IID"])},
	}, require(env, "CI_API_V4_URL")
}

func (g gitlab) self(ctx context.Context) (string, error) {
	user, _, err := get[struct{ ID int64 }](ctx, g.client, g.api+"/user")
	return fmt.Sprint(user.ID), err
}

func (g gitlab) comments(ctx context.Context) ([]comment, error) {
	type listed struct {
		ID     int64
		Body   string
		Author struct{ ID int64 }
	}
	all, err := getAll[listed](ctx, g.client, g.notes+"?per_page=100&sort=asc")
	return lists.Map(all, func(n listed) comment {
		return comment{fmt.Sprint(g.notes, "/", n.ID), fmt.Sprint(n.Author.ID), n.Body}
	}), err
}

func (g gitlab) create(ctx context.Context, text string) error {
	return send(ctx, g.client, http.MethodPost, g.notes, note{text})
}

func (g gitlab) edit(ctx context.Context, c comment, text string) error {
	return send(ctx, g.client, http.MethodPut, c.url, note{text})
}
