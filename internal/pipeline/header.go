package pipeline

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// formatVersion 2 holds deletions. A pipeline with none to hold is still written as version 1.
const formatVersion = 2

func (p *Pipeline) version() int {
	if len(p.holding()) == 0 {
		return 1
	}
	return formatVersion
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
	if version := string(found[1]); version != "1" && version != strconv.Itoa(formatVersion) {
		return 0, fmt.Errorf("%s has format version %s, and this terrace writes version %d. Upgrade terrace", p.file, version, formatVersion)
	}
	if folder, _ := strconv.Unquote(string(found[4])); folder != p.folder || string(found[2]) != p.system.Name {
		return 0, fmt.Errorf("%s is the %s pipeline of the tree in %q. If that tree moved, delete the file. Otherwise name another file in the %s block of terrace.hcl's ci block",
			p.file, found[2], folder, p.system.Name)
	}
	return strconv.Atoi(string(found[3]))
}

// IsEarlierFormat reports whether a file is this pipeline as format version 1 has it, and lacks only
// the holding of deletions. Such a file checks itself in its first job, so it has to pass that check.
func (p *Pipeline) IsEarlierFormat(old []byte) bool {
	earlier := *p
	earlier.neverHolds = true
	text, err := earlier.Text()
	return err == nil && p.version() > 1 && bytes.Equal(old, text)
}
