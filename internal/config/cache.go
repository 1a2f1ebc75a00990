package config

import (
	"bytes"
	"os"

	"github.com/terrace-iac/terrace/internal/diag"
	"github.com/terrace-iac/terrace/internal/funcs"
	"github.com/terrace-iac/terrace/internal/memo"
)

// Cache holds what evaluation has learned of the world: which files there are, what they say, and
// what commands print. It is true until a hook or an apply runs, since those can change anything.
// A stack that comes after one is resolved with a new Cache. The zero value is ready.
type Cache struct {
	files    memo.Map[document, *node]
	kinds    memo.Map[string, pathKind]
	commands memo.Map[string, string]
	shared   memo.Map[sharedKey, *sharedRead]
}

type pathKind int

const (
	absent pathKind = iota
	regular
	folder
	// barred is a path about which the system will not tell.
	barred
)

func (c *Cache) kind(path string) pathKind {
	kind, _ := c.kinds.Get(path, func() (pathKind, error) {
		switch info, err := os.Stat(path); {
		case funcs.IsFault(err):
			return barred, nil
		case err != nil:
			return absent, nil //nolint:nilerr // whoever needs the file reports it
		case info.IsDir():
			return folder, nil
		}
		return regular, nil
	})
	return kind
}

func (c *Cache) isFile(path string) bool { return c.kind(path) == regular }

// parse returns a file as cache has seen it. One whose text is still the same is not parsed again.
func (l *Loader) parse(cache *Cache, path string) (*node, error) {
	return l.parseAs(cache, documentAt(path))
}

func (l *Loader) parseAs(cache *Cache, d document) (*node, error) {
	return cache.files.Get(d, func() (*node, error) {
		if first, ok := l.first.files.Peek(d); ok {
			if text, err := diag.Read(d.path); err == nil && bytes.Equal(text, first.text) {
				return first, nil
			}
		}
		l.parses.Add(1)
		return d.parse()
	})
}
