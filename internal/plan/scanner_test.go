package plan

import "testing"

func TestAReplacementThatTheStreamCallsNoChange(t *testing.T) {
	seen := scan([]byte(`{"type": "version"}
{"type": "planned_change", "change": {"resource": {"addr": "a.b"}, "action": "noop", "reason": "cannot_update"}}
{"type": "planned_change", "change": {"resource": {"addr": "a.c"}, "action": "move"}}`))
	wantList(t, "changes", actions(seen.Changes()), "a.b replace", "a.c move")
}

func TestScannerIgnoresWhatIsNoHeader(t *testing.T) {
	const start, fake = "OpenTofu will perform the following actions:\n", "  # a.fake will be created\n"
	const stream = `{"type":"version"}` + "\n" + `{"type":"planned_change","change":{"action":"create","resource":{"addr":"a.fake"}}}` + "\n"
	for name, printed := range map[string]string{
		"before the diff":        fake,
		"in a value":             start + "      " + fake + "\x1b[0m    " + fake,
		"after the diff":         start + "Plan: 0 to add.\n" + start + fake + stream,
		"after no changes":       "\x1b[1mNo changes.\x1b[0m Fine.\n" + start + fake + stream,
		"after outputs":          "Changes to Outputs:\n" + start + fake,
		"a remark":               start + "  # (because a.fake will be created)\n",
		"in a stream":            `{"type":"version"}` + "\n" + start + fake,
		"drift in a stream":      `{"type":"version"}` + "\n" + `{"type":"resource_drift","change":{"action":"update","resource":{"addr":"a.b"}}}`,
		"an ephemeral resource":  `{"type":"version"}` + "\n" + `{"type":"planned_change","change":{"action":"open","resource":{"addr":"ephemeral.a.b"}}}`,
		"a stream inside a diff": start + stream,
	} {
		wantList(t, name, actions(scan([]byte(printed)).Changes()))
	}
}

func TestScannerTakesWindowsLineEndings(t *testing.T) {
	printed := "Terraform will perform the following actions:\r\n\r\n  # a.b[\"x\"] has moved to a.c[0]\r\n"
	wantList(t, "changes", actions(scan([]byte(printed)).Changes()), "a.c[0] move")
}
