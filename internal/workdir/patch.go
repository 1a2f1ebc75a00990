package workdir

import (
	"errors"
	"path"
	"slices"

	"github.com/terrace-iac/terrace/internal/module"
)

// A hook or the engine may change a file that the copy mirrors. That change stays until the file's
// origin changes, or until the hook runs again: a patch that is made twice may fail, or do too much.

// Writer is a set of the kinds of hooks that have changed a file.
type Writer uint8

// The writers.
const (
	// Engine is no hook: nothing but a change of the origin undoes its work.
	Engine Writer = 0
	// SourceHook is one on init-from-module, InitHook one on init, and CommandHook any other.
	SourceHook  Writer = 1
	InitHook    Writer = 2
	CommandHook Writer = 4

	setUpHooks = SourceHook | InitHook
)

// Keep runs do, and has Sync leave alone what that does to the files that the copy mirrors. Only the
// hooks that set the copy up can change its code, or remove a file, for longer than their own run.
func (c *Copy) Keep(by Writer, do func() error) error {
	setsUp := by&setUpHooks != 0
	var intact []string
	for name, was := range c.files {
		base := path.Base(name)
		if base != LockFile && !was.isLink() && (setsUp || !isCode(base)) && was.Copy == c.stamp(name) {
			intact = append(intact, name)
		}
	}
	err, changed := do(), false
	for _, name := range intact {
		was, mirrored := c.files[name]
		if now := c.stamp(name); mirrored && now != was.Copy && (setsUp || now != "") {
			c.files[name], changed = stamps{From: was.From, Copy: now, By: was.By | by}, true
		}
	}
	if !changed {
		return err
	}
	return errors.Join(err, c.saveFiles())
}

// discarded is the stamp of a file that is to be copied again.
const discarded = "discarded"

// Discard has the next Sync undo what some hooks have changed, and reports whether there is any such file.
func (c *Copy) Discard(by Writer) (found bool) {
	for name, was := range c.files {
		if was.By&by != 0 && !c.Lent { // the hook that has lent the copy is still at work
			c.files[name], found = stamps{From: was.From, Copy: discarded, By: was.By}, true
		}
	}
	return found
}

// makeInitDue has the hooks on init run again if an update undoes their work, or brings code that they
// have not seen.
func (c *Copy) makeInitDue(u *Update) error {
	isNewCode := func(name string) bool {
		return module.IsFile(path.Base(name), c.Tofu) && c.files[name].From != u.content[name].origin()
	}
	last := c.RecallInit()
	switch {
	case u.Undoes&InitHook != 0:
		last.Code = ""
	case last.Hooks != "" && slices.ContainsFunc(u.stale, isNewCode):
		last.Hooks = HooksDue
	default:
		return nil
	}
	return c.SaveInit(last)
}
