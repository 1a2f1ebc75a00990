package stack

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kballard/go-shellquote"

	"github.com/terrace-iac/terrace/internal/cloud"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/value"
)

// authAnswer is what the command of --auth-provider-cmd prints.
type authAnswer struct {
	Envs        map[string]string `json:"envs"`
	Credentials *struct {
		ID     string `json:"ACCESS_KEY_ID"`
		Secret string `json:"SECRET_ACCESS_KEY"`
		Token  string `json:"SESSION_TOKEN"`
	} `json:"awsCredentials"`
	Role *struct {
		ARN         string `json:"roleARN"`
		SessionName string `json:"roleSessionName"`
		Seconds     int    `json:"duration"`
		Token       string `json:"webIdentityToken"`
	} `json:"awsRole"`
}

// StackEnv returns the environment of the stack in dir, before its own settings add to it.
func (l *Locator) StackEnv(ctx context.Context, dir string) (process.Env, error) {
	if l.AuthCommand == "" || l.Offline() {
		return l.env, nil
	}
	return l.credentials.Get(dir, func() (process.Env, error) {
		env, err := l.authenticate(ctx, dir)
		if err != nil {
			if ctx.Err() != nil { // only this caller has given up
				l.RenewCredentials(dir)
			}
			return nil, fmt.Errorf("--auth-provider-cmd: %w", err)
		}
		return env, nil
	})
}

// RenewCredentials makes the next use of a stack's environment run --auth-provider-cmd again. Call it
// when a stack's turn begins, and after each process that was started with it.
func (l *Locator) RenewCredentials(dir string) { l.credentials.Forget(dir) }

func (l *Locator) authenticate(ctx context.Context, dir string) (process.Env, error) {
	words, err := shellquote.Split(l.AuthCommand)
	if err != nil || len(words) == 0 {
		return nil, errors.New("it is not a command with balanced quotes")
	}
	if program, err := process.LookPath(words[0], l.Dir, l.env); err == nil {
		words[0] = program
	}
	out, err := process.Output(ctx, process.Command{Path: words[0], Args: words[1:], Dir: NearestFolder(dir), Env: l.env})
	if err != nil {
		return nil, err
	}
	var answer authAnswer
	if json.Unmarshal(out, &answer) != nil { // the decoder's message could quote a secret
		return nil, errors.New(`it must print a JSON object with "envs", "awsCredentials" or "awsRole"`)
	}
	env := l.env.With(answer.Envs)
	if c := answer.Credentials; c != nil {
		l.noteCredentials(dir, c.Secret, c.Token)
		env = env.With(process.Env{"AWS_ACCESS_KEY_ID": c.ID, "AWS_SECRET_ACCESS_KEY": c.Secret, "AWS_SESSION_TOKEN": c.Token, "AWS_SECURITY_TOKEN": c.Token})
	}
	if role := answer.Role; role != nil {
		l.noteCredentials(dir, role.Token)
		return l.AWS.Assume(ctx, env, cloud.Role{ARN: role.ARN, SessionName: role.SessionName, Duration: time.Duration(role.Seconds) * time.Second, WebIdentityToken: role.Token})
	}
	return env, nil
}

func (l *Locator) noteCredentials(dir string, texts ...string) {
	l.Secrets.Add(value.Strings(texts).Mark(value.Sensitive))
	l.Secrets.Give(dir, value.Strings(texts).Mark(value.Sensitive))
}

// CommandEnv returns a stack's environment for engine commands, without its inputs. Later commands win.
func (l *Locator) CommandEnv(ctx context.Context, c *config.Config, commands ...string) (process.Env, error) {
	env, err := l.StackEnv(ctx, c.Dir)
	if err == nil && !l.Offline() {
		env, err = l.AWS.Assume(ctx, env, c.Role)
	}
	if err != nil {
		return nil, err
	}
	return WithExtraEnv(env, c, commands...), nil
}

// WithExtraEnv adds the env_vars of extra_arguments for some commands.
func WithExtraEnv(env process.Env, c *config.Config, commands ...string) process.Env {
	for _, command := range commands {
		for _, x := range c.ExtraArgs {
			if len(x.Env) > 0 && slices.Contains(x.Commands, command) {
				env = env.With(x.Env)
			}
		}
	}
	return env
}
