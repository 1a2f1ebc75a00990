package engine

import (
	"bytes"
	"os"
	"runtime"
)

// Bare reports whether the program is the engine itself, built for this platform, and no wrapper. A
// wrapper may give the engine other variables, credentials or folders than it was given.
func (e *Engine) Bare() bool {
	bare, _ := e.bare.Get(struct{}{}, func() (bool, error) { return builtAs(e.Path, e.mainModule()), nil })
	return bare
}

func (e *Engine) mainModule() string {
	if e.Tofu {
		return "github.com/opentofu/opentofu"
	}
	return "github.com/hashicorp/terraform"
}

// builtAs looks for the record that Go's linker leaves in a program, near its end. debug/buildinfo
// cannot find that once a packager has patched the program, as conda does.
func builtAs(program, module string) bool {
	file, err := os.Open(program)
	if err != nil {
		return false
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return false
	}
	const step, longestRecord = 2 << 20, 256 << 10
	window := make([]byte, step+longestRecord)
	for at := info.Size() / step * step; at >= 0; at -= step {
		size, _ := file.ReadAt(window, at)
		if i := bytes.Index(window[:size], []byte("\nmod\t"+module+"\t")); i >= 0 && i < step {
			record := window[i:min(size, i+longestRecord)]
			return bytes.Contains(record, []byte("\nbuild\tGOARCH="+runtime.GOARCH+"\n")) &&
				bytes.Contains(record, []byte("\nbuild\tGOOS="+runtime.GOOS+"\n"))
		}
	}
	return false
}
