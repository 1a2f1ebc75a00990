package drift

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/module"
	"github.com/terrace-iac/terrace/internal/plan"
	"github.com/terrace-iac/terrace/internal/secret"
	"github.com/terrace-iac/terrace/internal/value"
)

// A classifier works on a stack's plan, with every secret in it marked.
type classifier struct {
	Stack
	drift, changes []plan.Change
	// relocated holds the addresses whose planned values named the folder of the plan.
	relocated map[string]bool
	secrets   secret.Masker
	key       string
	naming    map[string][]*object // nil until it is needed
}

func newClassifier(s Stack) *classifier {
	c := &classifier{Stack: s, relocated: map[string]bool{}}
	if c.Mask == nil {
		c.Mask = func(text string) string { return text }
	}
	if s.State != nil {
		c.key = s.State.Lineage
	}
	for _, change := range slices.Concat(s.Plan.Drift, s.Plan.Changes) {
		c.secrets.Add(change.Before)
		c.secrets.Add(change.After)
	}
	for _, drift := range s.Plan.Drift {
		if drift.Action != plan.Move && drift.Deposed == "" {
			drift.Before, drift.After = c.conceal(drift.Before), c.conceal(drift.After)
			c.drift = append(c.drift, drift)
		}
	}
	for _, change := range s.Plan.Changes {
		if change.Action != plan.Read {
			change.Before, change.After = c.conceal(change.Before), c.conceal(c.relocate(change.Address, change.After))
			c.changes = append(c.changes, change)
		}
	}
	return c
}

func (c *classifier) hide(text string) string { return c.secrets.Mask(c.Mask(text)) }

// conceal marks what repeats a secret, as an upstream's does, or an attribute that copies another.
func (c *classifier) conceal(v cty.Value) cty.Value {
	return mapLeaves(v, func(leaf cty.Value) cty.Value {
		if written := "= " + string(value.JSON(leaf)); c.hide(written) != written {
			return leaf.Mark(value.Sensitive)
		}
		return leaf
	})
}

// relocate gives absolute paths as an apply would have them.
func (c *classifier) relocate(address string, v cty.Value) cty.Value {
	if c.PlannedIn == "" {
		return v
	}
	return mapLeaves(v, func(leaf cty.Value) cty.Value {
		if !strings.Contains(text(leaf), c.PlannedIn) {
			return leaf
		}
		c.relocated[address] = true
		return cty.StringVal(strings.ReplaceAll(text(leaf), c.PlannedIn, c.AppliedIn)).WithSameMarks(leaf)
	})
}

func find(changes []plan.Change, address string) (plan.Change, bool) {
	i := slices.IndexFunc(changes, func(c plan.Change) bool { return c.Address == address && c.Deposed == "" })
	if i < 0 {
		return plan.Change{}, false
	}
	return changes[i], true
}

// A resource is one that the refresh found changed.
type resource struct {
	plan.Change
	code *module.Resource
	// planned is what the next apply makes of After, and replaced whether it makes a new object.
	planned  cty.Value
	replaced bool
}

var details = map[Class]string{
	WouldRevert: "changed outside; the next apply undoes that",
	Silent:      "changed outside; no plan shows it",
	Ignored:     "changed outside, under ignore_changes",
}

// outside returns the findings for what was done to one resource outside the code.
func (c *classifier) outside(drift plan.Change) (findings []Finding) {
	r := resource{Change: drift, code: c.Code[drift.Address], planned: drift.After}
	change, planned := find(c.changes, drift.Address)
	switch {
	case drift.Action == plan.Delete && planned && (change.Action == plan.Create || change.Action == plan.Replace):
		return []Finding{{
			Address: drift.Address, Class: WouldRevert, Detail: "deleted outside; the next apply creates it again",
			Digest: digest(c.key, drift.Address+" deleted", member(drift.Before, "id")),
		}}
	case drift.Action == plan.Delete, change.Action == plan.Delete, change.Action == plan.Forget:
		return nil // the code has given it up
	case change.Action == plan.Update || change.Action == plan.Replace:
		r.planned, r.replaced = change.After, change.Action == plan.Replace
	}
	byClass := map[Class][]difference{}
	for _, d := range withoutByproducts(c.changedOutside(r)) {
		if class, ok := c.classOf(r, d); ok {
			byClass[class] = append(byClass[class], d)
		}
	}
	for _, class := range classes {
		if found := byClass[class]; len(found) > 0 {
			f := Finding{Address: r.Address, Class: class, Detail: details[class], Attributes: c.attributes(r.Address, found, r.planned)}
			if class == WouldRevert && r.replaced {
				f.Detail = "changed outside; the next apply replaces it"
			}
			for i, d := range found {
				f.Attributes[i].code = c.hide(c.codeFor(r, d, class))
			}
			findings = append(findings, f)
		}
	}
	return findings
}

// changedOutside returns a resource's differences from its state, less the echoes.
func (c *classifier) changedOutside(r resource) (found []difference) {
	for _, name := range keysOf(value.Members(r.Before), value.Members(r.After)) {
		at := place{}.member(name)
		before, after := at.in(r.Before), at.in(r.After)
		if same(before, after) {
			continue
		}
		if len(known(differences(at, after, at.in(r.planned)))) == 0 { // else the code has a say in it
			after = c.withoutEchoes(r.Change, name, before, after)
		}
		found = append(found, differences(at, before, after)...)
	}
	return found
}

func known(found []difference) []difference {
	return lists.Filter(found, func(d difference) bool { return d.after.IsKnown() })
}

// classOf is false for a difference that the code agrees with.
func (c *classifier) classOf(r resource, d difference) (Class, bool) {
	switch {
	case c.undoes(r, d):
		return WouldRevert, true
	case r.ignores(d):
		return Ignored, true
	case d.kind == reordered, isClock(d), r.code.Sets(d.steps, d.in(r.After)):
		return "", false
	}
	return Silent, true
}

// undoes reports whether the next apply takes a difference away.
func (c *classifier) undoes(r resource, d difference) bool {
	planned := d.in(r.planned)
	switch {
	case !planned.IsKnown():
		// Without the states, what a replacement takes away could be an echo.
		return (r.replaced && c.State != nil && !r.ignores(d)) || r.code.HasArgument(d.steps[0])
	case d.kind == changed && isZero(d.before) && isZero(d.after): // a tag with no value came or went
		return planned.IsNull() != d.after.IsNull() || !isZero(planned)
	case d.kind == changed:
		return canonical(planned) != canonical(d.after)
	case same(planned, d.in(r.After)):
		return false
	case d.kind == gained:
		return count(planned, d.after) < count(d.in(r.After), d.after)
	case d.kind == lost:
		return count(planned, d.before) > count(d.in(r.After), d.before) || !planned.IsWhollyKnown()
	}
	return true
}

func (r resource) ignores(d difference) bool {
	ignored := func(d difference) bool {
		steps := slices.Clone(d.steps)
		if len(steps) > 0 && copies[steps[0]] != "" {
			steps[0] = copies[steps[0]]
		}
		return slices.ContainsFunc(r.code.Ignored(), func(path []string) bool { return d.under(path) || place{steps: steps}.under(path) })
	}
	if ignored(d) || d.kind == changed {
		return ignored(d)
	}
	// A path with an index makes a list of the sequence.
	was, is := value.Items(d.in(r.Before)), value.Items(d.in(r.After))
	var inner []difference
	for i := range min(len(was), len(is)) {
		inner = append(inner, differences(d.item(i), was[i], is[i])...)
	}
	return len(was) == len(is) && len(inner) > 0 && !slices.ContainsFunc(inner, func(d difference) bool { return !ignored(d) })
}

// copies names, for attributes that a provider derives from another, that other.
var copies = map[string]string{"tags_all": "tags", "effective_labels": "labels", "terraform_labels": "labels"}

// stamps change whenever anything else does.
var stamps = strings.Fields("version etag fingerprint label_fingerprint generation last_modified last_modified_date last_updated_date updated_at update_time")

// clockName matches the read-only times that move on by themselves.
var clockName = regexp.MustCompile(`^(latest|earliest)_restor|^(last|next)_(accessed|used|seen|heartbeat|run|backup|snapshot|rotat|login|sync)|_last_used$`)

func isClock(d difference) bool {
	_, err := time.Parse(time.RFC3339, text(d.after))
	return err == nil && clockName.MatchString(d.steps[len(d.steps)-1])
}

// withoutByproducts leaves out what only follows from another of the differences.
func withoutByproducts(found []difference) []difference {
	isStamp := func(d difference) bool { return slices.Contains(stamps, d.steps[0]) }
	onlyStamps := !slices.ContainsFunc(found, func(d difference) bool { return !isStamp(d) })
	return slices.DeleteFunc(slices.Clone(found), func(d difference) bool {
		return (isStamp(d) && !onlyStamps && !isVersionNumber(d)) || slices.ContainsFunc(found, func(origin difference) bool {
			return origin.steps[0] == copies[d.steps[0]] && slices.Equal(origin.steps[1:], d.steps[1:])
		})
	})
}

// isVersionNumber tells the version of a cluster, which someone chooses, from a counter.
func isVersionNumber(d difference) bool {
	return d.steps[0] == "version" && strings.Contains(text(d.after), ".")
}

// attributes words differences. What took the place of a secret, or is to give way to one, is
// taken for a secret too.
func (c *classifier) attributes(address string, found []difference, planned cty.Value) []Attribute {
	secrets := map[string]bool{}
	for _, d := range found {
		secrets[d.text] = secrets[d.text] || d.before.ContainsMarked() || d.after.ContainsMarked() || d.in(planned).ContainsMarked()
	}
	list := make([]Attribute, len(found))
	for i, d := range found {
		a := Attribute{Path: d.text, Digest: digest(c.key, address+" "+d.text, d.after)}
		if d.kind == lost {
			a.Digest = digest(c.key, address+" "+d.text+" lost", d.before)
		}
		if d.kind == gained || d.kind == lost {
			a.Path, d.before, d.after = a.Path+"[]", pruned(d.before), pruned(d.after)
		}
		a.Path, a.Before, a.After = c.Mask(a.Path), c.show(d.before, secrets[d.text]), c.show(d.after, secrets[d.text])
		list[i] = a
	}
	return list
}

func (c *classifier) show(v cty.Value, isSecret bool) string {
	switch {
	case !v.IsKnown():
		return value.UnknownText
	case isSecret && !v.IsNull():
		return value.SensitiveText
	}
	return c.hide(string(value.Display(v)))
}
