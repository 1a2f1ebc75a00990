package job

import (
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
	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/stack"
	"github.com/terrace-iac/terrace/internal/workdir"
)

// RemovePlanFile removes the file that a plan's -out names. It empties one behind a link.
func RemovePlanFile(s *stack.Located, args engine.Args) error {
	switch named := s.FullArgs(args).Value("out"); {
	case named == "":
		return nil
	case s.Spec.SharesFolder():
		return errors.Join(removeFile(fsys.Abs(s.Spec.Dir(), named)), removeFile(fsys.Abs(s.Folder(), named)))
	default:
		return removeFile(fsys.Abs(s.Spec.Dir(), named))
	}
}

func removeFile(file string) error {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
		return nil //nolint:nilerr // there is none
	}
	if info, err := os.Lstat(file); err == nil && !info.Mode().IsRegular() {
		return os.Truncate(file, 0)
	}
	return fsys.Remove(file)
}

// namedFile returns the file that -out names for the plan of a command, or "". The plan within an
// apply leaves one for the hooks on plan, if those are run around it.
func (j *Job) namedFile(c *call, withPlanHooks bool) string {
	if c.args.Command() != "plan" && withPlanHooks {
		return j.FullArgs(engine.Args{"plan"}).Value("out")
	}
	return c.fullArgs().Value("out")
}

// writeNamed writes the file that -out names.
func (j *Job) writeNamed(named string, data []byte, why seal) error {
	if why != unsealed {
		var err error
		if data, err = sealPlan(data, why); err != nil {
			j.warnOnce("The plan must not be applied, and is encrypted or of an unknown format, so " + named + " is not kept.")
			return removeFile(fsys.Abs(j.copy.Dir(), named))
		}
	}
	if reason := map[seal]string{withMocks: "The plan holds mock outputs", onStandIn: "The stack's first state may not be written"}[why]; reason != "" {
		j.warnOnce(reason + ", so " + named + " can be shown and cannot be applied.")
	}
	return os.WriteFile(fsys.Abs(j.copy.Dir(), named), data, 0o600)
}

// hasMocks reports whether the stack was resolved with mocks that no apply may use.
func (j *Job) hasMocks() bool {
	return slices.ContainsFunc(j.Mocked, func(m config.Mock) bool { return !m.InApply })
}

// sealNamed keeps the file that the engine wrote for -out from being applied, if it holds such mocks, or
// was made on a stand-in.
func (j *Job) sealNamed(named string) error {
	file, why := fsys.Abs(j.copy.Dir(), named), withMocks
	if j.standsIn {
		why = onStandIn
	}
	if info, err := os.Stat(file); named == "" || err != nil || !info.Mode().IsRegular() || (!j.hasMocks() && !j.standsIn) {
		return nil //nolint:nilerr // there is no file to mark
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	return j.writeNamed(named, data, why)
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
func (j *Job) readPlan(ctx context.Context, c *call, p *Plan, file string, wantJSON bool) (err error) {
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
	j.markSecrets(ctx, c, p.Plan)
	return nil
}

func (j *Job) showPlan(ctx context.Context, file string) ([]byte, error) {
	env, err := j.readEnv(ctx, "plan", "show")
	if err != nil {
		return nil, err
	}
	m, err := j.loadModule(env)
	if err != nil {
		return nil, err
	}
	defer j.r.RenewCredentials(j.Dir)
	j.say(api.StackStep, "show")
	return brokering{j, &call{args: engine.Args{"show", "-json", file}, env: env, module: m}}.print(ctx, func(env process.Env) ([]byte, error) {
		return j.Engine.ShowPlan(ctx, j.copy.Dir(), env, file)
	})
}

// readNamed reads the plan file that an apply names. If it cannot, and nothing needs it, the result
// has no Plan: only the engine's apply may be able to read the file.
func (j *Job) readNamed(ctx context.Context, args engine.Args, opts PlanOptions) (*Plan, error) {
	name := j.findFiles(j.FullArgs(args)).PlanFile()
	file := fsys.Abs(j.copy.Dir(), name)
	if !fsys.Exists(file) {
		return nil, api.Stopf("it has no saved plan %s\nA stack that was deferred gets none. "+
			"Plan again, or use --out-dir for both plan and apply.", name)
	}
	if refusal, sealed := refusals[sealOf(file)]; sealed {
		return nil, api.Stopf("the plan %s %s", name, refusal)
	}
	c, err := j.prepare(ctx, args)
	if err != nil {
		return nil, err
	}
	p := &Plan{}
	if err := j.readPlan(ctx, c, p, file, opts.JSON); err != nil && !opts.MayBeUnread {
		return nil, err
	}
	return p, nil
}
