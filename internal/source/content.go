package source

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/terrace-iac/terrace/internal/fsys"
)

// seal removes git's own files from downloaded content, and each link that leads out of it.
func (d *download) seal(dir string) error {
	links, err := removeGitFiles(dir)
	if err != nil {
		return err
	}
	strays, err := strayLinks(dir, links)
	for _, name := range strays {
		d.report(fmt.Sprintf("Leaving out the link %q, which leads to nothing inside the source", filepath.ToSlash(name)))
		err = errors.Join(err, os.Remove(filepath.Join(dir, name)))
	}
	return err
}

// removeGitFiles returns the links among what is left, named from dir.
func removeGitFiles(dir string) (links []string, err error) {
	err = filepath.WalkDir(dir, func(name string, found fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case strings.EqualFold(found.Name(), ".git"):
			if err := os.RemoveAll(name); err != nil || !found.IsDir() {
				return err
			}
			return fs.SkipDir
		case found.Type()&fs.ModeSymlink != 0:
			links = append(links, name[len(dir)+1:])
		}
		return nil
	})
	return links, err
}

// strayLinks returns the links that leave dir or go round, even if only through another link.
func strayLinks(dir string, links []string) ([]string, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	var strays []string
	for _, name := range links {
		target, err := root.Readlink(name)
		if err != nil {
			return nil, err
		}
		_, err = root.Stat(name)
		// A link may wait for a file that the stack generates. It is safe if its text stays inside
		// and has ".." only in front, where no other link can change what that means.
		waits := errors.Is(err, fs.ErrNotExist) && filepath.Clean(target) == strings.TrimSuffix(strings.TrimPrefix(target, "./"), "/") &&
			filepath.IsLocal(filepath.Join(filepath.Dir(name), target))
		if err != nil && !waits {
			strays = append(strays, name)
		}
	}
	return strays, nil
}

// adoptLinked puts files in the place of the links by which a folder of sealed content shares them
// with the rest, since only that folder is kept.
func adoptLinked(folder string) error {
	links, err := removeGitFiles(folder)
	if err != nil {
		return err
	}
	strays, err := strayLinks(folder, links)
	for _, name := range strays {
		link := filepath.Join(folder, name)
		if info, missing := os.Stat(link); missing == nil && info.Mode().IsRegular() {
			file := fsys.Physical(link)
			err = errors.Join(err, os.Remove(link), os.Link(file, link))
		}
	}
	return err
}

// descend returns the folder of sealed content that a server's //subdir names. That may be a
// pattern, as in //* for an archive with one folder of unknown name.
func (d *download) descend(dir, subdir string) (string, error) {
	matches, err := fs.Glob(os.DirFS(dir), subdir)
	if err != nil {
		return "", fmt.Errorf("//%s: %w", subdir, err)
	}
	var folders []string
	for _, match := range matches {
		folder, err := filepath.EvalSymlinks(filepath.Join(dir, filepath.FromSlash(match)))
		if err == nil && fsys.IsDir(folder) {
			folders = append(folders, folder)
		}
	}
	if len(folders) != 1 {
		return "", fmt.Errorf("//%s must name one folder of the download, and names %d", path.Clean(subdir), len(folders))
	}
	if err := adoptLinked(folders[0]); err != nil {
		return "", err
	}
	return folders[0], d.seal(folders[0])
}

// digestTree names a folder by the paths, kinds and bytes of all that it holds.
func digestTree(dir string) (string, error) {
	sum := sha256.New()
	err := filepath.WalkDir(dir, func(name string, found fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := found.Info()
		if err != nil {
			return err
		}
		var body string
		if info.Mode().IsRegular() {
			body, err = digestFile(name, sha256.New())
		} else if info.Mode()&fs.ModeSymlink != 0 {
			body, err = os.Readlink(name)
		}
		fmt.Fprintf(sum, "%q %v %q\n", name[len(dir):], info.Mode()&(fs.ModeType|0o100), body)
		return err
	})
	return hex.EncodeToString(sum.Sum(nil)[:12]), err
}

func digestFile(name string, sum hash.Hash) (string, error) {
	file, err := os.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	if _, err := io.Copy(sum, file); err != nil {
		return "", err
	}
	return hex.EncodeToString(sum.Sum(nil)), nil
}
