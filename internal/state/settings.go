package state

import (
	"fmt"
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/terrace-iac/terrace/internal/value"
)

// settings hands out a backend's settings as Go values, converted as the engine would. An absent or
// null one is the zero value. It keeps the first mistake, and knows which settings nobody asked for.
type settings struct {
	prefix   string // of the names, in a nested object
	values   map[string]cty.Value
	asked    map[string]bool
	children []*settings
	err      *error // shared with the children
}

func newSettings(values map[string]cty.Value) *settings {
	return &settings{values: values, asked: map[string]bool{}, err: new(error)}
}

func (s *settings) has(name string) bool {
	return !s.values[name].IsNull()
}

// fail never quotes the value, which may be a secret.
func (s *settings) fail(name, want string) {
	if *s.err == nil {
		*s.err = fmt.Errorf("the backend setting %q must be %s", s.prefix+name, want)
	}
}

func (s *settings) get(name string, kind cty.Type, want string) (cty.Value, bool) {
	s.asked[name] = true
	if !s.has(name) {
		return cty.NilVal, false
	}
	converted, err := convert.Convert(value.Plain(s.values[name]), kind)
	if err != nil || !converted.IsWhollyKnown() {
		s.fail(name, want)
		return cty.NilVal, false
	}
	return converted, true
}

func (s *settings) text(name string) string {
	if v, ok := s.get(name, cty.String, "a string"); ok {
		return v.AsString()
	}
	return ""
}

// textOr is for a setting whose empty string differs from its default.
func (s *settings) textOr(name, fallback string) string {
	if !s.has(name) {
		return fallback
	}
	return s.text(name)
}

func (s *settings) flag(name string) bool {
	v, ok := s.get(name, cty.Bool, "true or false")
	return ok && v.True()
}

func (s *settings) list(name string) []string {
	var list []string
	v, _ := s.get(name, cty.List(cty.String), "a list of strings")
	for _, item := range value.Items(v) {
		if !item.IsNull() {
			list = append(list, item.AsString())
		}
	}
	return list
}

func (s *settings) pairs(name string) map[string]string {
	pairs := map[string]string{}
	v, _ := s.get(name, cty.Map(cty.String), "a map of strings")
	for key, member := range value.Members(v) {
		if !member.IsNull() {
			pairs[key] = member.AsString()
		}
	}
	return pairs
}

// nested returns the members of an object, or of a block that was read as a list of one.
func (s *settings) nested(name string) *settings {
	v, ok := s.get(name, cty.DynamicPseudoType, "an object")
	if items := value.Items(v); len(items) == 1 {
		v = items[0]
	}
	if ok && !value.IsMapping(v) {
		s.fail(name, "an object")
	}
	child := &settings{prefix: s.prefix + name + ".", values: value.Members(v), asked: map[string]bool{}, err: s.err}
	s.children = append(s.children, child)
	return child
}

// ignore declares settings that make no difference to the caller.
func (s *settings) ignore(names ...string) {
	for _, name := range names {
		s.asked[name] = true
	}
}

// unasked returns the names of the settings that are set and were neither read nor ignored.
func (s *settings) unasked() []string {
	var names []string
	for _, name := range slices.Sorted(maps.Keys(s.values)) {
		if s.has(name) && !s.asked[name] {
			names = append(names, s.prefix+name)
		}
	}
	for _, child := range s.children {
		names = append(names, child.unasked()...)
	}
	return names
}
