package pipeline

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// The formats after the first.
const (
	// holdingFormat holds deletions. A pipeline with none to hold was still marked as version 1.
	holdingFormat = 2
	// formatVersion also downloads modules for the check, comments, has the history, and keeps what a job leaves.
	formatVersion = 3
)

func (p *Pipeline) isCurrent() bool { return p.format == formatVersion }

func (p *Pipeline) version() int {
	if p.format == holdingFormat && len(p.holding()) == 0 {
		return 1
	}
	return p.format
}

var mark = regexp.MustCompile(`^\x{feff}?# terrace pipeline: format_version=(\d+)(?: system=(\w+) shards=(\d+) tree=(".*"))?`)

func (p *Pipeline) header() string {
	folder := strings.ReplaceAll(strconv.QuoteToASCII(p.folder), "$", `\x24`)
	return fmt.Sprintf("# terrace pipeline: format_version=%d system=%s shards=%d tree=%s\n", p.version(), p.system.Name, p.Shards, folder) +
		fmt.Sprintf("# Do not edit. Change the ci block of terrace.hcl, and run: terrace ci %s --write\n", p.system.Name) +
		fmt.Sprintf("# Order: %s\n\n", p.order())
}

// Replaces returns the number of shards of an earlier file. It fails unless that file is this
// pipeline's own, in a format that this terrace knows.
func (p *Pipeline) Replaces(old []byte) (shards int, err error) {
	found := mark.FindSubmatch(old)
	if found == nil {
		return 0, fmt.Errorf("terrace did not write %s. Move it away, or name another file in the %s block of terrace.hcl's ci block", p.file, p.system.Name)
	}
	if version, _ := strconv.Atoi(string(found[1])); version < 1 || version > formatVersion {
		return 0, fmt.Errorf("%s has format version %s, and this terrace writes version %d. Upgrade terrace", p.file, found[1], formatVersion)
	}
	if folder, _ := strconv.Unquote(string(found[4])); folder != p.folder || string(found[2]) != p.system.Name {
		return 0, fmt.Errorf("%s is the %s pipeline of the tree in %q. If that tree moved, delete the file. Otherwise name another file in the %s block of terrace.hcl's ci block",
			p.file, found[2], folder, p.system.Name)
	}
	return strconv.Atoi(string(found[3]))
}

// IsEarlierFormat reports whether a file is this pipeline as an earlier format has it. Such a file checks
// itself in its first job, so it has to pass that check.
func (p *Pipeline) IsEarlierFormat(old []byte) bool {
	for earlier := *p; earlier.format > 1; {
		earlier.format--
		if text, err := earlier.Text(); err == nil && bytes.Equal(old, text) {
			return true
		}
	}
	return false
}
