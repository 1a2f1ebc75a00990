package forge

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/terrace-iac/terrace/internal/process"
)

const azureVersion = "?api-version=7.0"

type azure struct {
	*client
	collection, threads string
}

type azureComment struct {
	Content string `json:"content"`
	// Type 1 is text.
	Type int `json:"commentType,omitempty"`
}

func onAzure(env process.Env) (*PullRequest, error) {
	// A pipeline may also build a repository of GitHub's, for which the job has no token.
	if env["SYSTEM_PULLREQUEST_PULLREQUESTID"] == "" || cmp.Or(env["BUILD_REPOSITORY_PROVIDER"], "TfsGit") != "TfsGit" {
		return nil, ErrNoPullRequest
	}
	c := newClient("Authorization", "Bearer ", env["SYSTEM_ACCESSTOKEN"])
	collection := strings.TrimSuffix(cmp.Or(env["SYSTEM_COLLECTIONURI"], env["SYSTEM_TEAMFOUNDATIONCOLLECTIONURI"]), "/")
	threads := fmt.Sprintf("%s/%s/_apis/git/repositories/%s/pullRequests/%s/threads", collection,
		url.PathEscape(cmp.Or(env["SYSTEM_TEAMPROJECTID"], env["SYSTEM_TEAMPROJECT"])), env["BUILD_REPOSITORY_ID"], env["SYSTEM_PULLREQUEST_PULLREQUESTID"])
	return &PullRequest{
		Limit: 150_000, Fork: strings.EqualFold(env["SYSTEM_PULLREQUEST_ISFORK"], "true"), Commit: env["SYSTEM_PULLREQUEST_SOURCECOMMITID"],
		advice: "Give the step SYSTEM_ACCESSTOKEN, and allow the project's build service to contribute to pull requests in this repository.",
		client: c, host: azure{c, collection, threads},
	}, require(env.With(process.Env{"SYSTEM_COLLECTIONURI": collection}), "SYSTEM_COLLECTIONURI", "BUILD_REPOSITORY_ID")
}

func (a azure) self(ctx context.Context) (string, error) {
	connection, _, err := get[struct{ AuthenticatedUser struct{ ID string } }](ctx, a.client, a.collection+"/_apis/connectionData")
	return connection.AuthenticatedUser.ID, err
}

// comments needs one call: the list of threads has no pages.
func (a azure) comments(ctx context.Context) (all []comment, _ error) {
	type thread struct {
		ID        int64
		IsDeleted bool
		Comments  []struct {
			ID        int64
			Content   string
			IsDeleted bool
			Author    struct{ ID string }
		}
	}
	threads, _, err := get[struct{ Value []thread }](ctx, a.client, a.threads+azureVersion)
	for _, t := range threads.Value {
		for _, c := range t.Comments {
			if !t.IsDeleted && !c.IsDeleted {
				all = append(all, comment{fmt.Sprintf("%s/%d/comments/%d%s", a.threads, t.ID, c.ID, azureVersion), c.Author.ID, c.Content})
			}
		}
	}
	return all, err
}

// create gives the thread no status, so that it does not wait to be resolved.
func (a azure) create(ctx context.Context, text string) error {
	return send(ctx, a.client, http.MethodPost, a.threads+azureVersion, map[string][]azureComment{"comments": {{text, 1}}})
}

func (a azure) edit(ctx context.Context, c comment, text string) error {
	return send(ctx, a.client, http.MethodPatch, c.url, azureComment{Content: text})
}
