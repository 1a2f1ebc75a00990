package run

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/fsys"
)

// copyPipes returns the command line with private files in the place of the pipes that it names, as in
// -var-file=<(sops -d ...). A pipe can be read once, and terrace reads a var-file before any engine does.
func copyPipes(req api.Request) (args engine.Args, remove func(), err error) {
	var copies []string
	remove = func() {
		for _, file := range copies {
			_ = os.RemoveAll(filepath.Dir(file)) // it is in the temporary folder
		}
	}
	args = engine.Args(req.Args).Rewrite(func(arg engine.Arg) []string {
		if arg.Name != "var-file" && arg.Name != "backend-config" {
			return arg.Words
		}
		pipe := fsys.Abs(req.Dir, arg.Value)
		if info, statErr := os.Stat(pipe); statErr != nil || info.Mode()&fs.ModeNamedPipe == 0 {
			return arg.Words
		}
		file, copyErr := copyPipe(pipe)
		if file != "" {
			copies = append(copies, file)
		}
		if copyErr != nil {
			err = errors.Join(err, fmt.Errorf("-%s: %w", arg.Name, copyErr))
		}
		return []string{"-" + arg.Name + "=" + file}
	})
	if err == nil && len(copies) > 0 && req.OutDir != "" && args.Command() == "plan" {
		err = errors.New("a bundle's apply may need the var-files again, so they cannot be pipes: write a file, or set TF_VAR_ variables")
	}
	return args, remove, err
}

func copyPipe(pipe string) (string, error) {
	data, err := os.ReadFile(pipe)
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp("", "terrace-piped-")
	if err != nil {
		return "", err
	}
	file := filepath.Join(dir, filepath.Base(pipe)) // the name tells JSON from HCL
	return file, os.WriteFile(file, data, 0o600)
}
