package job

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/plan"
	"github.com/terrace-iac/terrace/internal/value"
	"github.com/terrace-iac/terrace/internal/workdir"
)

// A plan may write files that its apply reads: archive_file packs its zip while the plan is made. The
// apply of a bundle may run on another machine, so it takes along those in the working copy. One that
// lies elsewhere is not terrace's to write. If that is missing, the stack is planned again.

// clockSlack allows for the coarse times of some file systems.
const clockSlack = 2 * time.Second

// notingMade is called before the hooks on plan. It returns what makes a plan after them, and adds to
// it what has been made. Of the hooks' files, only those are taken that the plan names.
func (j *Job) notingMade(ctx context.Context, args engine.Args, makePlan func() (*Plan, error)) func() (*Plan, error) {
	start, since := j.copy.Snapshot(), time.Now().Add(-clockSlack)
	add := func(p *Plan, before workdir.Snapshot) error {
		env, err := j.commandEnv(ctx, "plan")
		if err != nil {
			return err
		}
		named := j.filesNamedBy(p.Plan)
		if p.Made.Files, err = j.copy.Written(before, named, env); errors.Is(err, workdir.ErrTooMuch) {
			p.Made.Incomplete = true
		} else if err != nil {
			return fmt.Errorf("cannot read the files that the plan made: %w", err)
		}
		out := fsys.Abs(j.copy.Dir(), j.FullArgs(args).Value("out"))
		p.Made.Files = slices.DeleteFunc(p.Made.Files, func(f workdir.File) bool { return fsys.Abs(j.copy.Dir(), f.Path) == out })
		p.Made.Elsewhere = map[string]string{}
		for _, name := range named {
			file := fsys.Physical(fsys.Abs(j.copy.Dir(), name))
			if info, err := os.Stat(file); err == nil && info.ModTime().After(since) && !fsys.Inside(fsys.Physical(j.copy.Base()), file) {
				p.Made.Elsewhere[name] = digestFile(file)
			}
		}
		left, err := j.copy.HooksWrote(start, before, p.Made.Files, env)
		p.Made.Incomplete = p.Made.Incomplete || left
		return err
	}
	return func() (*Plan, error) {
		before := start
		if len(j.Report.Hooks) > 0 {
			before = j.copy.Snapshot()
		}
		p, err := makePlan()
		if err == nil && p.File != nil {
			err = add(p, before)
		}
		return p, err
	}
}

// filesNamedBy returns the planned values that are paths of files.
func (j *Job) filesNamedBy(p *plan.Plan) (names []string) {
	for _, c := range p.Changes {
		if c.After.Type() == cty.NilType {
			continue
		}
		for _, v := range cty.DeepValues(value.Plain(c.After)) {
			if v.IsKnown() && !v.IsNull() && v.Type() == cty.String {
				names = append(names, v.AsString())
			}
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool {
		info, err := os.Stat(fsys.Abs(j.copy.Dir(), name))
		return err != nil || !info.Mode().IsRegular() || info.Size() == 0
	})
}

// Restore gives the working copy what a saved plan made. After an error, the plan must be made again.
func (j *Job) Restore(made workdir.Made) error {
	if made.Incomplete {
		return errors.New("the bundle does not hold all that its plan and its hooks wrote")
	}
	for name, digest := range made.Elsewhere {
		if digestFile(fsys.Abs(j.copy.Dir(), name)) != digest {
			return fmt.Errorf("%s is not as the plan left it", name)
		}
	}
	return j.copy.Restore(made.Files)
}

// digestFile returns "" for a file that cannot be read.
func digestFile(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	sum := sha256.New()
	if _, err := io.Copy(sum, file); err != nil {
		return ""
	}
	return hex.EncodeToString(sum.Sum(nil))
}
