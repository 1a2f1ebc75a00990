package state

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/process"
)

// No command of the engine only holds a lock. But a plan takes it before it asks for a variable that
// nothing sets, and gives it back when its input ends, as it does if terrace is killed.
const (
	lockVariable = "terrace_holds_the_lock"
	// lockPatience is enough for the engine of a killed terrace to let go.
	lockPatience = "-lock-timeout=5s"
)

// Lock holds a state's lock until unlock is called, which may be done more than once. A backend that
// plans on its server is locked only while it is written.
func (s *Detached) Lock(ctx context.Context, workspace string) (unlock func(), err error) {
	if RunsRemotely(s.Type) {
		return func() {}, nil
	}
	if err := s.open(ctx); err != nil {
		return nil, err
	}
	spool := filepath.Join(s.session.dir, "lock")
	code := fmt.Appendf(nil, "variable %q {\n  type = number\n}\n", lockVariable)
	if err := errors.Join(os.MkdirAll(spool, 0o700), os.WriteFile(filepath.Join(s.session.dir, "lock.tf"), code, 0o600)); err != nil {
		return nil, err
	}
	input, end, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	var stderr bytes.Buffer
	asked, ended := &prompt{seen: make(chan struct{})}, make(chan struct{})
	command := process.Command{
		Args: []string{"plan", "-no-color", "-input=true", lockPatience}, Dir: s.session.dir,
		Env: s.envFor(workspace).With(process.Env{"TF_INPUT": "1"}), Stdin: input, Stdout: asked, Stderr: &stderr,
	}
	var failure error
	go func() {
		defer close(ended)
		defer input.Close()
		failure = s.session.engine.Run(context.WithoutCancel(ctx), command, spool)
	}()
	unlock = sync.OnceFunc(func() {
		_ = end.Close()
		<-ended
	})
	select {
	case <-asked.seen:
		return unlock, nil
	case <-ended:
	}
	if unlock(); strings.Contains(stderr.String(), "Error acquiring the state lock") {
		return nil, api.Stopf("%s is locked:\n%s", s.Location(workspace).Shown(), strings.TrimSpace(stderr.String()))
	}
	return nil, &engine.Failure{Command: "plan", Stderr: stderr.String(), Err: cmp.Or(failure, errors.New("it did not wait"))}
}

// prompt watches an engine's output for its question.
type prompt struct {
	text []byte
	seen chan struct{}
}

func (p *prompt) Write(data []byte) (int, error) {
	const question = "Enter a value"
	was := bytes.Contains(p.text, []byte(question))
	if p.text = append(p.text, data...); !was && bytes.Contains(p.text, []byte(question)) {
		close(p.seen)
	}
	return len(data), nil
}

// PushNext writes the next version of a document. The engine refuses it if the state has changed since that was pulled.
func (s *Detached) PushNext(ctx context.Context, workspace string, d *Document) error {
	data := d.Next()
	if data == nil {
		return nil
	}
	return s.run(ctx, workspace, data, "state", "push", lockPatience, "-")
}

// Backup writes a state that was pulled to a new file, encrypted if the state is.
func (s *Detached) Backup(ctx context.Context, pulled *State, file string) error {
	if len(s.Encryption) == 0 && s.Code == nil && s.Env["TF_ENCRYPTION"] == "" {
		return fsys.Replace(file, pulled.data, 0o600)
	}
	local := &Detached{Backend: Backend{Type: "local", Settings: map[string]cty.Value{"path": cty.StringVal(file)}}, Access: s.Access}
	defer local.Close()
	return local.run(ctx, Default, pulled.data, "state", "push", "-")
}
