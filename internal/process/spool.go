package process

import (
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"time"

	"github.com/terrace-iac/terrace/internal/fsys"
)

const spoolFile = "engine.stdout"

// A spool is a file that the child writes and terrace reads behind it.
type spool struct {
	file   *os.File
	reader io.Reader
	to     io.Writer
	// path is where it must be removed, since it holds output before secrets were masked.
	path string
}

func newSpool(file *os.File, path string, to io.Writer) *spool {
	if to == nil {
		to = io.Discard
	}
	return &spool{file: file, reader: io.NewSectionReader(file, 0, math.MaxInt64), to: to, path: path}
}

// lockedSpool returns a spool in dir. The child inherits its lock, and so holds that for exactly as
// long as it lives.
func lockedSpool(dir string, to io.Writer) (*spool, error) {
	path := filepath.Join(dir, spoolFile)
	if err := fsys.Remove(path); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	if _, err := tryLock(file); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return newSpool(file, path, to), nil
}

func (s *spool) close() {
	if _ = s.file.Close(); s.path != "" {
		_ = os.Remove(s.path)
	}
}

// Lingering reports whether a detached child of an earlier terrace, since killed, is still at work
// in spoolDir.
func Lingering(spoolDir string) (bool, error) {
	file, err := os.Open(filepath.Join(spoolDir, spoolFile))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer file.Close()
	locked, err := tryLock(file)
	return !locked, err
}

// AwaitLingering waits until the child that is at work in spoolDir now has ended, if there is one.
func AwaitLingering(spoolDir string) {
	file, err := os.Open(filepath.Join(spoolDir, spoolFile))
	if err != nil {
		return
	}
	defer file.Close()
	for locked, err := tryLock(file); !locked && err == nil; locked, err = tryLock(file) {
		time.Sleep(followInterval)
	}
}

func follow(done <-chan struct{}, spools ...*spool) {
	buf := make([]byte, 32<<10)
	tick := time.NewTicker(followInterval)
	defer tick.Stop()
	for last := false; !last; {
		select {
		case <-done:
			last = true
		case <-tick.C:
		}
		for _, s := range spools {
			for n, _ := s.reader.Read(buf); n > 0; n, _ = s.reader.Read(buf) {
				_, _ = s.to.Write(buf[:n])
			}
		}
	}
}

// tempSpool returns a spool in the temporary folder, which need not be on the disk that fills up.
func tempSpool(to io.Writer) (*spool, error) {
	file, err := os.CreateTemp("", "terrace-output-")
	if err != nil {
		return nil, err
	}
	if os.Remove(file.Name()) == nil { // where the system allows it, nothing is left after a kill
		return newSpool(file, "", to), nil
	}
	return newSpool(file, file.Name(), to), nil
}
