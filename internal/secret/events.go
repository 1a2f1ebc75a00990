package secret

import (
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/value"
)

// spoken lists the members of the engine's -json events that can hold a value. All others name things.
var spoken = []string{"@message", "output", "id_value", "summary", "detail", "code", "statement", "traversal", "id", "message", "error"}

// event masks one line of the engine's -json stream. Its syntax, its keys and its names stay.
func (l *Listing) event(raw string) string {
	event, err := value.FromJSON([]byte(raw))
	if err != nil {
		return l.m.Mask(raw)
	}
	masked := l.eventPart(event, "", l.eventAddress(event))
	if masked.RawEquals(event) {
		return raw
	}
	return string(value.Display(masked)) + raw[len(strings.TrimRight(raw, "\r\n")):]
}

// eventAddress returns the instance that an event is about, or "".
func (l *Listing) eventAddress(event cty.Value) string {
	for _, name := range []string{"hook", "change"} {
		part, _ := value.Attr(event, name)
		resource, _ := value.Attr(part, "resource")
		if address, ok := value.Attr(resource, "addr"); ok {
			text, _ := leafText(address)
			return text
		}
	}
	return ""
}

func (l *Listing) eventPart(v cty.Value, name, address string) cty.Value {
	members, items := value.Members(v), value.Items(v)
	for key, member := range members {
		if output, hasValue := value.Attr(member, "value"); name == "outputs" && hasValue {
			parts := value.Members(member)
			parts["value"] = l.m.Mark("output."+key, output)
			members[key] = cty.ObjectVal(parts)
		} else {
			members[key] = l.eventPart(member, key, address)
		}
	}
	for i, item := range items {
		items[i] = l.eventPart(item, name, address)
	}
	switch text, _ := leafText(v); {
	case len(members) > 0:
		return cty.ObjectVal(members)
	case len(items) > 0:
		return cty.TupleVal(items)
	case text != "" && v.Type() == cty.String:
		return cty.StringVal(l.eventText(text, name, address))
	}
	return v
}

func (l *Listing) eventText(text, name, address string) string {
	places := l.m.Places()
	switch {
	case name == "resource_key" && l.m.Addresses(address) != address,
		name == "id_value" && places.Of(address).At("id").level() == Secret,
		name == "output" && places.hasSecretProvisioner(address):
		return value.SensitiveText
	case name == "resource" && address != "": // the end of the address
		const masked = `["` + value.SensitiveText + `"]`
		if block, _, keyed := strings.Cut(text, `["`); keyed && strings.HasSuffix(l.m.Addresses(address), masked) {
			return block + masked
		}
	case name == "@message":
		first, rest, _ := strings.Cut(text, "\n")
		if shown, recognised := l.progress(parseLine(first)); recognised && rest == "" {
			return shown
		} else if counts.MatchString(text) {
			return text
		}
	}
	if slices.Contains(spoken, name) {
		return l.m.Mask(text)
	}
	return l.m.Addresses(text)
}
