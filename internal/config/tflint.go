package config

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/terrace-iac/terrace/internal/fsys"
)

// expandTFLint gives hooks that run tflint what Terragrunt adds to them: a run of --init first, the
// nearest settings above the stack, and the var-files. tflint finds the inputs in its environment.
func (c *Config) expandTFLint() {
	var hooks []Hook
	for _, h := range c.Hooks {
		if h.Unknown != nil || h.Kind == ErrorHook || h.Execute[0] != "tflint" {
			hooks = append(hooks, h)
			continue
		}
		args := slices.DeleteFunc(slices.Clone(h.Execute[1:]), func(arg string) bool { return arg == "--terragrunt-external-tflint" })
		settings, args := tflintSettings(c.Dir, args)
		install := h
		install.Execute = slices.Concat([]string{"tflint", "--init"}, settings)
		h.Execute = slices.Concat([]string{"tflint"}, settings, c.tflintVarFiles(h), args)
		hooks = append(hooks, install, h)
	}
	c.Hooks = hooks
}

// tflintSettings takes --config out of args, or else makes it from the nearest .tflint.hcl.
func tflintSettings(dir string, args []string) (settings, rest []string) {
	for i, arg := range args {
		switch {
		case strings.HasPrefix(arg, "--config="):
			return []string{arg}, slices.Concat(args[:i], args[i+1:])
		case (arg == "--config" || arg == "-c") && i+1 < len(args):
			return args[i : i+2], slices.Concat(args[:i], args[i+2:])
		}
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if file := filepath.Join(dir, ".tflint.hcl"); fsys.Exists(file) {
			return []string{"--config", file}, args
		}
	}
	return nil, args
}

func (c *Config) tflintVarFiles(h Hook) []string {
	var args []string
	for _, x := range c.ExtraArgs {
		if !slices.ContainsFunc(x.Commands, func(command string) bool { return slices.Contains(h.Commands, command) }) {
			continue
		}
		for _, arg := range x.Arguments {
			if strings.HasPrefix(arg, "-var-file=") {
				args = append(args, "-"+arg)
			}
		}
		for _, file := range x.RequiredVarFiles {
			args = append(args, "--var-file="+file)
		}
		for _, file := range x.OptionalVarFiles {
			if fsys.Exists(fsys.Abs(c.Dir, file)) {
				args = append(args, "--var-file="+file)
			}
		}
	}
	return args
}
