package secret

import (
	"maps"
	"regexp"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/value"
)

// Level says what the code tells of a value.
type Level int

// The levels. Their numbers are stored.
const (
	// Plain follows from the code and from inputs that are no secrets.
	Plain Level = iota
	// Unsure comes from a provider or a file, which may echo a secret.
	Unsure
	// Secret is one, or is derived from one.
	Secret
)

// Place is a resource block, an output, or a part of one. All instances of a block share a Place, and
// so do all items of a list. nil is a plain one.
type Place struct {
	// Level is that of all but the Members. A Secret has none.
	Level   Level             `json:"level,omitempty"`
	Members map[string]*Place `json:"members,omitempty"`
	// Keys is set for a resource or a module call whose instance keys are secrets.
	Keys bool `json:"keys,omitempty"`
}

var (
	unsure = &Place{Level: Unsure}
	whole  = &Place{Level: Secret}
)

func (p *Place) level() Level {
	if p == nil {
		return Plain
	}
	return p.Level
}

func (p *Place) members() map[string]*Place {
	if p == nil {
		return nil
	}
	return p.Members
}

// At returns the place of a member.
func (p *Place) At(name string) *Place {
	switch member, named := p.members()[name]; {
	case named:
		return member
	case p.level() == Secret:
		return whole
	case p.level() == Unsure:
		return unsure
	}
	return nil
}

func (p *Place) step(step cty.PathStep) *Place {
	switch step := step.(type) {
	case cty.GetAttrStep:
		return p.At(step.Name)
	case cty.IndexStep:
		if key, _ := step.Key.Unmark(); key.Type() == cty.String && key.IsKnown() && !key.IsNull() {
			return p.At(key.AsString())
		}
	}
	return p
}

// HasSecret reports whether a secret reaches any part of the place.
func (p *Place) HasSecret() bool {
	for _, member := range p.members() {
		if member.HasSecret() {
			return true
		}
	}
	return p.level() == Secret
}

// Member returns the place of a member, to be added to.
func (p *Place) Member(name string) *Place {
	if p.Level == Secret {
		return &Place{}
	}
	if p.Members == nil {
		p.Members = map[string]*Place{}
	}
	if p.Members[name] == nil {
		p.Members[name] = &Place{}
	}
	return p.Members[name]
}

// Raise sets the level, unless it is higher.
func (p *Place) Raise(level Level) {
	if p.Level = max(p.Level, level); p.Level == Secret {
		p.Members = nil
	}
}

// Take notes a value that goes to the place: what is marked is secret, and what is unknown unsure.
func (p *Place) Take(v cty.Value) {
	switch {
	case v.IsMarked():
		p.Raise(Secret)
	case !v.IsKnown():
		p.Raise(Unsure)
	}
	if p.Level == Secret {
		return
	}
	for name, member := range value.Members(v) {
		if member.ContainsMarked() || !member.IsWhollyKnown() {
			p.Member(name).Take(member)
		}
	}
	for _, item := range value.Items(v) {
		p.Take(item)
	}
}

// Join adds all of another place.
func (p *Place) Join(other *Place) {
	p.Raise(other.level())
	p.Keys = p.Keys || (other != nil && other.Keys)
	for name, member := range other.members() {
		p.Member(name).Join(member)
	}
}

// Places is where secrets go in a stack, by addresses without keys: "module.db.aws_db_instance.main",
// "data.http.login", "output.url". It has every block of the code, and an entry such as "module.db"
// for each call. nil means that no secret goes into the module.
type Places map[string]*Place

// Providers is the entry for the settings of all provider blocks.
const Providers = "provider"

// Moved returns the place that an instance has brought along from its former address, if that is known.
func (all Places) Moved(from, to string) Places {
	if place, known := all[instanceKey.ReplaceAllString(from, "")]; known {
		return Places{instanceKey.ReplaceAllString(to, ""): place}
	}
	return nil
}

// Carried returns the places of an instance that goes to another stack, with its secret keys.
func (all Places) Carried(from, to string) Places {
	if all == nil {
		return nil
	}
	carried := Places{}
	carried.Entry(instanceKey.ReplaceAllString(to, "")).Join(all.Of(from))
	shown := all.withoutSecretKeys(from)
	for _, at := range instanceKey.FindAllStringIndex(to, -1) {
		if key := to[at[0]:at[1]]; strings.Count(from, key) > strings.Count(shown, key) {
			carried.Entry(instanceKey.ReplaceAllString(to[:at[0]], "")).Keys = true
		}
	}
	return carried
}

// Entry returns the place at an address without keys, to be added to.
func (all Places) Entry(address string) *Place {
	if all[address] == nil {
		all[address] = &Place{}
	}
	return all[address]
}

// With returns new Places that hold all of both.
func (all Places) With(others Places) Places {
	if all == nil && others == nil {
		return nil
	}
	joined := Places{}
	for _, some := range []Places{all, others} {
		for address, place := range some {
			joined.Entry(address).Join(place)
		}
	}
	return joined
}

// HasSecret reports whether a secret reaches any place.
func (all Places) HasSecret() bool {
	for place := range maps.Values(all) {
		if place.HasSecret() || place.Keys {
			return true
		}
	}
	return false
}

// Of returns the place of an instance or an output. A block that the code no longer has takes the
// level of the call that it was in. In the root module it is a secret: there is no telling what it held.
func (all Places) Of(address string) *Place {
	if all == nil {
		return unsure
	}
	address = instanceKey.ReplaceAllString(address, "")
	if place, ok := all[address]; ok {
		return place
	}
	for end := len(address); end > 0; end = strings.LastIndexByte(address[:end], '.') {
		if call, ok := all[address[:end]]; ok {
			return call.At("")
		}
	}
	return whole
}

const (
	keySyntax     = `\[(?:\d+|"(?:[^"\\\n]|\\.)*")\]`
	stepSyntax    = `[\pL_][\pL\pN_-]*(?:` + keySyntax + `)?`
	addressSyntax = stepSyntax + `(?:\.` + stepSyntax + `)+`
)

var (
	instanceKey = regexp.MustCompile(keySyntax)
	anyAddress  = regexp.MustCompile(colour.String() + "|" + addressSyntax) // a colour ends in a letter
)

func (all Places) withoutSecretKeys(address string) string {
	var shown, block strings.Builder
	rest := 0
	for _, at := range instanceKey.FindAllStringIndex(address, -1) {
		names, key := address[rest:at[0]], address[at[0]:at[1]]
		block.WriteString(names)
		if place := all[block.String()]; key[1] == '"' && place != nil && place.Keys {
			key = `["` + value.SensitiveText + `"]`
		}
		shown.WriteString(names + key)
		rest = at[1]
	}
	return shown.String() + address[rest:]
}
