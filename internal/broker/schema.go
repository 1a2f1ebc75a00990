package broker

import (
	"errors"
	"slices"

	"github.com/agext/levenshtein"
	"google.golang.org/protobuf/encoding/protowire"
)

// The numbers of fields, which are the same in both versions of the protocol.
const (
	schemaDiagnostics   = 4
	schemaCapabilities  = 6
	schemaIsOptional    = 2 // within the capabilities
	identityDiagnostics = 2
	mapKey              = 1
)

// The fields that are maps by the name of a type: resources, data sources, ephemeral resources, lists
// and actions; and identities.
var (
	schemaMaps   = []protowire.Number{2, 3, 8, 9, 11}
	identityMaps = []protowire.Number{1}
)

// schema is a provider's answers about itself.
type schema struct {
	protocol          int
	types, identities []part
	hasIdentities     bool
	// optional says that the provider works without having been asked.
	optional bool
}

// part is one field of an answer, as it was sent.
type part struct {
	number protowire.Number
	whole  []byte
	value  []byte
	name   string // if it describes a type
}

var errMalformed = errors.New("the provider's schema is malformed")

// newSchema refuses answers with an error or a warning, which need not come again.
func newSchema(a answers) (s *schema, err error) {
	s = &schema{protocol: a.Protocol, hasIdentities: a.HasIdentities}
	if s.types, err = split(a.Schema, schemaMaps); err != nil {
		return nil, err
	}
	if s.identities, err = split(a.Identities, identityMaps); err != nil {
		return nil, err
	}
	if find(s.types, schemaDiagnostics) != nil || find(s.identities, identityDiagnostics) != nil {
		return nil, errors.New("the provider's schema comes with errors or warnings")
	}
	capabilities, err := split(find(s.types, schemaCapabilities), nil)
	s.optional = slices.Equal(find(capabilities, schemaIsOptional), []byte{1})
	return s, err
}

// split cuts a message into its fields, and names the entries of those that are maps.
func split(data []byte, maps []protowire.Number) (parts []part, err error) {
	for len(data) > 0 {
		number, wireType, size := protowire.ConsumeField(data)
		if size < 0 {
			return nil, errMalformed
		}
		p := part{number: number, whole: data[:size]}
		_, _, tagSize := protowire.ConsumeTag(data)
		if p.value = p.whole[tagSize:]; wireType == protowire.BytesType {
			p.value, _ = protowire.ConsumeBytes(p.value)
		}
		if slices.Contains(maps, number) {
			entry, err := split(p.value, nil)
			if err != nil {
				return nil, err
			}
			p.name = string(find(entry, mapKey))
		}
		parts, data = append(parts, p), data[size:]
	}
	return parts, nil
}

// find returns the value of a field, or nil.
func find(parts []part, number protowire.Number) []byte {
	if i := slices.IndexFunc(parts, func(p part) bool { return p.number == number }); i >= 0 {
		return parts[i].value
	}
	return nil
}

// cutSchema is the answers for one command. A nil one has left nothing out.
type cutSchema struct {
	types, identities       []byte
	hasIdentities, optional bool
	// kept has every type of the provider, and says whether it is in the answers.
	kept map[string]bool
}

// cut leaves out the types that are not in use. For nil it leaves out none.
func (s *schema) cut(use *Types) *cutSchema {
	c := &cutSchema{hasIdentities: s.hasIdentities, optional: s.optional, kept: map[string]bool{}}
	for _, p := range s.types {
		if p.name != "" {
			c.kept[p.name] = use == nil || use.Words[p.name]
		}
	}
	if use != nil {
		c.keepSuggestions(use.Declared)
	}
	c.types, c.identities = c.join(s.types), c.join(s.identities)
	return c
}

// slip is the greatest distance at which an engine suggests a type in the place of one that it does not know.
const slip = 2

// keepSuggestions keeps the types that a declared one may be a slip for. A name that the provider has
// is no slip: if it is of another kind, the engine says that.
func (c *cutSchema) keepSuggestions(declared []string) {
	for _, given := range declared {
		if _, known := c.kept[given]; known {
			continue
		}
		for name, kept := range c.kept {
			if !kept && max(len(name)-len(given), len(given)-len(name)) <= slip {
				c.kept[name] = levenshtein.Distance(given, name, nil) <= slip
			}
		}
	}
}

func (c *cutSchema) join(parts []part) (data []byte) {
	for _, p := range parts {
		if kept, known := c.kept[p.name]; kept || !known {
			data = append(data, p.whole...)
		}
	}
	return data
}

func (c *cutSchema) hasTypes() bool {
	for _, kept := range c.kept {
		if kept {
			return true
		}
	}
	return false
}

// lacksAny reports whether one of the words is a type that was left out.
func (c *cutSchema) lacksAny(words map[string]bool) bool {
	if c == nil {
		return false
	}
	for word := range words {
		if kept, known := c.kept[word]; known && !kept {
			return true
		}
	}
	return false
}
