package providers

import (
	"strings"
	"sync"
)

// resolvedLocks holds what the engine has made of lock files in this run. An init that starts from such
// a result ends with the lock file that it would have written, and needs no download to get there.
type resolvedLocks struct {
	mu    sync.Mutex
	files map[string]lockFile // by job.question
	// blocks holds pins that gained hashes, as one written on another platform does. That does not
	// depend on the configuration, so it serves stacks of any key.
	blocks map[block]string
}

type block struct{ origin, text string }

func (l *resolvedLocks) record(origin, question string, before, after lockFile) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.files == nil {
		l.files, l.blocks = map[string]lockFile{}, map[block]string{}
	}
	dropped := false
	for _, old := range before.pins {
		now, kept := after.pin(old.address)
		dropped = dropped || !kept
		if now.version == old.version && now.constraints == old.constraints && len(now.hashes) > len(old.hashes) {
			l.blocks[block{origin, old.text}] = now.text
		}
	}
	// Another stack's state may still need a provider that this one dropped, at the pinned version.
	if !dropped && after.text != before.text && !l.files[question].exists {
		l.files[question] = after
	}
}

func (l *resolvedLocks) apply(origin, question string, own lockFile) lockFile {
	l.mu.Lock()
	defer l.mu.Unlock()
	if known, ok := l.files[question]; ok {
		return known
	}
	text := own.text
	for _, p := range own.pins {
		if fuller, ok := l.blocks[block{origin, p.text}]; ok {
			text = strings.Replace(text, p.text, fuller, 1)
		}
	}
	if text == own.text {
		return own
	}
	return parseLock(text)
}
