package state

import (
	"cmp"
	"net"
	"net/url"
	"regexp"
	"strings"
	"sync"
)

func (l locator) postgres() Location {
	params, ok := connectionParams(l.setting("conn_str", "PG_CONN_STR"))
	if !ok {
		return Location{}
	}
	param := func(name, variable string) string { return cmp.Or(params[name], l.env[variable]) }
	host := strings.ToLower(param("host", "PGHOST"))
	if host == "" || host == "localhost" || host == "::1" {
		host = "127.0.0.1"
	}
	return join("pg",
		net.JoinHostPort(host, cmp.Or(param("port", "PGPORT"), "5432")),
		cmp.Or(param("dbname", "PGDATABASE"), param("user", "PGUSER")),
		cmp.Or(l.setting("schema_name", "PG_SCHEMA_NAME"), "terraform_remote_state"),
		cmp.Or(l.setting("table_name", "PG_TABLE_NAME"), "states"),
		l.workspace)
}

// connectionPair matches the next name=value of a connection string. The value may be quoted.
var connectionPair = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)^\s*(\w+)\s*=\s*(?:'((?:[^'\\]|\\.)*)'|((?:[^\s\\']|\\.)(?:[^\s\\]|\\.)*|$))`)
})

// connectionParams reads both forms of a PostgreSQL connection string.
func connectionParams(text string) (map[string]string, bool) {
	if strings.HasPrefix(text, "postgres://") || strings.HasPrefix(text, "postgresql://") {
		return connectionURL(text)
	}
	params := map[string]string{}
	for strings.TrimSpace(text) != "" {
		match := connectionPair().FindStringSubmatch(text)
		if match == nil {
			return nil, false
		}
		params[match[1]], text = match[2]+match[3], text[len(match[0]):]
	}
	return params, true
}

func connectionURL(text string) (map[string]string, bool) {
	parsed, err := url.Parse(text)
	if err != nil {
		return nil, false
	}
	params := map[string]string{
		"host": parsed.Hostname(), "port": parsed.Port(),
		"user": parsed.User.Username(), "dbname": strings.TrimPrefix(parsed.Path, "/"),
	}
	for name, values := range parsed.Query() {
		params[name] = values[0]
	}
	return params, true
}
