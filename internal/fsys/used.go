package fsys

import (
	"os"
	"time"
)

// MarkUsed notes, as its time of change, that an entry of a cache is in use now. A cache that
// cannot be written is no error.
func MarkUsed(path string) { _ = os.Chtimes(path, time.Time{}, time.Now()) }
