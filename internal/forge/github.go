package forge

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"regexp"

	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/process"
)

type github struct {
	*client
	api, issues, number string
}

// A note is the content of a comment on GitHub or GitLab.
type note struct {
	Body string `json:"body"`
}

var pullRef = regexp.MustCompile(`^refs/pull/(\d+)/`)

func onGitHub(env process.Env) (*PullRequest, error) {
	var event struct {
		Pull struct {
			Number json.Number
			Head   struct {
				SHA  string
				Repo struct {
					Name string `json:"full_name"`
				}
			}
		} `json:"pull_request"`
	}
	data, _ := os.ReadFile(env["GITHUB_EVENT_PATH"])
	_ = json.Unmarshal(data, &event) // the ref names the pull request too
	number := event.Pull.Number.String()
	if found := pullRef.FindStringSubmatch(env["GITHUB_REF"]); found != nil {
		number = found[1]
	}
	if number == "" {
		return nil, ErrNoPullRequest
	}
	c, api, head := newClient("Authorization", "Bearer ", cmp.Or(env["GITHUB_TOKEN"], env["GH_TOKEN"])), env["GITHUB_API_URL"], event.Pull.Head
	return &PullRequest{
		Limit: 65_536, Fork: head.Repo.Name != "" && head.Repo.Name != env["GITHUB_REPOSITORY"], Commit: head.SHA,
		advice: "Give the step GITHUB_TOKEN, and the job the permission pull-requests: write.",
		client: c, host: github{c, api, api + "/repos/" + env["GITHUB_REPOSITORY"] + "/issues", number},
	}, require(env, "GITHUB_API_URL", "GITHUB_REPOSITORY")
}

// self takes a token that is no user's for the job's own: GitHub does not say whose that is.
func (g github) self(ctx context.Context) (string, error) {
	user, _, err := get[struct{ Login string }](ctx, g.client, g.api+"/user")
	if errors.Is(err, ErrDenied) {
		return "github-actions[bot]", nil
	}
	return user.Login, err
}

func (g github) comments(ctx context.Context) ([]comment, error) {
	type listed struct {
		ID   int64
		Body string
		User struct{ Login string }
	}
	all, err := getAll[listed](ctx, g.client, g.issues+"/"+g.number+"/comments?per_page=100")
	return lists.Map(all, func(c listed) comment { return comment{fmt.Sprint(g.issues, "/comments/", c.ID), c.User.Login, c.Body} }), err
}

func (g github) create(ctx context.Context, text string) error {
	return send(ctx, g.client, http.MethodPost, g.issues+"/"+g.number+"/comments", note{text})
}

func (g github) edit(ctx context.Context, c comment, text string) error {
	return send(ctx, g.client, http.MethodPatch, c.url, note{text})
}
