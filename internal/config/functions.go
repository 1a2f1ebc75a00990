package config

import (
	"fmt"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/hashicorp/go-version"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/terrace-iac/terrace/internal/cloud"
	"github.com/terrace-iac/terrace/internal/funcs"
	"github.com/terrace-iac/terrace/internal/value"
)

// A binder makes a function for one expression of one stack.
type binder func(f *frame, x *expression) function.Function

// binders holds the functions that stack files have beyond the engine's. It is filled by init,
// since evaluating them leads back to it.
var binders map[string]binder

func init() {
	binders = map[string]binder{
		"get_terragrunt_dir":          text(0, 0, func(f *frame, _ []string) (string, error) { return filepath.ToSlash(f.dir), nil }),
		"get_original_terragrunt_dir": text(0, 0, (*frame).originalDir),
		"get_parent_terragrunt_dir":   text(0, 1, (*frame).parentDir),
		"path_relative_to_include":    text(0, 1, (*frame).relativeToInclude),
		"path_relative_from_include":  text(0, 1, (*frame).relativeFromInclude),
		"find_in_parent_folders":      text(0, 2, (*frame).findInParents),
		"get_repo_root":               text(0, 0, (*frame).repoRoot),
		"get_path_from_repo_root":     text(0, 0, (*frame).pathFromRepoRoot),
		"get_path_to_repo_root":       text(0, 0, (*frame).pathToRepoRoot),
		"get_working_dir":             strs(0, 0, cty.String, (*frame).workingDir),
		"mark_as_read":                text(1, 1, (*frame).markAsRead),
		"mark_glob_as_read":           strs(1, 3, stringList, (*frame).markGlobAsRead),
		"read_tfvars_file":            strs(1, 1, cty.String, (*frame).readTFVars),
		"read_terragrunt_config":      readConfigBinder,

		"get_env":                         strs(1, 2, cty.String, (*frame).getEnv),
		"run_cmd":                         quietOnSecrets(strs(1, -1, cty.String, (*frame).runCmd)),
		"sops_decrypt_file":               strs(1, 1, cty.String, (*frame).decrypt),
		"get_aws_account_id":              identity(func(id cloud.Identity) string { return id.Account }),
		"get_aws_caller_identity_arn":     identity(func(id cloud.Identity) string { return id.ARN }),
		"get_aws_caller_identity_user_id": identity(func(id cloud.Identity) string { return id.UserID }),
		"get_aws_account_alias":           strs(0, 0, cty.String, (*frame).accountAlias),

		"get_platform":                   text(0, 0, func(*frame, []string) (string, error) { return runtime.GOOS, nil }),
		"get_terraform_command":          text(0, 0, func(f *frame, _ []string) (string, error) { return f.command(), nil }),
		"get_terragrunt_source_cli_flag": text(0, 0, func(f *frame, _ []string) (string, error) { return f.loader.SourceFlag, nil }),
		"get_terraform_cli_args": strs(0, 0, stringList, func(f *frame, _ []string) (cty.Value, error) {
			f.personal++
			return value.Strings(f.opts.Args), nil
		}),
		"get_terraform_commands_that_need_vars":        constant("apply", "console", "destroy", "import", "plan", "push", "refresh"),
		"get_terraform_commands_that_need_locking":     constant("apply", "destroy", "import", "plan", "refresh", "taint", "untaint"),
		"get_terraform_commands_that_need_input":       constant("apply", "import", "init", "plan", "refresh"),
		"get_terraform_commands_that_need_parallelism": constant("apply", "plan", "destroy"),
		"get_default_retryable_errors": strs(0, 0, stringList, func(*frame, []string) (cty.Value, error) {
			return value.Strings(transientErrors()), nil
		}),
		"constraint_check": strs(2, 2, cty.Bool, constraintCheck),
		"deep_merge":       deepMergeBinder,

		"timestamp":     text(0, 0, (*frame).timestamp),
		"plantimestamp": text(0, 0, (*frame).timestamp),
		"range":         rangeBinder,
		"uuid":          uuidBinder,
		"sensitive":     sensitiveBinder,
	}
}

// boundNames lists, sorted, the functions that are made for each use.
var boundNames = sync.OnceValue(func() []string {
	return slices.Sorted(slices.Values(slices.AppendSeq(slices.Clone(funcs.FileNames()), maps.Keys(binders))))
})

func (f *frame) bind(x *expression) map[string]function.Function {
	if len(x.calls) == 0 {
		return nil
	}
	bound := make(map[string]function.Function, len(x.calls))
	for _, name := range x.calls {
		if b, ok := binders[name]; ok {
			bound[name] = b(f, x)
			continue
		}
		files := funcs.Files{Dir: filepath.Dir(f.node.place.Filename), Read: f.noteRead, Glob: f.noteGlob}
		bound[name], _ = files.Function(name)
	}
	return bound
}

// strs adapts a function of at least least and at most most strings; -1 is any number.
func strs(least, most int, result cty.Type, impl func(*frame, []string) (cty.Value, error)) binder {
	params := &function.Parameter{Name: "argument", Type: cty.String}
	return func(f *frame, _ *expression) function.Function {
		return function.New(&function.Spec{
			VarParam: params,
			Type:     function.StaticReturnType(result),
			Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
				if len(args) < least {
					return cty.NilVal, fmt.Errorf("it needs at least %d arguments, and has %d", least, len(args))
				}
				if most >= 0 && len(args) > most {
					return cty.NilVal, fmt.Errorf("it takes at most %d arguments, and has %d", most, len(args))
				}
				texts := make([]string, len(args))
				for i, arg := range args {
					texts[i] = arg.AsString()
				}
				return impl(f, texts)
			},
		})
	}
}

func text(least, most int, impl func(*frame, []string) (string, error)) binder {
	return strs(least, most, cty.String, func(f *frame, args []string) (cty.Value, error) {
		result, err := impl(f, args)
		return cty.StringVal(result), err
	})
}

func constant(list ...string) binder {
	return strs(0, 0, stringList, func(*frame, []string) (cty.Value, error) { return value.Strings(list), nil })
}

var anyValue = &function.Parameter{Name: "value", Type: cty.DynamicPseudoType, AllowNull: true, AllowUnknown: true, AllowDynamicType: true, AllowMarked: true}

func dynamic(params []function.Parameter, rest *function.Parameter, impl func([]cty.Value) (cty.Value, error)) function.Function {
	return function.New(&function.Spec{
		Params: params, VarParam: rest, Type: function.StaticReturnType(cty.DynamicPseudoType),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) { return impl(args) },
	})
}

func readConfigBinder(f *frame, _ *expression) function.Function {
	return dynamic([]function.Parameter{{Name: "path", Type: cty.String}}, anyValue, f.readConfig)
}

func deepMergeBinder(*frame, *expression) function.Function {
	return dynamic(nil, anyValue, func(args []cty.Value) (cty.Value, error) {
		merged := cty.EmptyObjectVal
		for i, arg := range args {
			if arg.IsKnown() && !arg.IsNull() && !value.IsMapping(arg) {
				return cty.NilVal, function.NewArgErrorf(i, "it must be an object or a map")
			}
			if !arg.IsNull() {
				merged = mergeValues(merged, arg, true)
			}
		}
		return merged, nil
	})
}

func sensitiveBinder(f *frame, _ *expression) function.Function {
	return dynamic([]function.Parameter{*anyValue}, nil, func(args []cty.Value) (cty.Value, error) {
		secret := args[0].Mark(value.Sensitive)
		f.loader.Secret(secret)
		return secret, nil
	})
}

func constraintCheck(_ *frame, args []string) (cty.Value, error) {
	v, err := version.NewSemver(args[0])
	if err != nil {
		return cty.NilVal, err
	}
	constraint, err := version.NewConstraint(args[1])
	if err != nil {
		return cty.NilVal, err
	}
	return cty.BoolVal(constraint.Check(v)), nil
}

func (f *frame) timestamp([]string) (string, error) {
	f.personal++
	return f.opts.Moment.Time.UTC().Format(time.RFC3339), nil
}

// uuidBinder derives each id from the moment's random seed and the place of the call.
func uuidBinder(f *frame, x *expression) function.Function {
	calls := 0
	return text(0, 0, func(f *frame, _ []string) (string, error) {
		f.personal++
		calls++
		stack, _ := filepath.Rel(f.loader.Root, f.file)
		file, _ := filepath.Rel(f.loader.Root, x.Range().Filename)
		name := fmt.Sprint(f.opts.Moment.Seed, filepath.ToSlash(stack), filepath.ToSlash(file), x.Range().Start.Byte, calls)
		if x.iteration != nil {
			name += " " + x.iteration.key
		}
		return uuid.NewSHA1(uuid.NameSpaceOID, []byte(name)).String(), nil
	})(f, x)
}
