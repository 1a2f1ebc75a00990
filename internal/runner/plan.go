package runner

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/module"
	"github.com/terrace-iac/terrace/internal/plan"
	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/workdir"
)

// PlanOptions says what a plan is for.
type PlanOptions struct {
	// JSON asks for the engine's own JSON of the plan, which costs a second call.
	JSON bool
	// Inapplicable says that the plan must leave no file behind, even where -out names one.
	Inapplicable bool
}

// Planned is a stack's plan.
type Planned struct {
	*plan.Plan
	// File is the saved plan. A preview has none.
	File []byte
	// Preview lists the references through which unknown values came in, if any did.
	Preview []config.Use
	// LockFile is the record of the providers with which the plan was made.
	LockFile []byte
	JSON     []byte
	// Text is what the engine printed.
	Text string
}

// Plan plans a plan, an apply or a destroy, between the hooks of plan. With unknown inputs it makes
// a preview, or fails with *Unknown. It returns nil if it failed and that is to be ignored.
func (j *Job) Plan(ctx context.Context, args engine.Args, opts PlanOptions) (p *Planned, err error) {
	err = j.attempt(ctx, args.AsPlan(), func() (err error) {
		p, err = j.makePlan(ctx, args, opts)
		return err
	})
	return p, err
}

func (j *Job) makePlan(ctx context.Context, args engine.Args, opts PlanOptions) (*Planned, error) {
	c, err := j.prepare(ctx, args)
	if err != nil {
		return nil, err
	}
	if len(j.Missing) > 0 && len(c.inputs.Unknown) > 0 {
		return nil, j.r.NotApplied(j.Config)
	}
	p, file := &Planned{}, filepath.Join(j.copy.Base(), "tfplan")
	named := c.args.WithEnvironment(c.env).Value("out")
	if err := j.r.RemovePlanFile(j.Site, args); err != nil {
		return nil, err
	}
	defer os.Remove(file)
	if args.Command() != "plan" { // this plan takes the flags that the environment has for the apply
		own := "TF_CLI_ARGS_" + args.Command()
		c.args = c.args.WithEnvironment(process.Env{own: c.env[own]})
		c.env["TF_CLI_ARGS_plan"] = ""
	}
	c.args = append(c.args.AsPlan().Without("out", "detailed-exitcode"), "-input=false", "-out="+file)
	restore := func() error { return nil }
	if len(c.inputs.Unknown) > 0 {
		p.Preview = j.unknown("", slices.Sorted(maps.Keys(c.inputs.Unknown))...).Uses
		if restore, err = j.swapInPreview(c); err != nil {
			return nil, err
		}
	}
	err = j.invokePlan(ctx, c, p)
	if err == nil {
		err = j.readPlan(ctx, p, file, opts.JSON)
	}
	if err := cmp.Or(restore(), err); err != nil {
		return nil, err
	}
	p.LockFile, _ = os.ReadFile(filepath.Join(j.copy.Dir(), workdir.LockFile))
	if len(c.inputs.Unknown) == 0 && !opts.Inapplicable {
		if p.File, err = os.ReadFile(file); err == nil && named != "" {
			err = os.WriteFile(fsys.Abs(j.copy.Dir(), named), p.File, 0o600)
		}
	}
	return p, err
}

// RemovePlanFile removes the file that a plan's -out names. It empties one behind a link.
func (r *Runner) RemovePlanFile(s *Site, args engine.Args) error {
	named := r.FullArgs(s, args).Value("out")
	file := fsys.Abs(s.Spec.Dir(), named)
	if info, err := os.Stat(file); named == "" || err != nil || !info.Mode().IsRegular() {
		return nil //nolint:nilerr // there is none
	}
	if info, err := os.Lstat(file); err == nil && !info.Mode().IsRegular() {
		return os.Truncate(file, 0)
	}
	return fsys.Remove(file)
}

// swapInPreview rewrites the working copy for the unknown inputs. It is the real plan's folder, so
// every path is the same in both.
func (j *Job) swapInPreview(c *call) (restore func() error, err error) {
	if obstacle := j.r.Modules.Obstacle(c.module, c.inputs.Unknown); obstacle != nil {
		return nil, j.unknown(obstacle.What, obstacle.Variable)
	}
	files, err := c.module.Preview(c.inputs.Unknown)
	if err != nil {
		return nil, err
	}
	return j.copy.Swap(files)
}

// savedNote is the engine's advice on how to apply a file that is terrace's own.
var savedNote = regexp.MustCompile(`(?s)\n(?:\x1b\[\d+m)*(?:─+(?:\x1b\[\d+m)*\s+)?Saved the plan to:.*`)

func (j *Job) invokePlan(ctx context.Context, c *call, p *Planned) error {
	var text bytes.Buffer
	c.hold = &text
	err := j.invoke(ctx, c)
	p.Text = savedNote.ReplaceAllString(text.String(), "")
	if len(c.inputs.Unknown) > 0 {
		p.Text = module.RestoreNames(p.Text)
	}
	if err == nil || errors.Is(err, errChanges) {
		return nil
	}
	j.show(Log, p.Text)
	if failed, ok := errors.AsType[*engine.Failure](err); ok && len(c.inputs.Unknown) > 0 {
		if what, blocked := module.UnknownBlocked(failed.Stderr); blocked {
			return &Unknown{What: what, Uses: p.Preview}
		}
	}
	return err
}

// readPlan reads the plan file itself where its format is a known one.
func (j *Job) readPlan(ctx context.Context, p *Planned, file string, wantJSON bool) (err error) {
	p.Plan, err = plan.ReadFile(file)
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
	j.r.Secrets.Add(cty.ObjectVal(p.Outputs))
	j.r.Secrets.Add(cty.ObjectVal(p.PriorOutputs))
	for _, c := range p.Changes {
		j.r.Secrets.AddFormer(c.Before, c.After)
	}
	j.r.Secrets.AddFormer(cty.ObjectVal(p.PriorOutputs), cty.ObjectVal(p.Outputs))
	return nil
}

func (j *Job) showPlan(ctx context.Context, file string) ([]byte, error) {
	env, err := j.readEnv(ctx, "plan", "show")
	if err != nil {
		return nil, err
	}
	j.say(Step, "show")
	return j.Engine.ShowPlan(ctx, j.copy.Dir(), env, file)
}

// ReadSaved reads the saved plan that an apply names.
func (j *Job) ReadSaved(ctx context.Context, args engine.Args, opts PlanOptions) (*Planned, error) {
	name := j.findFiles(withExtraArgs(j.Site, args)).PlanFile()
	file := fsys.Abs(j.copy.Dir(), name)
	if !fsys.Exists(file) {
		return nil, api.Stopf("it has no saved plan %s\nA stack that was previewed or deferred gets none. Plan again, or use --out-dir for both plan and apply.", name)
	}
	if err := j.ensureInit(ctx, args); err != nil {
		return nil, err
	}
	p := &Planned{}
	return p, j.readPlan(ctx, p, file, opts.JSON)
}

// Show prints a plan's text.
func (j *Job) Show(p *Planned) { j.show(Stdout, strings.TrimLeft(p.Text, "\n")) }
