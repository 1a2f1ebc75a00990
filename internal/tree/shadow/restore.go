package shadow

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/git"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/project"
	"github.com/terrace-iac/terrace/internal/workdir"
)

// Part narrows a shadow of the past to what its reader can be expected to look at. The zero Part is all.
type Part struct {
	// Paths, if there are any, are the files and folders to look at. Keep, if set, chooses among their files.
	Paths []string
	Keep  func(file string) bool
}

// At returns a repository as it was at a commit, but for its states, which are always today's.
func At(ctx context.Context, repo *git.Repo, commit string, part Part) (*Shadow, error) {
	differences, err := repo.Since(ctx, commit, part.Paths...)
	if err != nil {
		return nil, err
	}
	if part.Keep == nil && part.Paths == nil { // a stack that is not committed yet was not there either
		untracked, err := repo.Untracked(ctx)
		if err != nil {
			return nil, err
		}
		for _, file := range lists.Filter(untracked, isCode) {
			differences = append([]git.Difference{{Name: fsys.Rel(repo.Dir, file), Mode: absent}}, differences...)
		}
	}
	differences = slices.DeleteFunc(differences, func(d git.Difference) bool {
		return slices.ContainsFunc(strings.Split(d.Name, "/"), workdir.IsState) || (part.Keep != nil && !part.Keep(filepath.Join(repo.Dir, d.Name)))
	})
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

func isCode(file string) bool {
	return config.IsPlain(file) || strings.HasPrefix(filepath.Base(file), config.StackFile) || filepath.Base(file) == project.File
}

// The modes that git has for files.
const absent, link, executable = "000000", "120000", "100755"

func (s *Shadow) restore(ctx context.Context, repo *git.Repo, differences []git.Difference) error {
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
		} else if present[i].Mode == executable {
			err = s.Write(file, blobs[i], 0o700)
		} else {
			err = s.Write(file, blobs[i], 0o600)
		}
	}
	return err
}
