package shadow

import (
	"context"
	"path/filepath"

	"github.com/terrace-iac/terrace/internal/git"
	"github.com/terrace-iac/terrace/internal/lists"
)

// Restored returns a shadow of a repository with the old side of each difference.
func Restored(ctx context.Context, repo *git.Repo, differences []git.Difference) (*Shadow, error) {
	s, err := New(repo.Dir)
	if err != nil {
		return nil, err
	}
	if err := s.restore(ctx, repo, differences); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Shadow) restore(ctx context.Context, repo *git.Repo, differences []git.Difference) error {
	const absent, link = "000000", "120000"
	var present []git.Difference
	for _, d := range differences {
		if d.Mode != absent {
			present = append(present, d)
		} else if err := s.Remove(filepath.Join(repo.Dir, d.Name)); err != nil {
			return err
		}
	}
	blobs, err := repo.Blobs(ctx, lists.Map(present, func(d git.Difference) string { return d.Blob }))
	for i := 0; err == nil && i < len(present); i++ {
		if file := filepath.Join(repo.Dir, present[i].Name); present[i].Mode == link {
			err = s.Link(file, string(blobs[i]))
		} else {
			err = s.Write(file, blobs[i], 0o600)
		}
	}
	return err
}
