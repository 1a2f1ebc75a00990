package bundle

import (
	"errors"
	"maps"

	"github.com/terrace-iac/terrace/internal/review"
)

// Merge copies all plans of another bundle into b, in place of any that b has for the same stacks.
// The two may be encrypted differently. The plans are kept once Save is called.
func (b *Bundle) Merge(other *Bundle) error {
	for _, e := range other.Entries() {
		if err := b.copyEntry(other, e); err != nil {
			return err
		}
	}
	return nil
}

// copyEntry keeps the entry's id and progress, so that what was applied stays applied.
func (b *Bundle) copyEntry(from *Bundle, e *Entry) error {
	progress, err := from.Progress(e)
	if err != nil {
		return err
	}
	files := map[string][]byte{}
	for _, name := range verifiedFiles {
		if _, listed := e.Files[name]; listed {
			if files[name], err = from.verified(e, name); err != nil {
				return err
			}
		}
	}
	own := *e
	own.Files = maps.Clone(e.Files)
	b.place(&own)
	err = b.removeAll(&own)
	for name, data := range files {
		err = errors.Join(err, b.write(&own, name, data, b.cipher))
	}
	if progress.Phase != review.Pending {
		err = errors.Join(err, b.SetProgress(&own, progress))
	}
	return err
}
