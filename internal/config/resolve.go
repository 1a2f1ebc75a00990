package config

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/go-version"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/cloud"
	"github.com/terrace-iac/terrace/internal/diag"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/value"
)

var roleAttrs = []string{"iam_role", "iam_assume_role_duration", "iam_assume_role_session_name", "iam_web_identity_token"}

func (e *evaluation) resolve(s *Header) (*Config, error) {
	if err := e.allLocals(); err != nil {
		return nil, err
	}
	doc, err := e.document(sections...)
	if err != nil {
		return nil, err
	}
	c := &Config{Header: s, document: doc}
	c.frames = lists.Filter(e.frames(), func(f *frame) bool { return f.include == nil || f.include.strategy != noMerge })
	if c.locals, err = e.own.locals(); err != nil {
		return nil, err
	}
	for _, b := range doc.all("feature") {
		if _, err := e.featureValue(b); err != nil {
			return nil, err
		}
	}
	edges, err := e.edges(doc)
	if err != nil {
		return nil, err
	}
	for _, b := range edges { // mocks are not to hide a broken upstream, used or not
		if _, mocked := b.attrs["mock_outputs"]; mocked && !e.early() {
			if _, err := e.upstream(b); err != nil {
				return nil, err
			}
		}
	}
	if err := errors.Join(c.readSource(doc.child("terraform")), c.readSettings(doc), c.readInputs(doc), c.readFiles(doc), c.readHooks(doc), c.readErrors(doc)); err != nil {
		return nil, err
	}
	if c.Role = e.loader.role(doc); e.loader.NoHooks {
		c.Hooks = nil
	}
	c.Uses, c.Warnings = lists.Distinct(e.uses), lists.Distinct(e.warnings)
	c.Indirect, c.Missing = oncePerFile(e.indirect), oncePerFile(e.missing)
	c.Mocked = slices.CompactFunc(e.mocked, func(a, b Mock) bool { return a.File == b.File })
	if c.Reads = e.reads.distinct(); s.Plain != nil {
		c.addPlain()
	}
	return c, nil
}

func oncePerFile(list []Dependency) []Dependency {
	seen := map[string]bool{}
	return slices.DeleteFunc(list, func(d Dependency) bool {
		repeated := seen[d.File]
		seen[d.File] = true
		return repeated
	})
}

func (c *Config) noteUnknown(unknown *Unknown) {
	if unknown != nil {
		c.Unknowns = append(c.Unknowns, *unknown)
	}
}

func (c *Config) readSource(terraform *block) (err error) {
	c.WrittenSource, c.SourceRange = terraform.text("source"), terraform.attrs["source"].place
	c.Source, err = withVersion(terraform)
	return err
}

// withVersion returns the source, with the version that stands beside it as a parameter.
func withVersion(terraform *block) (string, error) {
	source, wanted, place := terraform.text("source"), terraform.text("version"), terraform.attrs["version"].place
	_, query, hasQuery := strings.Cut(source, "?")
	switch params, _ := url.ParseQuery(query); { // fetching reports a query that does not parse
	case wanted == "" || !terraform.attrs["source"].known():
		return source, nil
	case !strings.HasPrefix(source, "tfr://"):
		return "", diag.At(place, "A version needs a registry", "version goes only with a source that starts with tfr://. For git, write ?ref= in the source.")
	case params.Has("version"):
		return "", diag.At(place, "Two versions", "The source has ?version= already. Keep one of the two.")
	case hasQuery:
		return source + "&version=" + url.PathEscape(wanted), nil
	}
	return source + "?version=" + url.PathEscape(wanted), nil
}

func (c *Config) readSettings(doc *block) error {
	terraform := doc.child("terraform")
	c.IncludeInCopy, c.ExcludeFromCopy = terraform.texts("include_in_copy"), terraform.texts("exclude_from_copy")
	c.CopyLockFile = terraform.flagOr("copy_terraform_lock_file", true)
	c.DownloadDir, c.Engine = doc.text("download_dir"), doc.text("terraform_binary")
	c.EngineConstraint = doc.text("terraform_version_constraint")
	c.PreventDestroy, c.Exclude = doc.flag("prevent_destroy"), exclude(doc)
	c.noteUnknown(terraform.unknown(PartSource))
	c.noteUnknown(doc.unknown(PartSource, "download_dir", "terraform_binary"))
	c.noteUnknown(doc.unknown(PartBackend, roleAttrs...))
	c.noteUnknown(doc.unknown(PartSettings, "prevent_destroy", "skip"))
	c.noteUnknown(doc.child("exclude").unknown(PartSettings))

	for _, name := range []string{"terraform_version_constraint", "terragrunt_version_constraint"} {
		text := doc.text(name)
		if text == "" {
			continue
		}
		constraint, err := version.NewConstraint(text)
		if err != nil {
			return diag.At(doc.attrs[name].place, "Invalid version constraint", err.Error())
		}
		if name == "terragrunt_version_constraint" && !constraint.Check(version.Must(version.NewVersion(TerragruntVersion))) {
			return diag.At(doc.attrs[name].place, "Version constraint not met",
				fmt.Sprintf("terrace answers as Terragrunt %s, which is not %s.", TerragruntVersion, text))
		}
	}
	return nil
}

// role returns the role that a stack assumes. The command line wins, field by field.
func (l *Loader) role(doc *block) cloud.Role {
	r := l.Role
	for name, field := range map[string]*string{
		"iam_role": &r.ARN, "iam_assume_role_session_name": &r.SessionName, "iam_web_identity_token": &r.WebIdentityToken,
	} {
		if *field == "" {
			*field = doc.text(name)
		}
	}
	if r.Duration == 0 {
		r.Duration = time.Duration(doc.number("iam_assume_role_duration", 0)) * time.Second
	}
	if r.ARN == "" {
		return cloud.Role{}
	}
	return r
}

func (c *Config) readInputs(doc *block) error {
	all, ok := doc.attrs["inputs"]
	c.Inputs = map[string]Input{}
	if !ok {
		return nil
	}
	if c.OpenInputs = !all.value.IsKnown(); !c.OpenInputs && !value.IsMapping(all.value) {
		return diag.At(all.place, "Wrong type", "inputs must be an object, like { name = \"value\" }.")
	}
	items := map[string]hcl.KeyValuePair{}
	for _, f := range c.frames {
		if x := f.node.attr("inputs"); x != nil {
			maps.Copy(items, writtenItems(x.Expression))
		}
	}
	for name, v := range value.Members(all.value) {
		input := Input{Value: v, Range: all.place, Uses: all.uses}
		if item, ok := items[name]; ok {
			place := hcl.RangeBetween(item.Key.Range(), item.Value.Range())
			input.Range, input.Literal = place, true
			if own := lists.Filter(all.uses, func(u Use) bool { return place.Overlaps(u.Range) }); len(own) > 0 {
				input.Uses = own
			}
		}
		c.Inputs[name] = input
	}
	return nil
}

// writtenItems finds the items of an object whose keys are written out, in it or in the arguments of merge.
func writtenItems(x hcl.Expression) map[string]hcl.KeyValuePair {
	items := map[string]hcl.KeyValuePair{}
	if call, ok := x.(*hclsyntax.FunctionCallExpr); ok && call.Name == "merge" {
		for _, arg := range call.Args {
			maps.Copy(items, writtenItems(arg))
		}
	}
	pairs, _ := hcl.ExprMap(x) // any other expression has no pairs
	for _, pair := range pairs {
		if key, ok := writtenKey(pair.Key); ok {
			items[key] = pair
		}
	}
	return items
}

// writtenKey returns a string that refers to nothing.
func writtenKey(x hcl.Expression) (string, bool) {
	key, diags := x.Value(nil)
	if diags.HasErrors() || key.Type() != cty.String || !key.IsKnown() || key.IsNull() {
		return "", false
	}
	return key.AsString(), true
}

// readFiles reads remote_state and the generate blocks.
func (c *Config) readFiles(doc *block) error {
	c.noteUnknown(doc.unknown(PartGenerated, "generate"))
	c.noteUnknown(doc.unknown(PartBackend, "remote_state"))
	for _, b := range doc.all("generate") {
		g, err := readGenerate(b)
		if err != nil {
			return err
		}
		if unknown := b.unknown(PartGenerated); unknown != nil && !g.Disabled {
			c.noteUnknown(unknown)
			continue
		}
		c.Generate = append(c.Generate, g)
	}
	b := doc.child("remote_state")
	if unknown := b.unknown(PartBackend); unknown != nil || !b.present() {
		c.noteUnknown(unknown)
		return nil
	}
	settings, _ := b.plain("config")
	if settings != cty.NilVal && !value.IsMapping(settings) {
		return diag.At(b.attrs["config"].place, "Wrong type", "config must be an object.")
	}
	c.RemoteState = &RemoteState{Backend: b.text("backend"), Settings: value.Members(settings), DisableInit: b.flag("disable_init"), Range: b.place}
	if encryption, ok := b.plain("encryption"); ok {
		c.RemoteState.Encryption = value.Members(encryption)
	}
	target, ok := b.attrs["generate"]
	if !ok {
		return nil
	}
	if value.IsMapping(target.value) { // it takes no other setting of a generate block
		members := value.Members(target.value)
		maps.DeleteFunc(members, func(name string, _ cty.Value) bool { return name != "path" && name != "if_exists" })
		members["contents"] = cty.StringVal("")
		target.value = cty.ObjectVal(members)
	}
	file, err := blockFrom(stackSchema.blocks["generate"], "remote_state generate", "", target)
	if err != nil {
		return err
	}
	g, err := readGenerate(file)
	g.Name, c.RemoteState.Generate = "remote_state", &g
	return err
}

func readGenerate(b *block) (Generate, error) {
	g := Generate{
		Name: b.name, Path: b.text("path"), Contents: b.text("contents"), CommentPrefix: b.text("comment_prefix"),
		Signature: !b.flag("disable_signature"), Format: b.flagOr("hcl_fmt", true), Disabled: b.flag("disable"), Range: b.place,
	}
	var existsErr, disabledErr error
	g.IfExists, existsErr = b.choice("if_exists", "overwrite", "overwrite_terragrunt", "skip", "error")
	g.IfDisabled, disabledErr = b.choice("if_disabled", "skip", "remove", "remove_terragrunt")
	return g, errors.Join(existsErr, disabledErr)
}
