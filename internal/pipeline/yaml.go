package pipeline

import (
	"bytes"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A mapping is YAML's, in the order in which it is written.
type mapping []pair

// A pair with a nil value is left out.
type pair struct {
	key   string
	value *yaml.Node
}

func (m mapping) node() *yaml.Node {
	n := &yaml.Node{Kind: yaml.MappingNode}
	for _, p := range m {
		if p.value != nil {
			n.Content = append(n.Content, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: p.key}, p.value)
		}
	}
	return n
}

// unlessEmpty is node, or nil for a mapping with no pairs.
func (m mapping) unlessEmpty() *yaml.Node {
	if n := m.node(); len(n.Content) > 0 {
		return n
	}
	return nil
}

// with returns m with the pairs of over, which win.
func (m mapping) with(over mapping) mapping {
	m = slices.Clone(m)
	for _, p := range over {
		if i := slices.IndexFunc(m, func(own pair) bool { return own.key == p.key }); i >= 0 {
			m[i] = p
		} else {
			m = append(m, p)
		}
	}
	return m
}

func (m mapping) get(key string) *yaml.Node {
	if i := slices.IndexFunc(m, func(p pair) bool { return p.key == key }); i >= 0 {
		return m[i].value
	}
	return nil
}

func pairsOf(n *yaml.Node) mapping {
	var m mapping
	for i := 0; n != nil && n.Kind == yaml.MappingNode && i < len(n.Content); i += 2 {
		m = append(m, pair{n.Content[i].Value, n.Content[i+1]})
	}
	return m
}

// notAlwaysText matches what YAML 1.1, which GitLab reads, may take for a boolean, a number or a symbol.
var notAlwaysText = regexp.MustCompile(`^(?i:y|n|yes|no|on|off)$|^[-+:0-9]`)

func text(s string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: s}
	switch {
	case strings.Contains(s, "\n") && s == strings.TrimLeft(s, " \t\n"):
		n.Style = yaml.LiteralStyle
	case strings.Contains(s, "\n") || notAlwaysText.MatchString(s):
		n.Style = yaml.DoubleQuotedStyle
	}
	return n
}

// optional is text, or nil for "".
func optional(s string) *yaml.Node {
	if s == "" {
		return nil
	}
	return text(s)
}

func number(n int) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: strconv.Itoa(n)} }

func boolean(b bool) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Value: strconv.FormatBool(b)}
}

func list(items ...*yaml.Node) *yaml.Node { return &yaml.Node{Kind: yaml.SequenceNode, Content: items} }

// words is a list on one line.
func words(items ...string) *yaml.Node {
	n := list(each(items, text)...)
	n.Style = yaml.FlowStyle
	return n
}

// when returns n, or nil if the condition does not hold.
func when(condition bool, n *yaml.Node) *yaml.Node {
	if condition {
		return n
	}
	return nil
}

func one(key string, value *yaml.Node) *yaml.Node { return mapping{{key, value}}.node() }

func encode(document mapping) ([]byte, error) {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(document.node()), encoder.Close())
	return out.Bytes(), err
}
