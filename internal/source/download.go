package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/terrace-iac/terrace/internal/process"
)

// maxHops bounds a chain of servers that each name another place, and a chain of redirects.
const maxHops = 10

// download is the work of getting one source into a scratch folder.
type download struct {
	*Fetcher
	env     process.Env
	scratch string
	hops    int
	token   bearer // of the registry that named the place, if one did
	// told is what a git remote said its ref is.
	told revision
}

// get returns a sealed folder below scratch with the content at a.
func (d *download) get(ctx context.Context, a address) (dir string, err error) {
	dir = filepath.Join(d.scratch, "content")
	switch {
	case a.kind == kindRegistry:
		return d.fromRegistry(ctx, a)
	case a.kind == kindHTTP && a.format() == "":
		return d.fromPage(ctx, a)
	case a.kind == kindHTTP:
		err = d.fromHTTP(ctx, a, dir)
	case a.kind == kindGit:
		d.told, err = d.fromGit(ctx, a, dir)
	case a.kind == kindS3:
		err = d.fromS3(ctx, a, dir)
	case a.kind == kindGCS:
		err = d.fromGCS(ctx, a, dir)
	case a.kind == kindOCI:
		err = d.fromOCI(ctx, a, dir)
	default:
		err = unpack(ctx, pathOfURL(a.url), a, dir)
	}
	if err != nil {
		return "", err
	}
	return dir, d.seal(dir)
}

// follow gets the source that the server at base named as the module's location.
func (d *download) follow(ctx context.Context, base *url.URL, location string) (string, error) {
	if d.hops++; d.hops > maxHops {
		return "", fmt.Errorf("still no module after following %d locations", maxHops)
	}
	if strings.HasPrefix(location, "/") || strings.HasPrefix(location, "./") || strings.HasPrefix(location, "../") {
		root, subdir := splitSubdir(location)
		resolved, err := base.Parse(root)
		if err != nil {
			return "", fmt.Errorf("%s names the invalid location %q", base.Host, redactText(location))
		}
		location = joinSubdir(resolved.String(), subdir)
	}
	s, err := Parse(location, d.scratch)
	if err != nil {
		return "", fmt.Errorf("%s names the %w", base.Host, err)
	}
	a, err := parseAddress(s.Root)
	if s.Local || err != nil || a.url.Scheme == "file" {
		return "", fmt.Errorf("%s names %q, which is a path on this machine", base.Host, redactText(location))
	}
	dir, err := d.get(ctx, a)
	if err != nil || s.Subdir == "" {
		return dir, err
	}
	return d.descend(dir, s.Subdir)
}

// unpackStream saves an archive, since its checksum comes before any use, and unpacks it into dir.
func (d *download) unpackStream(ctx context.Context, body io.Reader, a address, dir string) error {
	file, err := os.Create(filepath.Join(d.scratch, "archive"))
	if err != nil {
		return err
	}
	_, err = io.Copy(file, &boundedReader{ctx, body, maxBytes})
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return unpack(ctx, file.Name(), a, dir)
}
