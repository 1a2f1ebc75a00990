package plan

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

// Scanner learns the changes of a run that makes no plan file, from what plan, apply or destroy
// prints: the diff, coloured or not, or the -json stream. The zero value is ready to read one run.
type Scanner struct {
	stage   stage
	changes []Change
	others  bool // something to apply that is no Change: outputs, actions, a refresh
}

// Outside the diff the engine prints values with no indentation, so only headers within it count.
type stage int

const (
	beforeDiff stage = iota
	inDiff
	afterDiff
	inJSON
)

var (
	colour    = regexp.MustCompile("\x1b\\[[0-9;]*m")
	diffStart = regexp.MustCompile(`^\w+ (will perform the following actions|planned the following actions, but then encountered a problem):$`)
	// Within the diff, every line of a value is indented further than this.
	header = regexp.MustCompile(`^  ?# (` + addressSyntax + `)(?: \(deposed object \w+\))? (.+)$`)
)

var headerActions = []struct {
	start  string
	action Action
}{
	{"will be created", Create},
	{"will be updated in-place", Update},
	{"must be replaced", Replace},
	{"will be replaced", Replace},
	{"is tainted, so", Replace},
	{"will be destroyed", Delete},
	{"will be read during apply", Read},
	{"will be imported", Import},
	{"will no longer be managed", Forget},
	{"will be removed from", Forget},
}

var streamActions = map[string]Action{
	"create": Create, "update": Update, "replace": Replace, "delete": Delete, "read": Read,
	"import": Import, "move": Move, "remove": Forget,
}

var reasonsToReplace = []string{"tainted", "requested", "replace_triggered_by", "cannot_update"}

// streamAction also goes by the reason, as OpenTofu 1.12 has no word for "forget, then create".
func streamAction(word, reason string) Action {
	if slices.Contains([]string{"noop", "move", "import"}, word) && slices.Contains(reasonsToReplace, reason) {
		return Replace
	}
	return streamActions[word]
}

// Line takes the next line of the engine's stdout, with or without its line ending.
func (s *Scanner) Line(line string) {
	if s.stage == afterDiff {
		return
	}
	if strings.HasPrefix(line, "{") {
		s.message(line)
		return
	}
	if strings.Contains(line, "\x1b") {
		line = colour.ReplaceAllString(line, "")
	}
	line = strings.TrimRight(line, "\r\n")
	switch s.stage {
	case beforeDiff:
		s.beforeDiff(line)
	case inDiff:
		s.inDiff(line)
	case afterDiff, inJSON:
	}
}

// Changes returns the changes seen so far, sorted, with only Address and Action set.
func (s *Scanner) Changes() []Change {
	changes := slices.Clone(s.changes)
	sortChanges(changes)
	return changes
}

// SawChanges reports whether the engine showed anything to apply, if only to outputs.
func (s *Scanner) SawChanges() bool { return len(s.changes) > 0 || s.others }

func (s *Scanner) beforeDiff(line string) {
	switch {
	case diffStart.MatchString(line):
		s.stage, s.others = inDiff, true
	case line == "Changes to Outputs:", strings.HasPrefix(line, "This is a refresh-only plan"):
		s.stage, s.others = afterDiff, true
	case strings.HasPrefix(line, "No changes."):
		s.stage = afterDiff
	}
}

func (s *Scanner) inDiff(line string) {
	if strings.HasPrefix(line, "Plan: ") || line == "Changes to Outputs:" {
		s.stage = afterDiff
		return
	}
	match := header.FindStringSubmatch(line)
	if match == nil {
		return
	}
	if target, ok := strings.CutPrefix(match[2], "has moved to "); ok {
		s.add(Change{Address: target, Action: Move})
	}
	for _, known := range headerActions {
		if strings.HasPrefix(match[2], known.start) {
			s.add(Change{Address: match[1], Action: known.action})
		}
	}
}

func (s *Scanner) message(line string) {
	var m struct {
		Type   string `json:"type"`
		Change struct {
			Action   string `json:"action"`
			Reason   string `json:"reason"`
			Resource struct {
				Addr string `json:"addr"`
			} `json:"resource"`
		} `json:"change"`
		Outputs map[string]struct {
			Action string `json:"action"`
		} `json:"outputs"`
	}
	if json.Unmarshal([]byte(line), &m) != nil {
		return
	}
	if m.Type == "version" && s.stage == beforeDiff {
		s.stage = inJSON
	}
	if s.stage != inJSON {
		return
	}
	if m.Type == "planned_change" {
		s.add(Change{Address: m.Change.Resource.Addr, Action: streamAction(m.Change.Action, m.Change.Reason)})
	}
	s.others = s.others || m.Type == "planned_action_invocation"
	for _, output := range m.Outputs {
		s.others = s.others || output.Action != "" && output.Action != "noop"
	}
}

func (s *Scanner) add(c Change) {
	if c.summarize() {
		s.changes = append(s.changes, c)
	}
}
