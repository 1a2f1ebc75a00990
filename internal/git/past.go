package git

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/process"
)

// Difference is a file in git's raw diff, with its mode and blob on the old side.
type Difference struct{ Name, Mode, Blob string }

// RawDiff asks a diff for the form that ParseRaw reads.
var RawDiff = []string{"--raw", "-z", "--no-renames", "--no-abbrev", "--ignore-submodules"}

// ParseRaw reads a raw diff. The differences are listed under the commit that precedes them, or "".
func ParseRaw(out string) map[string][]Difference {
	found, commit := map[string][]Difference{}, ""
	for fields := strings.Split(out, "\x00"); len(fields) > 1; fields = fields[1:] {
		status := strings.Fields(fields[0])
		if len(status) != 5 {
			commit = strings.TrimSpace(fields[0])
			continue
		}
		if fields = fields[1:]; filepath.IsLocal(fields[0]) {
			found[commit] = append(found[commit], Difference{Name: fields[0], Mode: strings.TrimPrefix(status[0], ":"), Blob: status[2]})
		}
	}
	return found
}

// Feed is Output for a command that reads its stdin.
func (r *Repo) Feed(ctx context.Context, input string, args ...string) ([]byte, error) {
	return process.Output(ctx, process.Command{Path: "git", Args: args, Dir: r.Dir, Env: r.Env, Stdin: strings.NewReader(input)})
}

// Since returns how the work tree differs from a commit, in all files or under some paths.
func (r *Repo) Since(ctx context.Context, commit string, paths ...string) ([]Difference, error) {
	out, err := r.Output(ctx, slices.Concat([]string{"--literal-pathspecs", "diff-index"}, RawDiff, []string{commit, "--"}, paths)...)
	return ParseRaw(out)[""], err
}

// Blobs returns the contents of objects.
func (r *Repo) Blobs(ctx context.Context, ids []string) (blobs [][]byte, err error) {
	if len(ids) == 0 {
		return nil, nil
	}
	batch, err := r.Feed(ctx, strings.Join(ids, "\n")+"\n", "cat-file", "--batch")
	for blobs = make([][]byte, 0, len(ids)); err == nil && len(blobs) < len(ids); {
		var blob []byte
		blob, batch, err = nextBlob(batch)
		blobs = append(blobs, blob)
	}
	return blobs, err
}

// OpenPast is Open for a search of the history. In a partial clone, that must not start downloads.
func OpenPast(dir string, env process.Env) (*Repo, error) {
	return Open(dir, env.With(process.Env{"GIT_NO_LAZY_FETCH": "1", "GIT_TERMINAL_PROMPT": "0"}))
}

// nextBlob splits the output of git cat-file --batch.
func nextBlob(batch []byte) (blob, rest []byte, err error) {
	header, rest, _ := bytes.Cut(batch, []byte("\n"))
	size, err := strconv.Atoi(string(header[bytes.LastIndexByte(header, ' ')+1:]))
	if err != nil || size < 0 || size >= len(rest) {
		return nil, nil, fmt.Errorf("git has no such object: %s", header)
	}
	return rest[:size], rest[size+1:], nil
}

// LastWith returns the last commit since base that has a file which base has. deleted is false if that is HEAD.
func (r *Repo) LastWith(ctx context.Context, base, file string) (commit string, deleted bool) {
	name := fsys.Rel(r.Dir, file)
	has := func(ref string) bool {
		_, err := r.Output(ctx, "cat-file", "-e", ref+":"+name)
		return err == nil
	}
	ref, deleted := "HEAD", !has("HEAD")
	if deleted {
		removal, _ := r.line(ctx, "--literal-pathspecs", "rev-list", "--max-count=1", base+"..HEAD", "--", name)
		if ref = removal + "^"; removal == "" || !has(ref) {
			return base, true
		}
	}
	commit, _ = r.Commit(ctx, ref)
	return cmp.Or(commit, base), deleted
}

// Distance returns how many commits lead to one, that do not lead to another.
func (r *Repo) Distance(ctx context.Context, from, to string) int {
	text, _ := r.line(ctx, "rev-list", "--count", from+".."+to, "--") // both have been resolved
	count, _ := strconv.Atoi(text)
	return count
}
