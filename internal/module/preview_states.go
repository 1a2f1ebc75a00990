package module

import (
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/value"
)

// A state cannot hold an unknown, so the planned outputs of an upstream cannot be read from one. A
// preview turns
//
//	data "terraform_remote_state" "net" { backend = "s3", config = {…} }
//	output "o" { value = data.terraform_remote_state.net.outputs.id }
//
// into
//
//	data "terraform_remote_state" "net" { backend = "local", config = {path = "STAND-INS/1.tfstate"} }
//	output "o" { value = local.terrace_preview-net.outputs.id }
//	locals { terrace_preview-net = <the block's value, with the outputs that go with the number 1> }
//
// The block stays, so the engine still puts it off for its depends_on, and need not find the real state.
// A stand-in has one output: its number. Where the instances of a block read different states, each
// picks its stand-in by its own settings, or reads on as it would.
const statePrefix = guard + "-"

// PlannedRead is a read with the outputs that it will find. They are cty.NilVal if it finds them today.
type PlannedRead struct {
	StateRead
	Planned cty.Value
}

// ErrMixedReads is Preview's answer for reads that it cannot tell apart.
var ErrMixedReads = errors.New("a terraform_remote_state in JSON that reads several states")

// StandIns returns the state files that a preview of these reads must find in its folder of stand-ins, by name.
func StandIns(reads []PlannedRead) map[string][]byte {
	files := map[string][]byte{}
	for _, sr := range stateRewrites(reads, "") {
		for i := range sr.planned {
			files[standInName(i+1)] = fmt.Appendf(nil,
				`{"version": 4, "terraform_version": "1.0.0", "serial": 1, "lineage": %q, "outputs": {%[1]q: {"type": "number", "value": %d}}}`, guard, i+1)
		}
	}
	return files
}

func standInName(number int) string { return fmt.Sprint(number, ".tfstate") }

// A stateRewrite is one block of which some instances get planned outputs, in all calls of its module.
type stateRewrite struct {
	module  *Module
	block   *block
	folder  string
	all     []PlannedRead
	planned []PlannedRead // each with other settings
}

func stateRewrites(reads []PlannedRead, folder string) (rewrites []*stateRewrite) {
	for _, read := range reads {
		i := slices.IndexFunc(rewrites, func(sr *stateRewrite) bool {
			return sr.block.name() == read.block.name() && realPath(sr.module.Dir) == realPath(read.module.Dir)
		})
		if i < 0 {
			i, rewrites = len(rewrites), append(rewrites, &stateRewrite{module: read.module, block: read.block, folder: folder})
		}
		sr := rewrites[i]
		sr.all = append(sr.all, read)
		if read.Planned != cty.NilVal && !slices.ContainsFunc(sr.planned, read.sameSettings) {
			sr.planned = append(sr.planned, read)
		}
	}
	return lists.Filter(rewrites, func(sr *stateRewrite) bool { return len(sr.planned) > 0 })
}

func (r PlannedRead) sameSettings(other PlannedRead) bool {
	return r.Backend.RawEquals(other.Backend) && r.Config.RawEquals(other.Config) && r.Workspace.RawEquals(other.Workspace)
}

// mixed reports whether the instances must choose.
func (sr *stateRewrite) mixed() bool {
	return slices.ContainsFunc(sr.all, func(read PlannedRead) bool { return !read.sameSettings(sr.planned[0]) })
}

var stateSettings = []string{"backend", "config", "workspace"}

// settings returns the edits of one of the block's parts: itself, or an override. others are the edits
// that the part gets anyway, and code gives an argument's expression with such edits.
func (sr *stateRewrite) settings(part *block, others []edit, code func(*attribute) string) []edit {
	f := part.file
	for _, name := range stateSettings {
		a := part.attr(name)
		if a == nil {
			continue
		}
		at := a.expr.Range()
		others = slices.DeleteFunc(others, func(e edit) bool { return e.start >= at.Start.Byte && e.end <= at.End.Byte })
		choices := make([]string, len(sr.planned))
		for i := range choices {
			path := filepath.ToSlash(filepath.Join(sr.folder, standInName(i+1)))
			choices[i] = map[string]string{"backend": `"local"`, "config": `{"path":` + quote(path) + "}", "workspace": "null"}[name]
		}
		text := choices[0]
		if sr.mixed() {
			text = fmt.Sprintf("[(%s\n), %s][%s]", code(a), strings.Join(choices, ", "), sr.selector(code))
		}
		others = append(others, f.replace(at, text))
	}
	if !sr.mixed() {
		return others
	}
	whole := hcl.RangeBetween(part.header, part.body) // it has grown, and must not push the user's lines down
	return []edit{f.replace(whole, ""), f.addBlock(string(f.edited(whole.Start.Byte, whole.End.Byte, others)), "")}
}

// selector gives the number of an instance's stand-in, or 0. It goes by the settings in which instances differ.
func (sr *stateRewrite) selector(code func(*attribute) string) string {
	var arguments []string
	for _, name := range stateSettings {
		if a := sr.block.attr(name); a != nil {
			arguments = append(arguments, fmt.Sprintf("%s = (%s\n)", name, code(a)))
		}
	}
	var choice strings.Builder
	for i, read := range sr.planned {
		tests, own := []string{"true"}, read.settingsByPath()
		for _, path := range sortedKeys(own) {
			differs := slices.ContainsFunc(sr.all, func(other PlannedRead) bool {
				v, set := other.settingsByPath()[path]
				return !set || !v.RawEquals(own[path])
			})
			if differs && own[path].IsKnown() && (own[path].IsNull() || own[path].Type().IsPrimitiveType()) {
				tests = append(tests, fmt.Sprintf("try(it%s, null) == %s", path, constantText(own[path])))
			}
		}
		fmt.Fprintf(&choice, "%s ? %d : ", strings.Join(tests, " && "), i+1)
	}
	return fmt.Sprintf("[for it in [{%s}] : %s0][0]", strings.Join(arguments, ", "), &choice)
}

func (r PlannedRead) settingsByPath() map[string]cty.Value {
	settings := map[string]cty.Value{".backend": r.Backend, ".workspace": r.Workspace}
	for name, v := range value.Members(r.Config) {
		settings[".config["+quote(name)+"]"] = v
	}
	return settings
}

// value is the expression that takes the place of the block's own value.
func (sr *stateRewrite) value() string {
	choices := []string{"it"}
	for _, read := range sr.planned {
		outputs := unknownAnything
		if read.Planned.IsKnown() {
			outputs = "merge({}, it.defaults, " + expression(value.Plain(read.Planned)) + ")"
		}
		choices = append(choices, fmt.Sprintf("{backend = %s, config = %s, workspace = %s, defaults = it.defaults, outputs = %s}",
			expression(read.Backend), expression(read.Config), expression(read.Workspace), outputs))
	}
	one, own := fmt.Sprintf("[%s][try(it.outputs.%s, 0)]", strings.Join(choices, ", "), guard), sr.block.address()
	switch {
	case sr.block.attr("for_each") != nil:
		return fmt.Sprintf("{for key, it in %s : key => %s}", own, one)
	case sr.block.attr("count") != nil:
		return fmt.Sprintf("[for it in %s : %s]", own, one)
	}
	return fmt.Sprintf("[for it in [%s] : %s][0]", own, one)
}

func (sr *stateRewrite) localsBlock() edit {
	f, name := sr.block.file, statePrefix+sr.block.name()
	return f.addBlock(fmt.Sprintf("locals {\n  %s = %s\n}", name, sr.value()), fmt.Sprintf(`"locals": {"%s": "${%s}"}`, f.code(name), f.code(sr.value())))
}

// reference returns what takes the place of one to the block.
func (sr *stateRewrite) reference(ref reference) string {
	if ref.noLocals {
		return "(" + sr.value() + ")"
	}
	return "local." + statePrefix + sr.block.name()
}

// stateTaints returns what is unknown in the values of blocks, by their addresses. Instances that differ
// make all outputs so.
func stateTaints(reads []PlannedRead) map[string]*taint {
	taints := map[string]*taint{}
	for _, read := range reads {
		if read.Planned == cty.NilVal || read.Planned.IsWhollyKnown() {
			continue
		}
		outputs := valueTaint(value.Plain(read.Planned), read.Address)
		if earlier := taints[read.Address]; earlier != nil && !reflect.DeepEqual(earlier.members["outputs"], outputs) {
			outputs = outputs.whole()
		}
		taints[read.Address] = (*taint)(nil).with("outputs", outputs)
	}
	return taints
}
