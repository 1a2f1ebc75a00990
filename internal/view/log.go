package view

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"
)

// LogFormats are Terragrunt's. Programs that call it tell its lines from the engine's by them.
var LogFormats = []string{"bare", "json", "key-value", "pretty"}

type level string

const (
	debugLevel level = "debug"
	infoLevel  level = "info"
	warnLevel  level = "warn"
	errorLevel level = "error"
)

var started = time.Now()

// logLines returns a message of terrace's own, about a stack or for "" the run, in the screen's LogFormat.
// In all but JSON, each line of it is a record.
func (s *Screen) logLines(at time.Time, l level, stack, text string) string {
	lines := cleanLines(strings.Trim(text, "\n"), false)
	if s.LogFormat == "json" {
		record, _ := json.Marshal(struct { // strings always encode
			Time   string `json:"time"`
			Level  level  `json:"level"`
			Prefix string `json:"prefix,omitempty"`
			Msg    string `json:"msg"`
		}{at.Format(time.RFC3339), l, stack, strings.Join(lines, "\n")})
		return string(defuseJSON(record)) + "\n"
	}
	around := func(before, after string) string {
		if stack == "" {
			return ""
		}
		return before + oneLine(stack) + after
	}
	var out strings.Builder
	for _, line := range lines {
		if strings.TrimSpace(line) == "" {
			continue
		}
		switch upper := strings.ToUpper(string(l)); s.LogFormat {
		case "bare":
			line = fmt.Sprintf("%.4s[%04d] %s%s", upper, int(at.Sub(started).Seconds()), line, around(" prefix=[", "]"))
		case "pretty":
			line = fmt.Sprintf("%s %-6s %s%s", at.Format("15:04:05.000"), upper, around("[", "] "), line)
		default:
			line = fmt.Sprintf("time=%s level=%s %smsg=%s", at.Format(time.RFC3339), l, around("prefix=", " "), line)
		}
		out.WriteString(defuse(line) + "\n")
	}
	return out.String()
}

// tell prints a message of terrace's own on stderr. A log line has a level in the place of the label.
func (s *Screen) tell(l level, label, text string) {
	if s.LogFormat != "" {
		_, _ = io.WriteString(s.Stderr, s.logLines(time.Now(), l, "", text)) // a closed pipe must not stop a run
		return
	}
	s.write(s.Stderr, label+text+"\n")
}
