package pipeline

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/gohcl"

	"github.com/terrace-iac/terrace/internal/diag"
)

// settings is the ci block, for one system.
type settings struct {
	branch, schedule, install, file string
	// paths, unless empty, are the files and folders in which a commit counts.
	paths      []string
	pathsRange hcl.Range
	comment    bool
	// These are GitHub's. With approvalByHand, a protected stage is applied only by a run that was started for it.
	actions                                  map[string]string
	enterprise, environments, approvalByHand bool
	// approvers is Azure's.
	approvers []string

	everyJob additions
	team     map[*stage]roles
}

type roles struct{ plan, apply additions }

var (
	ciSchema = &hcl.BodySchema{
		Attributes: attributes("branch", "schedule", "install", "paths", "comment"),
		Blocks:     []hcl.BlockHeaderSchema{{Type: "github"}, {Type: "gitlab"}, {Type: "azure"}, {Type: "atlantis"}},
	}
	ownAttributes  = map[string][]string{"github": {"actions", "enterprise_server", "environments", "approval"}, "azure": {"approvers"}}
	roleAttributes = map[string][]string{"azure": {"service_connection", "variable_group"}}

	// A branch or a path stands in patterns and expressions of all systems, so it must be plain.
	plainPath = regexp.MustCompile(`^[\w.][\w.-]*(/[\w.-]+)*$`)
	cron      = regexp.MustCompile(`^([\w*,/-]+ ){4}[\w*,/-]+$`)
	actionRef = regexp.MustCompile(`^[\w./-]+$`)
)

func attributes(names ...string) []hcl.AttributeSchema {
	return each(names, func(name string) hcl.AttributeSchema { return hcl.AttributeSchema{Name: name} })
}

// A reader keeps the first problem that it meets.
type reader struct{ err error }

func (r *reader) note(diags hcl.Diagnostics) { r.err = cmp.Or(r.err, diag.From(diags)) }

func (r *reader) fail(place hcl.Range, summary, detail string) {
	r.err = cmp.Or(r.err, diag.At(place, summary, detail))
}

// content returns a body's attributes, and its blocks by type.
func (r *reader) content(body hcl.Body, schema *hcl.BodySchema) (hcl.Attributes, map[string]hcl.Body) {
	content, diags := body.Content(schema)
	r.note(diags)
	blocks := map[string]hcl.Body{}
	for _, block := range content.Blocks {
		if blocks[block.Type] != nil {
			r.fail(block.DefRange, "Duplicate "+block.Type+" block", "Join the two.")
		}
		blocks[block.Type] = block.Body
	}
	return content.Attributes, blocks
}

// read decodes an attribute, if it is there, and fails with the rule unless the result is valid.
func read[T any](r *reader, attribute *hcl.Attribute, into *T, valid func(T) bool, rule string) {
	if attribute == nil {
		return
	}
	if r.note(gohcl.DecodeExpression(attribute.Expr, nil, into)); valid != nil && !valid(*into) {
		r.fail(attribute.Expr.Range(), "Invalid "+attribute.Name, rule)
	}
}

func isPlainPath(name string) bool {
	return plainPath.MatchString(name) && !strings.Contains(name, "..") && name != "." && path.Clean(name) == name
}

func readSettings(body hcl.Body, system System, stages []*stage) (settings, error) {
	const plain = "letters, digits and . _ - /"
	s, r := settings{branch: "main", schedule: "17 5 * * *", file: system.file, comment: true, environments: true}, &reader{}
	attrs, blocks := r.content(body, ciSchema)
	read(r, attrs["branch"], &s.branch, isPlainPath, "Name one branch, in "+plain+".")
	read(r, attrs["schedule"], &s.schedule, func(text string) bool { return text == "" || cron.MatchString(text) },
		`Give the five fields of cron, in UTC, like "17 5 * * *", or "" for no drift jobs.`)
	read(r, attrs["comment"], &s.comment, nil, "")
	read(r, attrs["install"], &s.install, nil, "")
	read(r, attrs["paths"], &s.paths, func(paths []string) bool { return !slices.Contains(each(paths, isPlainPath), false) },
		`List files and folders from the top of the repository, like "infra", in `+plain+".")
	if len(s.paths) > 0 {
		s.pathsRange = attrs["paths"].Range
	}

	attrs, blocks = r.content(cmp.Or(blocks[system.Name], hcl.EmptyBody()), &hcl.BodySchema{
		Attributes: attributes(slices.Concat(additionNames, []string{"file"}, ownAttributes[system.Name])...),
		Blocks:     []hcl.BlockHeaderSchema{{Type: "plan"}, {Type: "apply"}},
	})
	read(r, attrs["file"], &s.file, isPlainPath, "Name a file from the top of the repository, in "+plain+".")
	read(r, attrs["approvers"], &s.approvers, nil, "")
	read(r, attrs["enterprise_server"], &s.enterprise, nil, "")
	read(r, attrs["environments"], &s.environments, nil, "")
	var approval string
	read(r, attrs["approval"], &approval, func(how string) bool { return how == "manual" || (how == "reviewers" && s.environments) },
		`Give "manual", or "reviewers", which needs environments.`)
	s.approvalByHand = approval == "manual" || !s.environments
	read(r, attrs["actions"], &s.actions, validActions, fmt.Sprintf("Map any of %s, %s and %s to a tag or a commit.", checkoutAction, uploadAction, downloadAction))

	s.everyJob, s.team = r.additions(attrs, nil, system), map[*stage]roles{}
	schema := &hcl.BodySchema{Attributes: attributes(slices.Concat(additionNames, roleAttributes[system.Name])...)}
	plan, _ := r.content(cmp.Or(blocks["plan"], hcl.EmptyBody()), schema)
	apply, _ := r.content(cmp.Or(blocks["apply"], hcl.EmptyBody()), schema)
	for _, st := range stages {
		s.team[st] = roles{r.additions(plan, st, system), r.additions(apply, st, system)}
	}
	return s, r.err
}

func validActions(actions map[string]string) bool {
	for name, ref := range actions {
		if actionVersions[name] == "" || !actionRef.MatchString(ref) {
			return false
		}
	}
	return true
}

// triggerPaths returns the paths that start a run, each also with a pattern for what is below it.
func (s settings) triggerPaths(below string) []string {
	if len(s.paths) == 0 {
		return nil
	}
	patterns := []string{s.file}
	for _, name := range s.paths {
		patterns = append(patterns, name, name+below)
	}
	return slices.Compact(patterns)
}
