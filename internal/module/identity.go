package module

import (
	"regexp"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"
)

// A plan and its apply may be made under two identities. This file tells the settings that say who acts
// from those that say where, such as a region or an account. No plan shows either kind.

// Bearing is what a value decides about a provider or a backend.
type Bearing string

// The bearings, from the weakest. A value that reaches neither has none, which is "".
const (
	// OnWho is that of a token or a password.
	OnWho Bearing = "who"
	// OnRole is that of an AWS role, whose ARN also names the account.
	OnRole Bearing = "role"
	// OnWhere is that of any other setting.
	OnWhere Bearing = "where"
)

func strongest(a, b Bearing) Bearing {
	order := []Bearing{"", OnWho, OnRole, OnWhere}
	return order[max(slices.Index(order, a), slices.Index(order, b))]
}

var (
	credentialNames = strings.Fields(`token access_token api_key api_token password username secret_key session_name external_id source_identity
		duration web_identity_token web_identity_token_file credentials impersonate_service_account client_id client_secret
		client_certificate client_certificate_path client_certificate_password client_key oidc_token sas_token`)
	roleAccount = regexp.MustCompile(`arn:[\w-]+:iam::\d{12}:`)
)

// Place returns the part of a value that says where a provider acts, or "".
func (b Bearing) Place(text string) string {
	accounts := roleAccount.FindAllString(text, -1)
	switch {
	case b == OnRole && len(accounts) > 0:
		return strings.Join(accounts, "")
	case b == OnRole, b == OnWhere:
		return "=" + text
	}
	return ""
}

// eachSetting visits the arguments of a provider or a backend, at any depth.
func eachSetting(top *block, visit func(*attribute, Bearing)) {
	// Keys and profiles belong to an account, so something else must name that.
	pinned := top.kind == "backend" || top.attr("allowed_account_ids") != nil || len(ofKind(top.blocks, "assume_role")) > 0
	var walk func(*block)
	walk = func(b *block) {
		for _, a := range b.attrs {
			switch {
			case a.name == "role_arn" || (a.name == "assume_role" && top.kind == "backend"):
				visit(a, OnRole)
			case slices.Contains(credentialNames, a.name), pinned && (a.name == "profile" || a.name == "access_key"):
				visit(a, OnWho)
			default:
				visit(a, OnWhere)
			}
		}
		for _, nested := range b.blocks {
			walk(nested)
		}
	}
	walk(top)
}

// connections returns the blocks that configure a provider or a backend.
func connections(blocks []*block) []*block {
	tops := ofKind(blocks, "provider")
	for _, terraform := range ofKind(blocks, "terraform") {
		tops = append(tops, ofKind(terraform.blocks, "backend")...)
	}
	return tops
}

func (a *attribute) source() string { return string(a.expr.Range().SliceBytes(a.file.src)) }

// WithoutIdentity returns the text of a file, less the values that only say who its providers and its
// backend act as.
func WithoutIdentity(name, text string) string {
	f, diags := parseFile(name, []byte(text))
	if diags.HasErrors() {
		return text
	}
	var settings []*attribute
	kept := map[*attribute]string{}
	for _, top := range connections(f.blocks) {
		eachSetting(top, func(a *attribute, bearing Bearing) {
			settings, kept[a] = append(settings, a), bearing.Place(a.source())
		})
	}
	slices.SortFunc(settings, func(a, b *attribute) int { return b.expr.Range().Start.Byte - a.expr.Range().Start.Byte })
	for _, a := range settings {
		text = text[:a.expr.Range().Start.Byte] + kept[a] + text[a.expr.Range().End.Byte:]
	}
	return text
}

// Bearings returns that of each variable which has one. Call it after init.
func (p *Parser) Bearings(m *Module) map[string]Bearing {
	bearings, all := map[string]Bearing{}, map[string]cty.Value{}
	for name := range m.Variables {
		all[name] = cty.DynamicVal
	}
	if p.rootScope(m, all, nil).bearing() == "" {
		return bearings
	}
	for name := range m.Variables {
		if bearing := p.rootScope(m, map[string]cty.Value{name: cty.DynamicVal}, nil).bearing(); bearing != "" {
			bearings[name] = bearing
		}
	}
	return bearings
}

func (s *scope) bearing() (found Bearing) {
	var tops []*block
	for _, f := range s.module.files { // one that an override replaces counts too
		tops = append(tops, connections(f.blocks)...)
	}
	for _, top := range tops {
		eachSetting(top, func(a *attribute, bearing Bearing) {
			if bearing == OnRole && roleAccount.MatchString(a.source()) && !strings.Contains(a.source(), "?") { // only the role's name varies
				bearing = OnWho
			}
			if s.anyOf(a.refs) != nil {
				found = strongest(found, bearing)
			}
		})
	}
	for _, call := range s.module.each("module") {
		if s.reaches(call) == "" {
			continue
		}
		if child := s.child(call); child != nil {
			found = strongest(found, child.bearing())
		} else if mayConfigureProviders(call) {
			return OnWhere
		}
	}
	return found
}

// onlyLogsIn reports whether b reads a state, and is tainted in its credentials alone.
func (s *scope) onlyLogsIn(b *block) bool {
	settings := b.attr("config")
	if !strings.HasPrefix(b.address(), "data.terraform_remote_state.") || settings == nil {
		return false
	}
	t := s.expressionTaint(settings.expr)
	return t != nil && t.members != nil && s.anyOf(b.refsOf("backend", "workspace", "defaults", "count", "for_each")) == nil &&
		!slices.ContainsFunc(sortedKeys(t.members), func(name string) bool { return !slices.Contains(credentialNames, name) })
}
