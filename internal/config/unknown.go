package config

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
)

// Unknown is a setting, other than an input, that an unknown value reaches.
type Unknown struct {
	Part  Part
	Range hcl.Range
	Uses  []Use
}

// Part names a group of settings.
type Part string

// The parts that an unknown value can reach.
const (
	PartSource    Part = "the source"
	PartBackend   Part = "the backend settings"
	PartGenerated Part = "generated code"
	PartArguments Part = "extra_arguments"
	PartHook      Part = "a hook"
	PartSettings  Part = "the stack's settings"
)

// HasUnknown reports whether an unknown reaches one of the parts.
func (c *Config) HasUnknown(parts ...Part) bool {
	return slices.ContainsFunc(c.Unknowns, func(u Unknown) bool { return slices.Contains(parts, u.Part) })
}

// HasUnknownArguments reports whether an unknown reaches any extra_arguments block.
func (c *Config) HasUnknownArguments() bool {
	return slices.ContainsFunc(c.ExtraArgs, func(x ExtraArgs) bool { return x.Unknown != nil })
}

// FirstUnknown returns a setting that is not known and that one of the commands needs, or nil.
func (c *Config) FirstUnknown(commands ...string) *Unknown {
	if len(c.Unknowns) > 0 {
		return &c.Unknowns[0]
	}
	for _, x := range c.ExtraArgs {
		if x.Unknown != nil && overlap(x.Commands, commands) {
			return x.Unknown
		}
	}
	for _, h := range c.Hooks {
		if h.Unknown != nil && h.Kind == BeforeHook && overlap(h.Commands, commands) {
			return h.Unknown
		}
	}
	return nil
}

func overlap(a, b []string) bool {
	return slices.ContainsFunc(a, func(item string) bool { return slices.Contains(b, item) })
}
