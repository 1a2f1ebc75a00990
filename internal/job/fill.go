package job

import (
	"context"
	"errors"
	"os"
	"slices"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/value"
	"github.com/terrace-iac/terrace/internal/workdir"
)

// sync brings the working copy up to date, at the start of a job.
func (j *Job) sync(ctx context.Context) error {
	if j.HasHooks(config.ReadConfig) {
		if err := j.runHooks(ctx, j.hooks(config.AfterHook, config.ReadConfig), config.ReadConfig, nil); err != nil {
			return err
		}
	}
	if err := j.fill(ctx); err != nil || !j.HasSetupHooks() {
		return err
	}
	return j.copy.Keep(workdir.InitHook, j.followBackend)
}

// fill mirrors the stack's files, between the hooks on init-from-module if those are due.
func (j *Job) fill(ctx context.Context) error {
	update, err := j.compare()
	if err != nil {
		return err
	}
	hooks := j.hooksDigest(config.InitFromModule)
	if hooks == j.copy.RecallSourceHooks() && (hooks == "" || !update.Sources) {
		return j.copy.Sync(update)
	}
	undone, err := j.fillWithinHooks(ctx)
	if err == nil && undone { // they changed a file, and also what it is made from
		_, err = j.fillWithinHooks(ctx)
	}
	if err != nil {
		return err
	}
	return j.copy.SaveSourceHooks(hooks)
}

// fillWithinHooks reports whether the files that the hooks brought have undone some of their own work.
func (j *Job) fillWithinHooks(ctx context.Context) (undone bool, err error) {
	if err := errors.Join(j.copy.SaveSourceHooks(workdir.HooksDue), os.MkdirAll(j.copy.Dir(), 0o755)); err != nil {
		return false, err
	}
	mirror := func() error {
		update, err := j.compare()
		if err != nil {
			return err
		}
		undone = update.Undoes&workdir.SourceHook != 0
		return j.copy.Sync(update)
	}
	const command = config.InitFromModule
	j.copy.Discard(workdir.SourceHook)
	if err = j.runHooks(ctx, j.hooks(config.BeforeHook, command), command, nil); err == nil {
		err = mirror()
	}
	if err := j.copy.Keep(workdir.SourceHook, func() error {
		return j.endHooks(ctx, j.hooks(config.AfterHook, command), j.hooks(config.ErrorHook, command), command, err)
	}); err != nil {
		return false, err
	}
	err = mirror() // these hooks run in the stack's folder, and may have written there
	return undone, err
}

func (j *Job) compare() (*workdir.Update, error) {
	if err := j.settle(); err != nil {
		return nil, err
	}
	return j.copy.Compare(j.r.Modules, j.addsBackend)
}

// hooksDigest stands for the hooks around a command. It is "" if there are none.
func (j *Job) hooksDigest(command string) string {
	var texts []string
	for _, h := range slices.Concat(j.hooks(config.BeforeHook, command), j.hooks(config.AfterHook, command)) {
		texts = append(texts, value.Digest(h.Execute...), h.Dir)
	}
	if len(texts) == 0 {
		return ""
	}
	return value.Digest(texts...)
}

// undo takes back what some hooks have done to the mirrored files.
func (j *Job) undo(ctx context.Context, by workdir.Writer) error {
	if !j.copy.Discard(by) {
		return nil
	}
	return j.fill(ctx)
}

// startsAfresh reports whether a command must find the files as no earlier command's hook has left
// them. A saved plan must find them as it left them, unless hooks are about to change them again.
func (j *Job) startsAfresh(args engine.Args, saved bool) bool {
	return j.HasBeforeHooks(args.Command()) || (args.NeedsInputs() && !saved)
}

// keepingHooks runs do, which is a command with its hooks.
func (j *Job) keepingHooks(do func() error) error {
	if len(j.Hooks) == 0 {
		return do()
	}
	return j.settled(func() error { return j.copy.Keep(workdir.CommandHook, do) })
}

// keepingEngine runs do, which starts the engine.
func (j *Job) keepingEngine(do func() error) error {
	return j.settled(func() error { return j.copy.Keep(workdir.Engine, do) })
}

// settled runs do, with the checkout and the working copy in agreement before and after it.
func (j *Job) settled(do func() error) error {
	if err := j.settle(); err != nil {
		return err
	}
	err := do()
	if settleErr := j.settle(); settleErr != nil {
		return errors.Join(err, settleErr)
	}
	return err
}

// settle takes to the checkout what a stack with no source has written outside its folder.
func (j *Job) settle() error {
	if j.r.copies == SecondCopies {
		return nil
	}
	return j.copy.Settle()
}

// followBackend takes up a backend block that a hook has brought or changed.
func (j *Job) followBackend() error {
	if j.standsIn {
		return nil
	}
	m, err := j.copy.YieldBackend(j.r.Modules)
	if err != nil || m == nil {
		return err
	}
	s, err := j.r.WithBackendOf(j.usual, m)
	if err != nil || s == j.usual {
		return err
	}
	j.locate(s)
	return nil
}
