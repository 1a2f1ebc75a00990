package fsys

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Rewrite gives a user's file new content. It keeps its mode, its owner and the links that lead to
// it, and on a full disk its old content.
func Rewrite(path string, data []byte) error {
	path = Physical(path)
	old, err := os.OpenFile(path, os.O_WRONLY, 0) // a rename alone would pass over a file that is read-only
	if err != nil {
		return err
	}
	info, err := old.Stat()
	if err == nil && hasOtherNames(info) {
		return errors.Join(overwrite(old, info.Size(), data), old.Close())
	}
	if err := errors.Join(err, old.Close()); err != nil {
		return err
	}
	return renameOver(path, info, data)
}

func renameOver(path string, old fs.FileInfo, data []byte) error {
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	keepOwner(file, old)
	_, err = file.Write(data)
	if err = errors.Join(err, file.Chmod(old.Mode()), file.Sync(), file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		_ = os.Remove(file.Name())
	}
	return err
}

// overwrite is for a file with hard links, which a rename would part. It takes the room that the
// file needs before it changes a byte.
func overwrite(file *os.File, size int64, data []byte) error {
	if size < int64(len(data)) {
		_, err := file.WriteAt(data[size:], size)
		if err := errors.Join(err, file.Sync()); err != nil {
			return errors.Join(err, file.Truncate(size))
		}
	}
	if _, err := file.WriteAt(data, 0); err != nil {
		return err
	}
	return file.Truncate(int64(len(data)))
}
