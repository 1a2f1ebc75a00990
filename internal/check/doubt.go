package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/config"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/funcs"
	"github.com/terrace-iac/terrace/internal/stack"
	"github.com/terrace-iac/terrace/internal/value"
)

// A doubter names something of a stack's that may change what the engine sees, or returns "".
type doubter func(x *checker, s *stack.Located) string

var (
	// outputsDoubts may add outputs and variables to a module.
	outputsDoubts = []doubter{hookDoubt, generatedCodeDoubt}
	// valueDoubts may set a variable.
	valueDoubts = []doubter{hookDoubt, generatedFileDoubt, argumentsDoubt, varFileDoubt, engineDoubt}
)

func (x *checker) doubt(s *stack.Located, doubters ...doubter) string {
	for _, doubter := range doubters {
		if what := doubter(x, s); what != "" {
			return what
		}
	}
	return ""
}

// planning lists the commands that evaluate a stack for a deployment. An apply may plan first.
var planning = []string{"plan", "apply"}

func overlap(a, b []string) bool {
	return slices.ContainsFunc(a, func(item string) bool { return slices.Contains(b, item) })
}

// readers are programs that hooks often run, and that write neither code nor variables.
var readers = []string{"echo", "printf", "true", "tflint", "tfsec", "checkov", "trivy", "conftest"}

func mayWrite(h config.Hook) bool {
	return h.Unknown != nil || !slices.Contains(readers, h.Execute[0]) || slices.Contains(h.Execute, "--fix")
}

func hookDoubt(_ *checker, s *stack.Located) string { return writingHook(s.Config) }

// writingHook names a hook that may change the working copy before a plan or an apply, or returns "".
func writingHook(s *config.Config) string {
	preparing := []string{config.ReadConfig, config.InitFromModule, "init"}
	for _, h := range s.Hooks {
		if mayWrite(h) && (overlap(h.Commands, preparing) || (h.Kind != config.AfterHook && overlap(h.Commands, planning))) {
			return fmt.Sprintf("the hook %q", h.Name)
		}
	}
	if s.HasUnknown(config.PartSettings) && len(s.Hooks) > 0 {
		return "a hook"
	}
	return ""
}

var (
	settingsBlock = regexp.MustCompile(`\b(provider|backend)\s+\\?"`)
	declaration   = regexp.MustCompile(`\b(output|variable)\b`)
)

// generatedCodeDoubt passes over the usual case: provider settings, written out, with an unknown in them.
func generatedCodeDoubt(_ *checker, s *stack.Located) string {
	for _, unknown := range s.Unknowns {
		if unknown.Part != config.PartGenerated {
			continue
		}
		if text := sourceText(unknown.Range); !settingsBlock.MatchString(text) || declaration.MatchString(text) {
			return "generated code that is not known yet"
		}
	}
	return ""
}

// generatedFileDoubt looks for a file that is not known and could be a var-file, or give a default.
func generatedFileDoubt(_ *checker, s *stack.Located) string {
	if !s.HasUnknown(config.PartGenerated) {
		return ""
	}
	const doubt = "a generated file that is not known yet"
	blocks, _ := value.Attr(value.Plain(s.Value()), "generate")
	if len(value.Members(blocks)) == 0 {
		return doubt
	}
	for _, block := range value.Members(blocks) {
		if block.IsWhollyKnown() {
			continue
		}
		path, ok := value.Attr(block, "path")
		if !ok || !path.IsKnown() || path.IsNull() || path.Type() != cty.String {
			return doubt
		}
		// A file of the module's that is overwritten takes its variables with it.
		if name := path.AsString(); filepath.Ext(name) != ".tf" || strings.Contains(name, "override") || slices.Contains(s.Module.Files, filepath.Base(name)) {
			return doubt
		}
	}
	return ""
}

func argumentsDoubt(_ *checker, s *stack.Located) string {
	for _, extra := range s.ExtraArgs {
		if (extra.Unknown != nil && overlap(extra.Commands, planning)) || s.HasUnknown(config.PartSettings) {
			return fmt.Sprintf("extra_arguments %q", extra.Name)
		}
	}
	return ""
}

// varFileDoubt looks for a var-file that must be there and cannot be read, and for a saved plan.
func varFileDoubt(x *checker, s *stack.Located) string {
	for _, args := range x.commandLines() {
		full := s.FullArgs(args)
		if full.PlanFile() != "" {
			return "a saved plan"
		}
		for _, name := range full.Values("var-file") {
			_, inStack := config.ReadVarFile(fsys.Abs(s.Folder(), name))
			if _, inModule := config.ReadVarFile(fsys.Abs(s.Spec.ModuleSource(), name)); inStack != nil && inModule != nil {
				return "the var-file " + filepath.Base(name) + ", which cannot be read now,"
			}
		}
	}
	for _, extra := range s.ExtraArgs {
		for _, g := range s.Generate {
			if slices.ContainsFunc(extra.OptionalVarFiles, func(name string) bool { return filepath.Base(name) == filepath.Base(g.Path) }) {
				return "the generated var-file " + filepath.Base(g.Path)
			}
		}
	}
	for _, g := range s.Generate {
		if strings.Contains(g.Path, ".tfvars") && filepath.Base(g.Path) != g.Path {
			return "the generated var-file " + filepath.Base(g.Path)
		}
	}
	return ""
}

func engineDoubt(x *checker, s *stack.Located) string {
	program := strings.TrimSuffix(filepath.Base(cmp.Or(x.l.Engine, s.Config.Engine, "tofu")), ".exe")
	switch {
	case program != "tofu" && program != "terraform":
		return "the program " + program
	case s.State.Type == "cloud" || s.State.Type == "remote" || (s.HasUnknown(config.PartBackend) && !knownBackend(s)):
		return "a remote workspace"
	case x.l.Offline() && x.l.AuthCommand != "":
		return "--auth-provider-cmd"
	case x.certain() && !x.l.Many:
		return "the engine's prompt"
	}
	return ""
}

// knownBackend reports whether remote_state, whose settings are not known, runs the engine here.
func knownBackend(s *stack.Located) bool {
	remote, _ := value.Attr(value.Plain(s.Value()), "remote_state")
	kind, ok := value.Attr(remote, "backend")
	return !ok || (kind.IsKnown() && !kind.RawEquals(cty.StringVal("remote")) && !kind.RawEquals(cty.StringVal("cloud")))
}

// upstreamDoubt names an upstream, however far up, that may write a var-file for the stack.
func (x *checker) upstreamDoubt(ctx context.Context) string {
	queue, seen := slices.Clone(x.header.Dependencies), map[string]bool{}
	for i := 0; i < len(queue); i++ {
		h, err := x.l.Upstream(ctx, queue[i])
		if err != nil || seen[h.File] {
			continue
		}
		seen[h.File], queue = true, append(queue, h.Dependencies...)
		if x.certain() && !x.running(h.File) {
			continue
		}
		if s, err := x.l.LocateEarly(ctx, h); (err != nil && x.certain()) || (err == nil && x.mayWriteVarFile(s)) {
			return "a file that " + x.l.Name(h.Dir) + " writes"
		}
	}
	return ""
}

var varFileName = regexp.MustCompile(`\.tfvars(\.json)?\\?"`)

func (x *checker) mayWriteVarFile(s *stack.Located) bool {
	if x.certain() && slices.ContainsFunc(s.Hooks, mayWrite) {
		return true
	}
	for _, h := range s.Hooks {
		if strings.Contains(strings.Join(h.Execute, " "), ".tfvars") {
			return true
		}
	}
	for _, input := range s.Inputs {
		if v := value.Plain(input.Value); v.IsWhollyKnown() && varFileName.Match(value.JSON(v)) {
			return true
		}
	}
	for _, m := range append(x.l.Modules.LocalModules(s.Module), s.Module) {
		for _, name := range m.Files {
			for _, dir := range []string{m.Dir, s.Dir} {
				if text, _ := os.ReadFile(filepath.Join(dir, name)); varFileName.Match(text) {
					return true
				}
			}
		}
	}
	return false
}

// commandLines returns the plan and the apply, either of which may bring a variable's value.
func (x *checker) commandLines() []engine.Args {
	flags := x.args[1:]
	return []engine.Args{append(engine.Args{"plan"}, flags...), append(engine.Args{"apply"}, flags...)}
}

// moduleAbsence says why a module is not at hand, if that is no mistake.
func moduleAbsence(err error) string {
	for _, cause := range []error{stack.ErrNotFetched, stack.ErrSourceUnknown} {
		if errors.Is(err, cause) {
			return cause.Error()
		}
	}
	return ""
}

// needsMore says why a problem may be due to the check's own limits, or returns "".
func needsMore(d *hcl.Diagnostic, hasUpstreams bool) string {
	call, failed := hcl.DiagnosticExtra[hclsyntax.FunctionCallDiagExtra](d)
	switch {
	case strings.HasSuffix(strings.ToLower(d.Summary), "not known yet") || d.Summary == "The include has no path":
		return "this takes a command, credentials, outputs or an unset variable"
	case !failed || call.FunctionCallError() == nil:
		return ""
	case hasUpstreams && (slices.Contains(funcs.FileNames(), call.CalledFunctionName()) || strings.HasPrefix(call.CalledFunctionName(), "read_")):
		return call.CalledFunctionName() + " fails, which an upstream may yet mend (" + strings.TrimSuffix(d.Detail, ".") + ")"
	}
	return ""
}
