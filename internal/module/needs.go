package module

import (
	"slices"
	"strings"

	"github.com/apparentlymart/go-versions/versions"
	"github.com/apparentlymart/go-versions/versions/constraints"
)

// Needs is what an initialised root module, with all modules below it, asks of providers.
type Needs struct {
	// Sources has the text of every file.
	Sources [][]byte
	// Types lists the types of its resources, of any kind.
	Types []string

	constraints map[string][]string // by NAMESPACE/TYPE
}

// Needs reads the modules that init has installed, as the engine does. Those of tests count too.
func (m *Module) Needs() (*Needs, error) {
	n := &Needs{constraints: map[string][]string{}}
	n.add(m)
	installed := m.installed()
	byKey, byDir := map[string]*Module{"": m}, map[string]*Module{}
	for _, key := range sortedKeys(installed) { // a caller comes before what it calls
		cut := strings.LastIndex(key, ".")
		caller, dir := byKey[key[:max(cut, 0)]], installed[key]
		if called := caller != nil && caller.named["module."+key[cut+1:]] != nil; !called && !strings.HasPrefix(key, "test.") {
			continue // init keeps the record of a call that is gone
		}
		if byDir[dir] == nil {
			child, err := m.parser.Load(dir, m.tofu)
			if err != nil {
				return nil, err
			}
			byDir[dir] = child
			n.add(child)
		}
		byKey[key] = byDir[dir]
	}
	slices.Sort(n.Types)
	n.Types = slices.Compact(n.Types)
	return n, nil
}

func (n *Needs) add(m *Module) {
	for _, f := range m.files {
		n.Sources = append(n.Sources, f.src)
	}
	require := func(source, constraint string) {
		if constraint != "" {
			n.constraints[withoutHost(source)] = append(n.constraints[withoutHost(source)], constraint)
		}
	}
	for name := range m.requirements {
		require(m.requirement(name))
	}
	for _, b := range m.each("provider") {
		source, _ := m.requirement(b.name())
		require(source, m.text(b.attr("version")))
	}
	for _, top := range m.blocks {
		users := []*block{top}
		if top.kind == "check" {
			users = top.blocks
		}
		for _, b := range users {
			if len(b.labels) == 2 {
				n.Types = append(n.Types, b.labels[0])
			}
		}
	}
}

// withoutHost returns the last two parts of a provider's source. One part stands for hashicorp's.
func withoutHost(source string) string {
	parts := strings.Split("hashicorp/"+strings.ToLower(source), "/")
	return strings.Join(parts[len(parts)-2:], "/")
}

// Accepts reports whether a version of a provider meets every constraint on it. It uses the engines'
// own library, since others differ on "~> 1" and on prereleases. Namesakes on other hosts count too.
func (n *Needs) Accepts(address, version string) bool {
	v, err := versions.ParseVersion(version)
	if err != nil {
		return false
	}
	var all constraints.IntersectionSpec
	for _, text := range n.constraints[withoutHost(address)] {
		spec, err := constraints.ParseRubyStyleMulti(text)
		if err != nil {
			return false
		}
		all = append(all, spec...)
	}
	return versions.MeetingConstraints(all).Has(v)
}
