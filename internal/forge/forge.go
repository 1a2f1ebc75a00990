// Package forge keeps one comment up to date on the pull request that a CI job runs for: on GitHub, GitLab
// or Azure DevOps.
package forge

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/terrace-iac/terrace/internal/process"
)

var (
	// ErrNoPullRequest is Find's answer in a job that has none to comment on.
	ErrNoPullRequest = errors.New("this job is not for a pull request that terrace can comment on")
	// ErrDenied is in the error of a job that lacks a token, or whose token lacks the right.
	ErrDenied = errors.New("this job may not comment")
)

// PullRequest is a pull or merge request.
type PullRequest struct {
	// Limit is the most bytes that a comment may have.
	Limit int
	// Fork is set if it comes from another repository, so that the job has few rights by design.
	Fork bool
	// Commit is the one that the job runs for, or "".
	Commit string

	// advice says how a job gets the right to comment.
	advice string
	client *client
	host   host
}

// A host is one system's API for comments.
type host interface {
	// self returns the id of the token's user, as comments name their authors.
	self(ctx context.Context) (string, error)
	comments(ctx context.Context) ([]comment, error)
	create(ctx context.Context, text string) error
	edit(ctx context.Context, c comment, text string) error
}

type comment struct{ url, author, text string }

// Find returns the pull request that a job's variables name.
func Find(env process.Env) (*PullRequest, error) {
	switch {
	case env["GITHUB_ACTIONS"] == "true":
		return onGitHub(env)
	case env["GITLAB_CI"] == "true":
		return onGitLab(env)
	case strings.EqualFold(env["TF_BUILD"], "true"):
		return onAzure(env)
	}
	return nil, errors.New("this is no job of GitHub Actions, GitLab CI/CD or Azure Pipelines. To write the Markdown to a file, use terrace summary")
}

func require(env process.Env, names ...string) error {
	for _, name := range names {
		if env[name] == "" {
			return fmt.Errorf("the job's variable %s is not set", name)
		}
	}
	return nil
}

// Post writes a comment that starts with mark, over the one with that mark that the same user has written before.
func (p *PullRequest) Post(ctx context.Context, mark, text string) error {
	err := fmt.Errorf("%w: it has no token", ErrDenied)
	// A comment may have been made although the answer was lost, so each attempt looks for it anew.
	for attempt := 1; p.client.token != ""; attempt++ {
		err = p.post(ctx, mark, mark+"\n"+text)
		if !errors.Is(err, errUnavailable) || attempt == attempts || p.client.wait(ctx, time.Duration(attempt)*time.Second) != nil {
			break
		}
	}
	if errors.Is(err, ErrDenied) {
		return fmt.Errorf("%w\n%s", err, p.advice)
	}
	return err
}

func (p *PullRequest) post(ctx context.Context, mark, text string) error {
	self, err := p.host.self(ctx)
	if err != nil {
		return err
	}
	comments, err := p.host.comments(ctx)
	if err != nil {
		return err
	}
	for _, c := range comments {
		if c.author == self && strings.HasPrefix(c.text, mark) {
			return p.host.edit(ctx, c, text)
		}
	}
	return p.host.create(ctx, text)
}
