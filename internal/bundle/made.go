package bundle

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"io/fs"

	"github.com/terrace-iac/terrace/internal/workdir"
)

// pack returns nil for no files.
func pack(files []workdir.File) ([]byte, error) {
	if len(files) == 0 {
		return nil, nil
	}
	var packed bytes.Buffer
	archive := tar.NewWriter(&packed)
	for _, file := range files {
		header, data := &tar.Header{Name: file.Path, Mode: int64(file.Mode.Perm()), Size: int64(len(file.Data))}, file.Data
		if file.Mode.Type() == fs.ModeSymlink {
			header.Typeflag, header.Linkname, header.Size, data = tar.TypeSymlink, string(file.Data), 0, nil
		}
		if err := archive.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := archive.Write(data); err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return packed.Bytes(), err
}

func (b *Bundle) madeFiles(e *Entry) (files []workdir.File, err error) {
	if _, listed := e.Files[madeFile]; !listed {
		return nil, nil
	}
	data, err := b.verified(e, madeFile)
	if err != nil {
		return nil, err
	}
	for archive := tar.NewReader(bytes.NewReader(data)); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files, nil
		}
		// A path may climb out of the module. Restore keeps it within the working copy.
		if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			return nil, &DamagedError{b.path(e, madeFile), "is damaged: " + err.Error()}
		}
		file := workdir.File{Path: header.Name, Mode: header.FileInfo().Mode(), Data: []byte(header.Linkname)}
		if header.Typeflag != tar.TypeSymlink {
			if file.Data, err = io.ReadAll(archive); err != nil {
				return nil, &DamagedError{b.path(e, madeFile), "is damaged: " + err.Error()}
			}
		}
		files = append(files, file)
	}
}
