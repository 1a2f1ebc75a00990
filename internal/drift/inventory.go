package drift

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/zclconf/go-cty/cty"
	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/terrace-iac/terrace/internal/state"
	"github.com/terrace-iac/terrace/internal/value"
)

// decode returns UTF-8, or UTF-16 with a byte order mark, as text with plain line ends.
func decode(data []byte) (string, error) {
	decoded, _, err := transform.Bytes(encoding.BOMOverride(transform.Nop), data)
	if err != nil || !utf8.Valid(decoded) || slices.Contains(decoded, 0) {
		return "", errors.New("it is not UTF-8 text")
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(decoded)), nil
}

// trim also takes away the invisible characters that come with pasted text.
func trim(text string) string {
	return strings.TrimFunc(text, func(c rune) bool { return unicode.IsSpace(c) || unicode.Is(unicode.Cf, c) || c == '\x1a' })
}

// ParseInventory reads what an inventory's command printed: an id on each line, or a JSON array of
// ids. It returns them sorted, each once.
func ParseInventory(data []byte) (ids []string, err error) {
	printed, err := decode(data)
	if err != nil {
		return nil, err
	}
	unit, items := "line", strings.Split(printed, "\n")
	if start := trim(printed); opensJSON(start) {
		if unit, items = "item", nil; json.Unmarshal([]byte(start), &items) != nil {
			return nil, errors.New(`it is not one JSON array of strings; have the command pick the ids, as with --query "[].id"`)
		}
	}
	for i, item := range items {
		id := trim(item)
		switch {
		case unit == "line" && opensJSON(id):
			return nil, fmt.Errorf("line %d begins JSON, after other text; have the command print nothing else on stdout", i+1)
		case id == "null":
			return nil, fmt.Errorf("%s %d is null; have the command pick a field that every resource has", unit, i+1)
		case strings.HasPrefix(id, `"`) && json.Unmarshal([]byte(id), &id) != nil: // as jq prints it
			return nil, fmt.Errorf("%s %d has a stray quote; print one id on each line, or a JSON array", unit, i+1)
		case strings.ContainsFunc(id, unicode.IsControl):
			return nil, fmt.Errorf("%s %d has a tab or another control character; print one id on each line, and nothing else", unit, i+1)
		case id != "":
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids), nil
}

func opensJSON(text string) bool { return strings.HasPrefix(text, "[") || strings.HasPrefix(text, "{") }

// Managed is the ids and ARNs that states hold. The zero value is ready.
type Managed struct{ ids map[string]bool }

var (
	idKey = regexp.MustCompile(`(?:^|_)(?:ids?|arns?|self_links?)$`)
	// generated is an id that AWS made up, and that is therefore unique without the rest of its ARN.
	generated = regexp.MustCompile(`^(?:[a-z]+(?:-[a-z]+)*-[0-9a-f]{8,}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})$`)
	google    = regexp.MustCompile(`^(?:https:)?//[a-z0-9.-]+\.googleapis\.com/(?:[a-z0-9]+/)*?(projects/.*)`)
)

// Add takes in the resources of a state. A data source manages nothing.
func (m *Managed) Add(state *state.State) {
	if m.ids == nil {
		m.ids = map[string]bool{}
	}
	for _, r := range state.Resources {
		if attributes, err := value.FromJSON(r.Attributes); err == nil && r.Managed {
			m.collect(attributes, false)
		}
	}
}

func (m *Managed) collect(v cty.Value, isID bool) {
	for key, inner := range value.Members(v) {
		m.collect(inner, idKey.MatchString(strings.ToLower(key)) || isID && key == "value")
	}
	for _, inner := range value.Items(v) {
		m.collect(inner, isID)
	}
	if id := text(v); id != "" && (isID || strings.HasPrefix(id, "arn:") || isAzure(id)) {
		m.ids[canonicalID(id)] = true
	}
}

// Has reports whether an inventory's id is in a state.
func (m *Managed) Has(id string) bool {
	last := id[strings.LastIndexAny(id, ":/")+1:]
	return m.ids[canonicalID(id)] || strings.HasPrefix(id, "arn:") && generated.MatchString(last) && m.ids[last]
}

func isAzure(id string) bool {
	start := strings.ToLower(id[:min(len(id), len("/subscriptions/"))])
	return start == "/subscriptions/" || strings.HasPrefix(start, "/providers/")
}

// canonicalID gives one text for the ways in which a cloud spells an id.
func canonicalID(id string) string {
	switch {
	case isAzure(id):
		return strings.ToLower(strings.TrimSuffix(id, "/"))
	case strings.HasPrefix(id, "arn:"):
		return strings.TrimSuffix(id, ":*") // a log group
	}
	return google.ReplaceAllString(id, "$1")
}
