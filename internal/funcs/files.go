package funcs

import (
	"bytes"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"unicode/utf8"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
)

// Files makes the functions that look at the file system. Its callbacks run on the goroutine that
// calls a function, before the file system is asked, and may hear of one path many times.
type Files struct {
	// Dir is the base of relative paths, also of those inside templates. As in Terragrunt, abspath
	// alone counts from the working folder of the process.
	Dir string
	// Read, unless nil, is told the absolute path of every file that is read or tested for.
	Read func(path string)
	// Glob, unless nil, is told the absolute doublestar pattern of each fileset, with forward
	// slashes, and with the folder part escaped.
	Glob func(pattern string)
}

var fileDigests = map[string]digest{
	"filebase64sha256": {sha256.New, base64.StdEncoding.EncodeToString},
	"filebase64sha512": {sha512.New, base64.StdEncoding.EncodeToString},
	"filemd5":          {md5.New, hex.EncodeToString},
	"filesha1":         {sha1.New, hex.EncodeToString},
	"filesha256":       {sha256.New, hex.EncodeToString},
	"filesha512":       {sha512.New, hex.EncodeToString},
}

// FileNames returns the names of the functions that Files makes, sorted. None of them is in Pure.
func FileNames() []string {
	names := []string{"abspath", "file", "filebase64", "fileexists", "fileset", "templatefile"}
	names = slices.AppendSeq(names, maps.Keys(fileDigests))
	slices.Sort(names)
	return names
}

// Function makes the function of that name, at the cost of a few small allocations.
// The second result is false if name is not one of FileNames.
func (f Files) Function(name string) (function.Function, bool) {
	return f.function(name, nil)
}

// function is Function for a call inside a chain of templates, or outside if that is nil.
func (f Files) function(name string, chain *templateChain) (function.Function, bool) {
	var made function.Function
	switch name {
	case "abspath":
		made = mapText("path", absolute)
	case "file":
		made = mapText("path", f.text)
	case "filebase64":
		made = mapText("path", f.base64)
	case "fileexists":
		made = define(cty.Bool, f.exists, param("path", cty.String))
	case "fileset":
		made = define(cty.Set(cty.String), f.set, textParams("path", "pattern")...)
	case "templatefile":
		made = f.templateFile(chain)
	default:
		d, ok := fileDigests[name]
		if !ok {
			return function.Function{}, false
		}
		made = mapText("path", func(path string) (string, error) { return f.digest(path, d) })
	}
	return guard(made), true
}

func (f Files) text(path string) (string, error) {
	var data bytes.Buffer
	if err := f.copy(&data, path); err != nil {
		return "", err
	}
	if !utf8.Valid(data.Bytes()) {
		return "", fmt.Errorf("%s is not UTF-8 text; save it as that, or read it with filebase64", path)
	}
	return data.String(), nil
}

func (f Files) base64(path string) (string, error) {
	var data bytes.Buffer
	if err := f.copy(&data, path); err != nil {
		return "", err
	}
	return base64.StdEncoding.EncodeToString(data.Bytes()), nil
}

func (f Files) digest(path string, d digest) (string, error) {
	sum := d.start()
	if err := f.copy(sum, path); err != nil {
		return "", err
	}
	return d.encode(sum.Sum(nil)), nil
}

func (f Files) exists(args []cty.Value) (cty.Value, error) {
	path, err := f.locate(args[0].AsString())
	if err != nil {
		return cty.NilVal, blame(err)
	}
	_, err = statFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return cty.NilVal, blame(fmt.Errorf("cannot test for %s: %w", path, withoutPath(err)))
	}
	return cty.BoolVal(err == nil), nil
}

func (f Files) copy(to io.Writer, path string) error {
	path, err := f.locate(path)
	if err != nil || path == os.DevNull {
		return err
	}
	switch err := copyFile(to, path); {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("there is no file %s", path)
	case err != nil:
		return fmt.Errorf("cannot read %s: %w", path, withoutPath(err))
	}
	return nil
}

// locate makes a file's path absolute, and reports it.
func (f Files) locate(path string) (string, error) {
	path, err := expandHome(path)
	if err != nil {
		return "", err
	}
	if path, err = f.resolve(path); err == nil && f.Read != nil {
		f.Read(path)
	}
	return path, err
}

func (f Files) resolve(path string) (string, error) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(f.Dir, path)
	}
	return filepath.Abs(path)
}

func copyFile(to io.Writer, path string) error {
	info, err := statFile(path)
	if err != nil {
		return err
	}
	_, streams := to.(hash.Hash) // a hash keeps nothing, so a file of any size will do
	if !streams && info.Size() > maxBytes {
		return errTooLarge
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	if streams {
		_, err = io.Copy(to, file)
		return errors.Join(err, file.Close())
	}
	return errors.Join(copyBounded(to, file), file.Close())
}

// statFile accepts only a regular file: a pipe or a device might never end.
func statFile(path string) (fs.FileInfo, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, errors.New("it is a folder, not a file")
	case !info.Mode().IsRegular():
		return nil, errors.New("it is a pipe, a socket or a device, not a file")
	}
	return info, nil
}

// withoutPath is for a message that names the file already.
func withoutPath(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return failure.Err
	}
	return err
}

func absolute(path string) (string, error) {
	path, err := filepath.Abs(path)
	return filepath.ToSlash(path), err
}

func expandHome(path string) (string, error) {
	if path == "" || path[0] != '~' {
		return path, nil
	}
	if len(path) > 1 && path[1] != '/' && path[1] != '\\' {
		return "", fmt.Errorf("cannot expand %s: ~ can stand only for your own home folder, as in ~/file", path)
	}
	home, err := os.UserHomeDir()
	if err != nil {
		// Some CI runners start jobs without the variable.
		account, accountErr := user.Current()
		if accountErr != nil {
			return "", fmt.Errorf("cannot expand %s: %w", path, err)
		}
		home = account.HomeDir
	}
	return filepath.Join(home, path[1:]), nil
}
