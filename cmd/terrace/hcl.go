package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/rogpeppe/go-internal/diff"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/terrace-iac/terrace/internal/diag"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/tree"
	"github.com/terrace-iac/terrace/orchestrator"
)

type formatting struct {
	check, diff, stdin bool
	file               string
	excluded, filters  []string
}

func (a *app) hclCommand() *cobra.Command {
	var f formatting
	format := &cobra.Command{
		Use: "fmt [PATH...]", Aliases: []string{"format"}, Short: "Format the .hcl files under this folder, or those named", Example: "  terrace hcl fmt --check --diff",
		RunE: func(_ *cobra.Command, paths []string) error { return a.format(f, paths) },
	}
	fromEnv(format.Flags(), "TG_", func(flags *pflag.FlagSet) {
		flags.BoolVar(&f.check, "check", false, "change nothing, and exit with 1 if a file is not formatted")
		flags.BoolVar(&f.diff, "diff", false, "print the differences")
		flags.BoolVar(&f.stdin, "stdin", false, "format standard input to standard output")
		flags.StringVar(&f.file, "file", "", "format only this `file`")
		flags.StringArrayVar(&f.excluded, "exclude-dir", nil, "leave out folders of this `name`")
		flags.StringArrayVar(&f.filters, "filter", nil, "only the files that match this `pattern`: ./PATH or NAME, or with ! all others")
	})
	return parentCommand("hcl", "Format and validate stack files", groupManage, format, a.hclValidateCommand())
}

// filesToFormat returns the files among paths, and those that the folders among them hold.
func (a *app) filesToFormat(f formatting, paths []string) (files []string, err error) {
	if f.file != "" {
		return []string{fsys.Abs(a.req.Dir, f.file)}, nil
	}
	if len(paths) == 0 {
		paths = []string{"."}
	}
	for _, path := range paths {
		found := []string{fsys.Abs(a.req.Dir, path)}
		if fsys.IsDir(found[0]) {
			if found, err = tree.HCLFiles(found[0], f.excluded); err != nil {
				return nil, err
			}
		}
		files = append(files, found...)
	}
	return filterFiles(a.req.Dir, lists.Distinct(files), f.filters)
}

func (a *app) format(f formatting, paths []string) error {
	if f.stdin {
		return a.formatStdin(f)
	}
	files, err := a.filesToFormat(f, paths)
	if err != nil {
		return err
	}
	var errs []error
	untidy := false
	for _, file := range files {
		changed, err := a.formatFile(f, file)
		untidy, errs = untidy || changed, append(errs, err)
	}
	if err := errors.Join(errs...); err != nil || !untidy || !f.check {
		return err
	}
	return exitWith(orchestrator.ExitError)
}

// filterFiles keeps the files that match a plain filter, if there is one, and no negated one.
func filterFiles(dir string, files, filters []string) ([]string, error) {
	var wanted, unwanted []string
	for _, filter := range filters {
		pattern, negated := strings.CutPrefix(strings.TrimSpace(filter), "!")
		pattern = strings.TrimPrefix(pattern, "name=")
		if inner, braced := strings.CutPrefix(pattern, "{"); braced {
			pattern = "./" + strings.TrimSuffix(inner, "}")
		}
		switch {
		case strings.ContainsAny(pattern, "=|") || strings.Contains(pattern, "...") || strings.HasPrefix(pattern, "[") || !doublestar.ValidatePattern(pattern):
			return nil, fmt.Errorf("--filter %q: hcl fmt takes only patterns of paths and names", filter)
		case filepath.IsAbs(pattern):
			pattern = fsys.Rel(dir, pattern)
		case !strings.Contains(pattern, "/"):
			pattern = "**/" + pattern
		}
		if negated {
			unwanted = append(unwanted, path.Clean(pattern))
		} else {
			wanted = append(wanted, path.Clean(pattern))
		}
	}
	return slices.DeleteFunc(files, func(file string) bool {
		matches := func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, fsys.Rel(dir, file)) }
		return (len(wanted) > 0 && !slices.ContainsFunc(wanted, matches)) || slices.ContainsFunc(unwanted, matches)
	}), nil
}

// tidied returns HCL as it is when formatted, with the line ends and the byte order mark that it has.
func tidied(name string, data []byte) ([]byte, error) {
	text, err := diag.Text(name, data)
	if err != nil {
		return nil, err
	}
	parsed, err := diag.Parse(name, text)
	if err != nil {
		return nil, err
	}
	mark, added := data[:len(data)-len(text)], parsed.Bytes[len(text):]
	return slices.Concat(mark, bytes.TrimSuffix(hclwrite.Format(parsed.Bytes), added)), nil
}

func readTidied(name string, from io.Reader) (original, tidy []byte, err error) {
	if original, err = io.ReadAll(io.LimitReader(from, diag.MaxFileSize+1)); err == nil {
		tidy, err = tidied(name, original)
	}
	return original, tidy, err
}

func (a *app) formatFile(f formatting, path string) (changed bool, err error) {
	file, err := os.Open(path)
	if err != nil {
		return false, err
	}
	original, tidy, err := readTidied(path, file)
	if err := errors.Join(err, file.Close()); err != nil || bytes.Equal(tidy, original) {
		return false, err
	}
	name := fsys.Rel(a.req.Dir, path)
	if fmt.Fprintln(a.screen.Stdout, name); f.diff {
		_, _ = a.screen.Stdout.Write(diff.Diff("old/"+name, original, "new/"+name, tidy))
	}
	if f.check {
		return true, nil
	}
	if err := fsys.Rewrite(path, tidy); err != nil {
		return true, fmt.Errorf("cannot format %s: %w", name, err)
	}
	return true, nil
}

func (a *app) formatStdin(f formatting) error {
	original, tidy, err := readTidied("stdin", os.Stdin)
	switch {
	case err == nil && !f.check:
		_, err = a.screen.Stdout.Write(tidy)
	case err == nil && !bytes.Equal(tidy, original):
		err = errors.New("standard input is not formatted")
	}
	return err
}
