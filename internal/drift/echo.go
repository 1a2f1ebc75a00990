package drift

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/plan"
	"github.com/terrace-iac/terrace/internal/state"
	"github.com/terrace-iac/terrace/internal/value"
)

// An echo is an attribute that reports what another resource manages: a group's ingress, where the
// rules are resources of their own. The state learns of it one refresh late, so it looks like drift.
// Only a part counts as the source: a resource that names the echoing one.

// An object is a managed resource as it is now.
type object struct {
	address, kind string
	members       map[string]cty.Value
	leaves        map[string]bool
}

// echoing lists the attributes that are known to echo. When the code drops a part, they lose what
// no resource is left to explain. Had someone removed a part by hand, that part would say so.
var echoing = strings.Fields(`ingress egress route managed_policy_arns inline_policy policy ebs_block_device
	load_balancers target_group_arns traffic_source security_rule subnet`)

// withoutEchoes returns an attribute as it would be now, had no other resource changed it.
func (c *classifier) withoutEchoes(r plan.Change, name string, before, after cty.Value) cty.Value {
	parts, plain := c.partsOf(r), value.Plain(after)
	isEchoing := slices.Contains(echoing, name)
	if isEchoing && isZero(after) || slices.ContainsFunc(parts, func(p *object) bool { return p.isFor(typeOf(r.Address), name, plain) }) {
		return before
	}
	if !value.IsSequence(after) {
		if isCountOf(parts, name, plain) || slices.ContainsFunc(parts, func(p *object) bool { return p.gives(name, plain) }) {
			return before
		}
		return after
	}
	parts = slices.DeleteFunc(parts, func(p *object) bool { return !p.faces(name) })
	rest, explained := value.Items(before), false
	for _, item := range without(value.Items(after), rest) {
		left := unexplained(item, parts)
		if explained = explained || !same(left, item); !left.IsNull() {
			rest = append(rest, left)
		}
	}
	if !explained && !isEchoing {
		return after
	}
	return cty.TupleVal(rest).WithSameMarks(after)
}

// partsOf returns the resources that name r by its id, ARN or name.
func (c *classifier) partsOf(r plan.Change) (parts []*object) {
	if c.naming == nil {
		c.naming = byWhatTheyName(c.readObjects())
	}
	seen := map[*object]bool{}
	for _, key := range ownNames {
		for _, o := range c.naming[text(member(r.After, key))] {
			if o.address != r.Address && !seen[o] {
				parts, seen[o] = append(parts, o), true
			}
		}
	}
	return parts
}

var ownNames = []string{"id", "arn", "name"}

func byWhatTheyName(objects []*object) map[string][]*object {
	naming := map[string][]*object{}
	for _, o := range objects {
		for key, v := range o.members {
			if name := text(v); name != "" && !slices.Contains(ownNames, key) && key != "description" && !isPeer(key) {
				naming[name] = append(naming[name], o)
			}
		}
		for _, role := range value.Items(member(cty.ObjectVal(o.members), "roles")) { // one attachment for many
			naming[text(role)] = append(naming[text(role)], o)
		}
	}
	return naming
}

// isPeer is true of the attributes by which a rule names the other end.
func isPeer(key string) bool {
	return strings.HasPrefix(key, "source_") || strings.HasPrefix(key, "referenced_")
}

func (c *classifier) readObjects() (objects []*object) {
	for i, state := range append([]*state.State{c.State}, c.Downstream...) {
		if state == nil {
			continue
		}
		for _, r := range state.Resources {
			v, err := value.FromJSON(r.Attributes)
			o := &object{kind: r.Type}
			if i == 0 {
				o.address = r.Address
			}
			if drift, ok := find(c.drift, o.address); ok {
				v = value.Plain(drift.After)
			}
			if r.Managed && err == nil {
				o.members, o.leaves = value.Members(v), leaves(map[string]bool{}, v)
				objects = append(objects, o)
			}
		}
	}
	return objects
}

// isFor reports whether o exists to manage one attribute of a resource, as aws_s3_bucket_versioning
// does. A change to that attribute then shows in o, in o's own terms.
func (o *object) isFor(kind, name string, v cty.Value) bool {
	aspect, ok := strings.CutPrefix(o.kind, kind+"_")
	if items := value.Items(v); !ok || slices.Contains(echoing, name) && len(items) > 0 || len(items) > 0 && !value.IsMapping(items[0]) {
		return false
	}
	const stem = 9 // of acceleration and accelerate
	a, b := firstWord(aspect), firstWord(name)
	return a[:min(len(a), stem)] == b[:min(len(b), stem)] || a == "acl" && b == "grant"
}

func firstWord(name string) string {
	word, _, _ := strings.Cut(name, "_")
	return word
}

// isCountOf reports whether v counts no more than there are parts, as attachment_count does.
func isCountOf(parts []*object, name string, v cty.Value) bool {
	noun, ok := strings.CutSuffix(name, "_count")
	if !ok || v.Type() != cty.Number || v.IsNull() {
		return false
	}
	counted := lists.Filter(parts, func(o *object) bool { return strings.HasSuffix(o.kind, "_"+noun) })
	return (len(counted) > 0 || noun == "attachment") && v.LessThanOrEqualTo(cty.NumberIntVal(int64(len(counted)))).True()
}

// gives reports whether a single value comes from o.
func (o *object) gives(name string, v cty.Value) bool {
	if text(v) == "" {
		return false
	}
	if own, ok := o.members[name]; ok && same(own, v) || distinctive(canonical(v)) && o.leaves[canonical(v)] {
		return true
	}
	for _, own := range o.members { // a host name that spells out an address
		if _, err := netip.ParseAddr(text(own)); err == nil && strings.Contains(text(v), "-"+strings.ReplaceAll(text(own), ".", "-")+".") {
			return true
		}
	}
	return false
}

// distinctive reports whether a canonical text is unlikely to turn up twice by chance.
func distinctive(leaf string) bool {
	const shortest = len(`"1.1.1.1"`)
	return len(leaf) >= shortest && strings.ContainsAny(leaf, "0123456789:/")
}

// faces keeps a rule for one direction from explaining its twin in the other.
func (o *object) faces(name string) bool {
	if name != "ingress" && name != "egress" {
		return true
	}
	if flag, ok := o.members["egress"]; ok && flag.Type() == cty.Bool {
		return isZero(flag) == (name == "ingress")
	}
	return strings.Contains(o.kind, "_"+name) || o.leaves[`"`+name+`"`]
}

// unexplained returns what of an item no part accounts for, or null. A provider merges the rules
// that share their ports into one item, so each address in it needs a part of its own.
func unexplained(item cty.Value, parts []*object) cty.Value {
	plain := value.Plain(item)
	if !value.IsMapping(item) {
		if slices.ContainsFunc(parts, func(o *object) bool { return o.leaves[canonical(plain)] }) {
			return null
		}
		return item
	}
	if slices.ContainsFunc(parts, func(o *object) bool { return o.is(plain) }) {
		return null
	}
	fitting := lists.Filter(parts, func(o *object) bool { return o.fits(plain) })
	if len(fitting) == 0 {
		return item
	}
	members, left := value.Members(item), false
	for key, v := range members {
		switch {
		case key == "self" && slices.ContainsFunc(fitting, (*object).allowsOwnGroup):
			members[key] = cty.False
		case key == "self":
			left = left || !isZero(v)
		case value.IsSequence(v):
			others := slices.DeleteFunc(value.Items(v), func(inner cty.Value) bool { return unexplained(inner, fitting).IsNull() })
			members[key], left = cty.TupleVal(others).WithSameMarks(v), left || len(others) > 0
		}
	}
	if !left {
		return null
	}
	return cty.ObjectVal(members).WithSameMarks(item)
}

// is reports whether an item names o, or what o attaches, by id.
func (o *object) is(item cty.Value) bool {
	return slices.ContainsFunc([]string{"id", "volume_id"}, func(key string) bool {
		own, ok := o.members[key]
		return ok && text(own) != "" && strings.EqualFold(text(own), text(member(item, key)))
	})
}

// fits reports whether o has all the single values of an item: under the same name, if it has that.
func (o *object) fits(item cty.Value) bool {
	set := false
	for key, v := range value.Members(item) {
		if key == "self" || value.IsSequence(v) {
			continue
		}
		own, named := o.members[key]
		if !named && key == "protocol" {
			own, named = o.members["ip_protocol"]
		}
		if named && spelling(key, own) != spelling(key, v) || !named && !isZero(v) && !o.leaves[canonical(v)] {
			return false
		}
		set = set || !isZero(v)
	}
	return set
}

func (o *object) allowsOwnGroup() bool {
	group := cty.ObjectVal(o.members)
	for key, v := range o.members {
		if key == "self" && !isZero(v) || isPeer(key) && text(v) != "" && same(v, member(group, "security_group_id")) {
			return true
		}
	}
	return false
}

var protocols = map[string]string{`"all"`: `"-1"`, `"1"`: `"icmp"`, `"6"`: `"tcp"`, `"17"`: `"udp"`, `"58"`: `"icmpv6"`}

// spelling gives one text for the ways to write a protocol, and "any port".
func spelling(key string, v cty.Value) string {
	written := canonical(v)
	if name, ok := protocols[strings.ToLower(written)]; ok && key == "protocol" {
		return name
	}
	switch {
	case key == "protocol":
		return strings.ToLower(written)
	case strings.HasSuffix(key, "_port") && written == "-1":
		return ""
	}
	return written
}
