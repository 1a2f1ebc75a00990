package job

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/plan"
	"github.com/terrace-iac/terrace/internal/stack"
	"github.com/terrace-iac/terrace/internal/workdir"
)

// RemovePlanFile removes the file that a plan's -out names. It empties one behind a link.
func RemovePlanFile(s *stack.Located, args engine.Args) error {
	named := s.FullArgs(args).Value("out")
	file := fsys.Abs(s.Spec.Dir(), named)
	if info, err := os.Stat(file); named == "" || err != nil || !info.Mode().IsRegular() {
		return nil //nolint:nilerr // there is none
	}
	if info, err := os.Lstat(file); err == nil && !info.Mode().IsRegular() {
		return os.Truncate(file, 0)
	}
	return fsys.Remove(file)
}

// PinProviders makes the stack use the providers of an earlier plan. A saved plan takes no others,
// and a new checkout may not pin them.
func (j *Job) PinProviders(lockFile []byte) error {
	path := filepath.Join(j.copy.Dir(), workdir.LockFile)
	if old, _ := os.ReadFile(path); len(lockFile) == 0 || bytes.Equal(old, lockFile) {
		return nil
	}
	return os.WriteFile(path, lockFile, 0o644)
}

// ShowSaved runs args, a show, on a saved plan.
func (j *Job) ShowSaved(ctx context.Context, args engine.Args, p *Plan) error {
	return j.withFile(p, func(file string) error {
		_, err := j.Run(ctx, append(slices.Clip(args), file))
		return err
	})
}

// readPlan reads the plan file itself where its format is a known one.
func (j *Job) readPlan(ctx context.Context, p *Plan, file string, wantJSON bool) (err error) {
	if p.Plan, err = plan.ReadFile(file); err != nil {
		j.say(api.Debug, "Reading the plan through the engine: "+err.Error())
	}
	if err != nil || wantJSON {
		if p.JSON, err = j.showPlan(ctx, file); err != nil {
			return err
		}
	}
	if p.Plan == nil {
		if p.Plan, err = plan.FromJSONAndFile(p.JSON, file); err != nil {
			return fmt.Errorf("cannot read the engine's plan: %w", err)
		}
	}
	j.markSecrets(p.Plan)
	return nil
}

func (j *Job) showPlan(ctx context.Context, file string) ([]byte, error) {
	env, err := j.readEnv(ctx, "plan", "show")
	if err != nil {
		return nil, err
	}
	defer j.r.RenewCredentials(j.Dir)
	j.say(api.StackStep, "show")
	return j.Engine.ShowPlan(ctx, j.copy.Dir(), env, file)
}

// readNamed reads the plan file that an apply names. If it cannot, and nothing needs it, the result
// has no Plan: only the engine's apply may be able to read the file.
func (j *Job) readNamed(ctx context.Context, args engine.Args, opts PlanOptions) (*Plan, error) {
	name := j.findFiles(j.FullArgs(args)).PlanFile()
	file := fsys.Abs(j.copy.Dir(), name)
	switch {
	case !fsys.Exists(file):
		return nil, api.Stopf("it has no saved plan %s\nA stack that was previewed or deferred gets none. "+
			"Plan again, or use --out-dir for both plan and apply.", name)
	case madeWithMocks(file):
		return nil, api.Stopf("the plan %s was made with mock_outputs, which are not put into a state\n"+
			"Apply its upstreams first, and plan again.", name)
	}
	p := &Plan{}
	if err := j.readPlan(ctx, p, file, opts.JSON); err != nil && !opts.MayBeUnread {
		return nil, err
	}
	return p, nil
}

// mockNote is the comment of a plan file, a zip archive, that holds mocks which no apply may use.
// The engines and other readers pass over it.
const mockNote = "terrace: made with mock outputs, and not to be applied"

func madeWithMocks(file string) bool {
	archive, err := zip.OpenReader(file)
	if err != nil {
		return false
	}
	defer archive.Close()
	return archive.Comment == mockNote
}

// markMocks keeps the file that a plan's -out names from being applied, if it holds such mocks.
func (j *Job) markMocks(named string) error {
	file := fsys.Abs(j.copy.Dir(), named)
	if info, err := os.Stat(file); named == "" || err != nil || !info.Mode().IsRegular() ||
		!slices.ContainsFunc(j.Mocked, func(m config.Mock) bool { return !m.InApply }) {
		return nil //nolint:nilerr // there is no file to mark
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		j.warnOnce("The plan holds mock outputs and is encrypted, so " + named + " is not kept.")
		return os.Remove(file)
	}
	var marked bytes.Buffer
	writer := zip.NewWriter(&marked)
	for _, member := range archive.File {
		err = errors.Join(err, writer.Copy(member))
	}
	if err = errors.Join(err, writer.SetComment(mockNote), writer.Close()); err != nil {
		return errors.Join(err, os.Remove(file))
	}
	j.warnOnce("The plan holds mock outputs, so " + named + " can be shown and cannot be applied.")
	return os.WriteFile(file, marked.Bytes(), 0o600)
}
