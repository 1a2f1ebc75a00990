package providers

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// clockSlack covers file systems that keep times in whole seconds.
const clockSlack = 2 * time.Second

// installation is one run of init, which hashes each package that it installs. For a large one that takes
// seconds, and need not be done again.
type installation struct {
	began    time.Time
	present  []stored // in the working copy before it
	recorded bool     // it has written those hashes to the lock file
}

// hashOf returns the hash that the engine found for a package, or "" if p does not prove which that was.
func (in installation) hashOf(pkg stored, p pin) string {
	wasThere := slices.ContainsFunc(in.present, func(old stored) bool { return old.name == pkg.name })
	if !in.recorded || wasThere || len(p.hashes) != 1 || pkg.name != p.ownPlatform() {
		return ""
	}
	// A download lies in the working copy, which is locked. Anyone may have written to a mirror meanwhile.
	if isLink(pkg.dir) && !allUntouchedSince(pkg.dir, in.began.Add(-clockSlack)) {
		return ""
	}
	return p.hashes[0]
}

func allUntouchedSince(dir string, t time.Time) bool {
	return fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, err error) error {
		if err == nil && !untouchedSince(filepath.Join(dir, name), t) {
			return fs.ErrInvalid
		}
		return err
	}) == nil
}
