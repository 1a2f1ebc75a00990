package module

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/fsys"
)

// A preview turns
//
//	variable "x" { type = list(string) }
//	output "o" { value = var.x }
//
// into
//
//	variable "terrace_preview_x" { default = 0 }
//	output "o" { value = local.terrace_preview_x }
//	locals { terrace_preview_x = [tolist(["known", <unknown>])][var.terrace_preview_x] }
//
// What is left of the variable, its stand-in, keeps the user's block with its validations. Since
// the value is picked out by it, the value is sensitive or ephemeral when the variable is, and
// unknown while the engine validates the module, as any variable is. Since it has a new name, a
// reference that was missed is an error and not a wrong plan.
const (
	prefix = "terrace_preview_"
	// guard is a variable whose validation is unknown in a plan and false in an apply.
	guard          = "terrace_preview"
	guardCondition = "timestamp() == tostring(var." + guard + ")"
	guardMessage   = "This plan is a preview made by terrace, and cannot be applied. Plan again once the upstream stacks are applied."
)

// Preview returns the new content, by its path from m.Dir, of each file that must change for the engine to
// plan with these received values, unknown only where they are, and with these reads of states.
// It adds no file, resource or output, needs no new init, and keeps the user's lines where they are.
//
// The caller checks Obstacle first, and gives the engine no value for these variables. Values for
// variables that the module does not declare are ignored. The files hold the known parts in clear.
//
// Applying the plan fails, and nothing is created or updated from these values. But an engine
// cannot be stopped before it starts: it still deletes, for a replacement too, and changes what does
// not depend on them, and a destroy plan goes through. So the caller must remove the plan file.
func (m *Module) Preview(unknown map[string]cty.Value, files Files, reads ...PlannedRead) (map[string][]byte, error) {
	r := &rewrite{module: m, values: map[string]string{}, detourEnd: m.detourEnd(files)}
	for _, name := range sortedKeys(unknown) {
		v := m.Variables[name]
		if v == nil {
			continue
		}
		if v.unknownType {
			return nil, fmt.Errorf("%s: cannot preview variable %q: terrace cannot read its type", v.Range, name)
		}
		converted, err := v.Convert(unknown[name])
		if err != nil {
			return nil, err
		}
		r.values[name] = fmt.Sprintf("[%s][var.%s]", expression(converted), prefix+name)
		r.home = m.named["variable."+name].file
	}
	rewrites := map[string]*rewrite{".": r}
	for _, sr := range stateRewrites(reads, files.StandIns) {
		if sr.mixed() && slices.ContainsFunc(sr.block.attrs, func(a *attribute) bool { return a.file.json }) {
			return nil, ErrMixedReads
		}
		dir := fsys.Rel(realPath(m.Dir), realPath(sr.module.Dir))
		if rewrites[dir] == nil {
			rewrites[dir] = &rewrite{module: sr.module}
		}
		rewrites[dir].states = append(rewrites[dir].states, sr)
	}
	changed := map[string][]byte{}
	for dir, r := range rewrites {
		for _, f := range r.module.files {
			if edits := r.file(f); len(edits) > 0 {
				changed[path.Join(dir, f.name)] = f.edited(0, len(f.src), edits)
			}
		}
	}
	return changed, nil
}

// A rewrite is that of one module's files.
type rewrite struct {
	module *Module
	states []*stateRewrite
	values map[string]string // the expression for each variable
	home   *file             // gets the new blocks
	// detourEnd closes what leads a file function to the original of a file.
	detourEnd string
}

func (r rewrite) file(f *file) []edit {
	var edits []edit
	for _, b := range f.blocks {
		switch _, previewed := r.values[b.name()]; {
		case previewed && b.kind == "variable":
			edits = append(edits, r.standIn(b)...)
		case b.readsState() && r.state(b.name()) != nil:
			edits = append(edits, r.state(b.name()).settings(b, r.block(b), r.code)...)
		default:
			edits = append(edits, r.block(b)...)
		}
	}
	for _, sr := range r.states {
		if sr.block.file == f {
			edits = append(edits, sr.localsBlock())
		}
	}
	if f == r.home {
		edits = append(edits, guardBlock(f), r.localsBlock(f))
	}
	return edits
}

func (r rewrite) block(b *block) []edit {
	if r.detourEnd == "" {
		return r.references(b)
	}
	return slices.Concat(detours(b, r.detourEnd), r.references(b))
}

// code returns an argument's expression as it is rewritten.
func (r rewrite) code(a *attribute) string {
	at := a.expr.Range()
	return string(a.file.edited(at.Start.Byte, at.End.Byte, r.block(&block{file: a.file, attrs: []*attribute{a}})))
}

func (r rewrite) state(name string) *stateRewrite {
	if i := slices.IndexFunc(r.states, func(sr *stateRewrite) bool { return sr.block.name() == name }); i >= 0 {
		return r.states[i]
	}
	return nil
}

func (r rewrite) references(b *block) []edit {
	var edits []edit
	for _, ref := range b.valueRefs() {
		if sr := r.state(stateNameOf(ref.path)); sr != nil {
			edits = append(edits, b.file.replace(ref.head, b.file.code(sr.reference(ref))))
		}
	}
	for _, ref := range b.refs() {
		name := step(ref.path, 1)
		text, previewed := r.values[name]
		if !previewed || ref.path.RootName() != "var" {
			continue
		}
		// A variable's validation may not use a local that depends on that variable, nor any local
		// before Terraform 1.9. There, and where locals are hidden, the value is spelled out.
		if ref.noLocals || b.kind == "variable" && b.name() == name {
			text = "(/*" + prefix + name + "*/" + text + "/*" + guard + "*/)"
		} else {
			text = "local." + prefix + name
		}
		edits = append(edits, b.file.replace(ref.head, b.file.code(text)))
	}
	return edits
}

// standIn turns the block of a previewed variable, or its override, into an untyped variable of
// another name that is 0.
func (r rewrite) standIn(b *block) []edit {
	f := b.file
	edits := append(r.references(b), f.replace(b.label, `"`+f.code(prefix+b.name())+`"`))
	if f.json {
		return append(edits, jsonStandIn(b)...)
	}
	// An argument needs a line of its own, so the default takes that of one which is not needed.
	missing := "default = 0"
	for _, a := range b.attrs {
		if a.name == "type" || a.name == "default" || a.name == "description" || a.name == "nullable" {
			edits = append(edits, replaceArgument(b, a, missing))
			missing = ""
		}
	}
	if missing == "" || isOverride(f.name) {
		return edits
	}
	// With no line to spare, the block moves to the end of the file, where it can grow.
	edits = append(edits, insert(b.body.Start.Byte+1, "\n"+missing+"\n"), insert(b.body.End.Byte-1, "\n"))
	whole := hcl.RangeBetween(b.header, b.body)
	moved := f.edited(whole.Start.Byte, whole.End.Byte, edits)
	return []edit{f.replace(whole, ""), f.addBlock(string(moved), "")}
}

// replaceArgument puts the spare lines inside a comment, as a block may close on the same line.
func replaceArgument(b *block, a *attribute, text string) edit {
	e := b.file.replace(a.whole, "")
	if e.text != "" {
		e.text = " /*" + e.text + "*/"
	}
	e.text = text + e.text
	return e
}

func jsonStandIn(b *block) []edit {
	var edits []edit
	if a := b.attr("type"); a != nil {
		edits = append(edits, b.file.replace(a.expr.Range(), `"any"`))
	}
	if a := b.attr("default"); a != nil {
		return append(edits, b.file.replace(a.expr.Range(), "0"))
	}
	text := `"default": 0`
	if strings.Trim(string(b.body.SliceBytes(b.file.src)), "{} \t\r\n") != "" {
		text += ", "
	}
	return append(edits, insert(b.body.Start.Byte+1, text))
}

func guardBlock(f *file) edit {
	return f.addBlock(
		fmt.Sprintf("variable %q {\n  default = 0\n  validation {\n    condition     = %s\n    error_message = %q\n  }\n}", guard, guardCondition, guardMessage),
		fmt.Sprintf(`"variable": {%q: {"default": 0, "validation": {"condition": "${%s}", "error_message": %q}}}`, guard, guardCondition, guardMessage),
	)
}

// localsBlock makes each value depend on the guard, so that no apply gets as far as using one.
func (r rewrite) localsBlock(f *file) edit {
	var lines, properties []string
	for _, name := range sortedKeys(r.values) {
		text := fmt.Sprintf("[%s][var.%s]", r.values[name], guard)
		lines = append(lines, fmt.Sprintf("  %s = %s\n", prefix+name, text))
		properties = append(properties, fmt.Sprintf(`"%s": "${%s}"`, f.code(prefix+name), f.code(text)))
	}
	return f.addBlock("locals {\n"+strings.Join(lines, "")+"}", `"locals": {`+strings.Join(properties, ",\n")+"}")
}

const (
	namePattern   = `([\pL\pN\pM_-]+)`
	colourPattern = `\x1b\[[0-9;]*m`
)

var (
	spelledOut   = regexp.MustCompile(`\(/\*` + prefix + namePattern + `\*/.*?\]/\*` + guard + `\*/\)`)
	standInValue = regexp.MustCompile(`(var\.` + prefix + namePattern + `(?:` + colourPattern + `)*) is 0\b`)
	newName      = strings.NewReplacer("local."+statePrefix, stateBlock, "local."+prefix, "var.", prefix, "")
)

// RestoreNames turns a line that the engine printed about a preview back into the user's terms.
// Every line should pass through it: a line of code may spell out the known parts of a value.
func RestoreNames(line string) string {
	if !strings.Contains(line, guard) {
		return line
	}
	line = detour.ReplaceAllString(line, "")
	line = spelledOut.ReplaceAllString(line, "var.$1")
	line = standInValue.ReplaceAllString(line, "$1 is not wholly known until apply")
	return newName.Replace(line)
}
