package bundle

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"

	"github.com/terrace-iac/terrace/internal/review"
)

type storedProgress struct {
	Version int    `json:"format_version"`
	Entry   string `json:"entry"`
	review.Progress
}

// Progress returns how far a stack has been applied.
func (b *Bundle) Progress(e *Entry) (review.Progress, error) {
	data, err := os.ReadFile(b.path(e, progressFile))
	if errors.Is(err, fs.ErrNotExist) {
		return review.Progress{}, nil
	} else if err != nil {
		return review.Progress{}, err
	}
	var p storedProgress
	if json.Unmarshal(data, &p) != nil || p.Version != formatVersion || (p.Phase != review.Started && p.Phase != review.Applied) {
		return review.Progress{}, &DamagedError{b.path(e, progressFile), "is damaged"}
	}
	if p.Entry != e.ID { // it is about an earlier plan
		return review.Progress{}, nil
	}
	return p.Progress, nil
}

// SetProgress records how far a stack has been applied.
func (b *Bundle) SetProgress(e *Entry, p review.Progress) error {
	data, err := json.Marshal(storedProgress{Version: formatVersion, Entry: e.ID, Progress: p})
	if err != nil {
		return err
	}
	return b.write(e, progressFile, data, nil)
}
