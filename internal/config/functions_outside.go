package config

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	ctyyaml "github.com/zclconf/go-cty-yaml"
	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/cloud"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/funcs"
	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/value"
)

var unknownText = cty.UnknownVal(cty.String)

func (f *frame) getEnv(args []string) (cty.Value, error) {
	if args[0] == "" {
		return cty.NilVal, errors.New("the variable's name is empty")
	}
	env, err := f.environment()
	if err != nil {
		return cty.NilVal, err
	}
	if f.loader.EnvDiffers {
		f.personal++
	}
	if text, ok := env[args[0]]; ok {
		return cty.StringVal(text), nil
	}
	if len(args) == 2 {
		return cty.StringVal(args[1]), nil
	}
	if f.loader.Unset != nil {
		f.loader.Unset(args[0])
		return unknownText, nil
	}
	return cty.NilVal, fmt.Errorf("the environment variable %s is not set; a second argument would be the default", args[0])
}

// heldBack reports whether a function must answer with an unknown instead of reaching outside.
func (p *pass) heldBack() bool {
	held := p.opts.Effects > HeaderEffects || (p.opts.Effects == HeaderEffects && p.inLocals == 0)
	if held {
		p.personal++
	}
	return held
}

// runCmd returns the stdout of a program, which it runs once for each Cache, folder and arguments.
func (f *frame) runCmd(args []string) (cty.Value, error) {
	flags := map[string]bool{}
	for len(args) > 0 && slices.Contains([]string{"--terragrunt-quiet", "--terragrunt-global-cache", "--terragrunt-no-cache"}, args[0]) {
		flags[strings.TrimPrefix(args[0], "--terragrunt-")], args = true, args[1:]
	}
	switch {
	case len(args) == 0:
		return cty.NilVal, errors.New("it needs a program to run")
	case flags["global-cache"] && flags["no-cache"]:
		return cty.NilVal, errors.New("--terragrunt-global-cache and --terragrunt-no-cache contradict each other")
	case f.heldBack():
		return unknownText, nil
	}
	run := func() (string, error) {
		out, err := f.output(args, !flags["quiet"])
		return strings.TrimSuffix(out, "\n"), err
	}
	if flags["no-cache"] {
		f.personal++
		out, err := run()
		return cty.StringVal(out), err
	}
	key, kept := strings.Join(args, "\x00"), &f.loader.lasting
	if !flags["global-cache"] {
		key, kept = f.dir+"\x00\x00"+key, &f.opts.Cache.commands
	}
	out, err := kept.Get(key, run)
	return cty.StringVal(out), err
}

func (f *frame) output(args []string, show bool) (string, error) {
	env, err := f.environment()
	if err != nil {
		return "", err
	}
	var stderr bytes.Buffer
	out, err := process.Output(f.ctx, process.Command{Path: args[0], Args: args[1:], Dir: f.dir, Env: env, Stderr: &stderr})
	if err != nil {
		exit, ran := errors.AsType[*process.ExitError](err)
		if said := strings.TrimSpace(stderr.String()); said != "" {
			err = fmt.Errorf("%w\n%s", err, said)
		}
		if !ran || bySignal(exit.Code) || f.ctx.Err() != nil { // the status is not the program's answer
			err = funcs.Fault(err)
		}
		return "", err
	}
	if show {
		stderr.Write(out)
	}
	f.loader.Print(filepath.Dir(f.file), stderr.String())
	return string(out), nil
}

// bySignal reports whether a status is that of a program, or of one in a shell, that a signal ended.
func bySignal(status int) bool { return status > 128 && status < 128+32 }

// decrypt is sops_decrypt_file.
func (f *frame) decrypt(args []string) (cty.Value, error) {
	path := fsys.Abs(f.dir, args[0])
	f.noteRead(path)
	if f.heldBack() {
		return unknownText.Mark(value.Sensitive), nil
	}
	sealed, err := os.ReadFile(path)
	if err != nil {
		return cty.NilVal, err
	}
	plain, err := f.loader.lasting.Get("\x00sops\x00"+value.Digest(path, string(sealed)), func() (string, error) {
		plain, err := f.output([]string{"sops", "--decrypt", path}, false)
		f.loader.Secret(cty.StringVal(plain).Mark(value.Sensitive))
		// The values in it are secrets of their own, however a stack file takes them out.
		if parsed, notData := ctyyaml.Unmarshal([]byte(plain), cty.DynamicPseudoType); err == nil && notData == nil {
			f.loader.Secret(parsed.Mark(value.Sensitive))
		}
		return plain, err
	})
	// Whatever sops has encrypted holds an ENC[...], if only its checksum. Any other failure than the
	// general one on a plain file is that of a key or of sops.
	if bytes.Contains(sealed, []byte("ENC[")) || process.ExitCode(err) != 1 {
		err = funcs.Fault(err)
	}
	return cty.StringVal(plain).Mark(value.Sensitive), err
}

// awsEnv returns the stack's environment with its role assumed. The role is worked out in a pass of
// its own, since iam_role may itself ask for the account.
func (f *frame) awsEnv() (process.Env, error) {
	f.personal++
	env, err := f.environment()
	if err != nil || f.roleless || f.top.own.node.schema != stackSchema {
		return env, err
	}
	p := f.loader.newPass(f.ctx, f.file, Options{Args: f.opts.Args, Moment: f.opts.Moment, Cache: f.opts.Cache})
	p.roleless = true
	e, err := p.open(f.file)
	if err != nil {
		return nil, err
	}
	doc, err := e.document(roleAttrs...)
	if err != nil {
		return nil, err
	}
	return f.loader.AWS.Assume(f.ctx, env, f.loader.role(doc))
}

func identity(pick func(cloud.Identity) string) binder {
	return strs(0, 0, cty.String, func(f *frame, _ []string) (cty.Value, error) {
		return f.askAWS(func(env process.Env) (string, error) {
			id, err := f.loader.AWS.Caller(f.ctx, env)
			return pick(id), err
		})
	})
}

func (f *frame) accountAlias([]string) (cty.Value, error) {
	return f.askAWS(func(env process.Env) (string, error) { return f.loader.AWS.Alias(f.ctx, env) })
}

func (f *frame) askAWS(ask func(process.Env) (string, error)) (cty.Value, error) {
	if f.opts.Effects == NoEffects {
		f.personal++
		return unknownText, nil
	}
	env, err := f.awsEnv()
	if err != nil {
		return cty.NilVal, funcs.Fault(err)
	}
	answer, err := ask(env)
	return cty.StringVal(answer), funcs.Fault(err)
}
