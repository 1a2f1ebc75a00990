package config

import (
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
)

// A schema describes one kind of block, for parsing, merging and rendering alike.
type schema struct {
	attrs    map[string]field
	blocks   map[string]*schema
	labelled bool
	repeats  bool // two blocks in one file may have the same label
	freeform bool // any attribute is allowed
	merge    mergeRule
	nameless bool // its rendered form has no "name"

	body *hcl.BodySchema
}

// A field describes an attribute.
type field struct {
	typ      cty.Type
	required bool
	absent   cty.Value // how it renders when it is not set: NilVal leaves it out
}

// A mergeRule says what becomes of a block that both a parent and its child have.
type mergeRule int

const (
	replaceAlways mergeRule = iota
	mergeIfDeep
	mergeAlways
)

var (
	stringList = cty.List(cty.String)
	null       = cty.NullVal(cty.DynamicPseudoType)
)

func required(typ cty.Type) field     { return field{typ: typ, required: true} }
func optional(typ cty.Type) field     { return field{typ: typ, absent: null} }
func omitted(typ cty.Type) field      { return field{typ: typ} }
func orElse(absent cty.Value) field   { return field{typ: absent.Type(), absent: absent} }
func orText(absent string) field      { return orElse(cty.StringVal(absent)) }
func anything(absent cty.Value) field { return field{typ: cty.DynamicPseudoType, absent: absent} }

var localsSchema = &schema{freeform: true}

var expansionSchema = &schema{attrs: map[string]field{"count": omitted(cty.Number), "for_each": omitted(cty.DynamicPseudoType)}}

var hookSchema = &schema{labelled: true, repeats: true, attrs: map[string]field{
	"commands":        required(stringList),
	"execute":         required(stringList),
	"working_dir":     optional(cty.String),
	"run_on_error":    optional(cty.Bool),
	"suppress_stdout": optional(cty.Bool),
	"if":              optional(cty.Bool),
}}

var terraformSchema = &schema{
	merge: mergeAlways,
	attrs: map[string]field{
		"source":                   optional(cty.String),
		"version":                  omitted(cty.String),
		"include_in_copy":          optional(stringList),
		"exclude_from_copy":        optional(stringList),
		"copy_terraform_lock_file": optional(cty.Bool),
		catalogAttr:                omitted(cty.Bool),
		"mutable":                  omitted(cty.Bool), // every file of a working copy is
	},
	blocks: map[string]*schema{
		"before_hook": hookSchema,
		"after_hook":  hookSchema,
		"error_hook": {labelled: true, repeats: true, attrs: map[string]field{
			"commands":        required(stringList),
			"execute":         required(stringList),
			"on_errors":       required(stringList),
			"working_dir":     optional(cty.String),
			"suppress_stdout": optional(cty.Bool),
		}},
		"extra_arguments": {labelled: true, repeats: true, attrs: map[string]field{
			"commands":           required(stringList),
			"arguments":          optional(stringList),
			"required_var_files": optional(stringList),
			"optional_var_files": optional(stringList),
			"env_vars":           optional(cty.Map(cty.String)),
		}},
	},
}

var errorsSchema = &schema{merge: mergeIfDeep, blocks: map[string]*schema{
	"retry": {labelled: true, repeats: true, merge: mergeIfDeep, attrs: map[string]field{
		"retryable_errors":   required(stringList),
		"max_attempts":       required(cty.Number),
		"sleep_interval_sec": required(cty.Number),
	}},
	"ignore": {labelled: true, repeats: true, merge: mergeIfDeep, attrs: map[string]field{
		"ignorable_errors": required(stringList),
		"message":          orText(""),
		"signals":          anything(cty.EmptyObjectVal),
	}},
}}

var stackSchema = compile(&schema{
	attrs: map[string]field{
		"inputs":                        anything(null),
		"download_dir":                  orText(""),
		"prevent_destroy":               omitted(cty.Bool),
		"terraform_binary":              orText(""),
		"terraform_version_constraint":  orText(""),
		"terragrunt_version_constraint": orText(""),
		"iam_role":                      orText(""),
		"iam_assume_role_duration":      optional(cty.Number),
		"iam_assume_role_session_name":  orText(""),
		"iam_web_identity_token":        orText(""),
		"skip":                          omitted(cty.Bool),
		"retryable_errors":              omitted(stringList),
		"retry_max_attempts":            omitted(cty.Number),
		"retry_sleep_interval_sec":      omitted(cty.Number),
		// These two blocks may be written as attributes.
		"remote_state": omitted(cty.DynamicPseudoType),
		"generate":     omitted(cty.DynamicPseudoType),
	},
	blocks: map[string]*schema{
		"locals":    localsSchema,
		"terraform": terraformSchema,
		"errors":    errorsSchema,
		"include": {labelled: true, attrs: map[string]field{
			"path":           required(cty.String),
			"expose":         optional(cty.Bool),
			"merge_strategy": optional(cty.String),
		}},
		"remote_state": {attrs: map[string]field{
			"backend":                         required(cty.String),
			"config":                          anything(null),
			"generate":                        anything(null),
			"encryption":                      anything(null),
			"disable_init":                    orElse(cty.False),
			"disable_dependency_optimization": orElse(cty.False),
		}},
		"dependencies": {merge: mergeAlways, attrs: map[string]field{"paths": required(stringList)}},
		"dependency": {labelled: true, repeats: true, merge: mergeIfDeep, attrs: map[string]field{
			"config_path":  optional(cty.String),
			"enabled":      optional(cty.Bool),
			"skip_outputs": optional(cty.Bool),
			"mock_outputs": anything(null),
			"mock_outputs_allowed_terraform_commands": optional(stringList),
			"mock_outputs_merge_with_state":           optional(cty.Bool),
			"mock_outputs_merge_strategy_with_state":  optional(cty.String),
		}, blocks: map[string]*schema{"expansion": expansionSchema}},
		"generate": {labelled: true, nameless: true, attrs: map[string]field{
			"path":              required(cty.String),
			"if_exists":         required(cty.String),
			"contents":          required(cty.String),
			"if_disabled":       orText("skip"),
			"comment_prefix":    orText("# "),
			"disable_signature": orElse(cty.False),
			"disable":           orElse(cty.False),
			"hcl_fmt":           optional(cty.Bool),
			"mutable":           omitted(cty.Bool),
		}},
		"feature": {labelled: true, repeats: true, merge: mergeIfDeep, attrs: map[string]field{"default": anything(null)}},
		"exclude": {attrs: map[string]field{
			"if":                   required(cty.Bool),
			"actions":              required(stringList),
			"no_run":               orElse(cty.False),
			"exclude_dependencies": orElse(cty.False),
		}},
		"catalog": {freeform: true}, // it configures a command that terrace lacks, and no run
		"engine":  {freeform: true}, // parsed so that it can be refused by name
	},
})

// autoincludeSchema is that of the block in a unit. A file written by hand may have locals too.
var autoincludeSchema = compile(stackSchema.without("locals", "include", "catalog", "engine"))

var blueprintSchema = newBlueprintSchema()

// partsSchema is that of what adds blocks to a blueprint: an included file, or an autoinclude.
var partsSchema = blueprintSchema.blocks["stack"].blocks["autoinclude"]

func newBlueprintSchema() *schema {
	component := func(autoinclude *schema) *schema {
		return &schema{labelled: true, attrs: map[string]field{
			"source":                  required(cty.String),
			"path":                    required(cty.String),
			"values":                  anything(null),
			"no_dot_terragrunt_stack": optional(cty.Bool),
			"no_validation":           optional(cty.Bool),
			"enabled":                 omitted(cty.Bool),
			catalogAttr:               omitted(cty.Bool),
			"mutable":                 omitted(cty.Bool),
		}, blocks: map[string]*schema{"expansion": expansionSchema, "autoinclude": autoinclude}}
	}
	parts := &schema{}
	parts.blocks = map[string]*schema{"unit": component(autoincludeSchema), "stack": component(parts)}
	whole := parts.without()
	whole.blocks["locals"] = localsSchema
	whole.blocks["include"] = &schema{labelled: true, attrs: map[string]field{"path": required(cty.String)}}
	return compile(whole)
}

// without returns a copy of s, not yet compiled, that lacks some kinds of block.
func (s *schema) without(kinds ...string) *schema {
	blocks := maps.Clone(s.blocks)
	maps.DeleteFunc(blocks, func(kind string, _ *schema) bool { return slices.Contains(kinds, kind) })
	return &schema{attrs: s.attrs, blocks: blocks}
}

// sections are the parts of a stack file that merge through includes.
var sections = slices.DeleteFunc(stackSchema.names(), func(name string) bool {
	return name == "locals" || name == "include" || name == "catalog" || name == "engine"
})

func (s *schema) names() []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(s.attrs)), maps.Keys(s.blocks))
	slices.Sort(names)
	return slices.Compact(names)
}

func compile(s *schema) *schema {
	if s.body != nil { // it is shared, or holds itself
		return s
	}
	s.body = &hcl.BodySchema{}
	for _, name := range s.names() {
		if f, ok := s.attrs[name]; ok {
			s.body.Attributes = append(s.body.Attributes, hcl.AttributeSchema{Name: name, Required: f.required})
		}
		if child, ok := s.blocks[name]; ok {
			header := hcl.BlockHeaderSchema{Type: name}
			if compile(child).labelled {
				header.LabelNames = []string{"name"}
			}
			s.body.Blocks = append(s.body.Blocks, header)
		}
	}
	return s
}
