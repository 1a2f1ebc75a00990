package view

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/terrace-iac/terrace/internal/api"
)

func tell(p *Progress, kind api.EventKind, stack, text string) {
	p.Event(api.Event{Kind: kind, Stack: stack, Text: text})
}

func startStacks(p *Progress, phase string, waiting int, stacks ...string) {
	p.Event(api.Event{Kind: api.PhaseStarted, Text: phase, Stacks: append(make([]string, waiting), stacks...)})
	for _, stack := range stacks {
		tell(p, api.StackStarted, stack, "")
		tell(p, api.StackStep, stack, phase)
	}
}

func endWith(p *Progress, r api.StackResult) {
	p.Event(api.Event{Kind: api.StackEnded, Stack: r.Path, Result: &r})
}

// replay plays a result as a run in which each stack says its own name in every way.
func replay(p *Progress, r *api.Result) {
	defer p.Close()
	startStacks(p, r.Command, len(r.Stacks))
	for _, s := range r.Stacks {
		for _, kind := range []api.EventKind{
			api.StackStarted, api.StackStep, api.Stdout, api.Stderr, api.Notice, api.Warning,
		} {
			tell(p, kind, s.Path, s.Path)
		}
		endWith(p, s)
	}
}

var created = []api.Change{{Address: "terraform_data.x", Action: api.Create}}

// twoApplies has two stacks that print in turns.
func twoApplies(s *Screen) (stdout, stderr string) {
	var out, notes bytes.Buffer
	s.Stdout, s.Stderr = &out, &notes
	p := s.Progress(false)
	startStacks(p, "apply", 0, "a", "b")
	for _, text := range []string{"one", "two"} {
		tell(p, api.Stdout, "a", text)
		tell(p, api.Stdout, "b", text)
	}
	tell(p, api.Stderr, "b", "oops")
	endWith(p, api.StackResult{Path: "b", Status: api.Failed, Reason: "the cause", Error: "the cause"})
	endWith(p, api.StackResult{Path: "a", Status: api.Succeeded, Changes: created})
	p.Close()
	return regexp.MustCompile(`:\d+:`).ReplaceAllString(out.String(), ":TIME:"), notes.String()
}

func TestLinesAndGroups(t *testing.T) {
	const a, b = "[a] one\n[a] two\n", "[b] one\n[b] two\n"
	for name, c := range map[string]struct {
		screen Screen
		want   string
	}{
		"plain": {Screen{}, "[a] one\n[b] one\n[a] two\n[b] two\n"},
		"bare":  {Screen{Bare: true, Env: map[string]string{"GITHUB_ACTIONS": "true"}}, "one\none\ntwo\ntwo\n"},
		"github": {Screen{Env: map[string]string{"GITHUB_ACTIONS": "true"}},
			"::group::b failed\n" + b + "::endgroup::\n::group::a succeeded: 1 created\n" + a + "::endgroup::\n"},
		"azure": {Screen{Env: map[string]string{"TF_BUILD": "True"}},
			"##[group]b failed\n" + b + "##[endgroup]\n##[group]a succeeded: 1 created\n" + a + "##[endgroup]\n"},
		"gitlab": {Screen{Env: map[string]string{"GITLAB_CI": "true"}},
			"\x1b[0Ksection_start:TIME:terrace_1[collapsed=true]\r\x1b[0Kb failed\n" + b + "\x1b[0Ksection_end:TIME:terrace_1\r\x1b[0K\n" +
				"\x1b[0Ksection_start:TIME:terrace_2[collapsed=true]\r\x1b[0Ka succeeded: 1 created\n" + a + "\x1b[0Ksection_end:TIME:terrace_2\r\x1b[0K\n"},
	} {
		t.Run(name, func(t *testing.T) {
			stdout, stderr := twoApplies(&c.screen)
			wantText(t, stdout, c.want)
			wantText(t, stderr, "apply: 2 stacks\n[b] oops\n[b] failed\n[a] succeeded: 1 created\n")
		})
	}
}

func TestGroupsHoldHostileText(t *testing.T) {
	for variable, markers := range map[string]string{
		"GITHUB_ACTIONS": `(?m)^::(group::|endgroup::$)`, "TF_BUILD": `(?m)^##\[(group\]|endgroup\]$)`,
		"GITLAB_CI": `(?m)^\x1b\[0Ksection_(start|end):\d+:terrace_\d+(\[collapsed=true\])?\r\x1b\[0K`,
	} {
		var out bytes.Buffer
		replay((&Screen{Stdout: &out, Stderr: &out, Env: map[string]string{variable: "true"}}).Progress(false), sampleHostile("plan"))
		marker := regexp.MustCompile(markers)
		wantText(t, fmt.Sprint(len(marker.FindAllString(out.String(), -1))), fmt.Sprint(2*len(hostileTexts)))
		wantHarmless(t, marker.ReplaceAllString(out.String(), ""))
	}
}

func TestHeldLinesAreNotLost(t *testing.T) {
	for name, then := range map[string]func(*Progress){
		"interrupt": func(p *Progress) { p.Notice("interrupted") },
		"close":     (*Progress).Close,
		"a minute":  func(p *Progress) { p.tick(time.Now().Add(2 * pulseEvery)) },
	} {
		t.Run(name, func(t *testing.T) {
			out := &emulator{columns: 200, rows: 50}
			p := (&Screen{Stdout: out, Stderr: out, Env: map[string]string{"GITHUB_ACTIONS": "true"}}).Progress(false)
			defer p.Close()
			startStacks(p, "apply", 0, "db")
			tell(p, api.Stdout, "db", "Still creating")
			wantNone(t, out.String(), "Still creating")
			then(p)
			wantInOrder(t, out.String(), "[db] ", "Still creating")
		})
	}
}

func TestPlanOutput(t *testing.T) {
	const quiet = "x.y: Refreshing state... [id=1]\n\nNo changes. Your infrastructure matches the configuration."
	var out, notes bytes.Buffer
	p := (&Screen{Stdout: &out, Stderr: &notes}).Progress(false)
	startStacks(p, "plan", 4)
	endWith(p, api.StackResult{Path: "a", Status: api.Unchanged, Diff: quiet})
	endWith(p, api.StackResult{Path: "b", Status: api.Unchanged, Diff: quiet + "\n\nWarning: Old\n\nUse the new."})
	endWith(p, api.StackResult{Path: "c", Status: api.Unchanged, Diff: quiet + "\n\x1b[33m╷\x1b[0m\n\x1b[33m│\x1b[0m \x1b[1mWarning: \x1b[0mOld\n╵"})
	endWith(p, api.StackResult{Path: "d", Status: api.Stopped, Diff: "x.y: Refreshing state... [id=1]\n\n  # denied"})
	startStacks(p, "apply", 1)
	endWith(p, api.StackResult{Path: "d", Status: api.Succeeded, Diff: "  # seen at the review"})
	wantText(t, out.String(), "[b] Warning: Old\n[b]\n[b] Use the new.\n[c] ╷\n[c] │ Warning: Old\n[c] ╵\n[d]   # denied\n")
	wantInOrder(t, notes.String(), "plan: 4 stacks\n[a] unchanged\n[b] unchanged\n")
}

func TestConcurrentLinesStayWhole(t *testing.T) {
	var out bytes.Buffer
	p := (&Screen{Stdout: &out, Stderr: &out, Quiet: true}).Progress(false)
	var group sync.WaitGroup
	for _, stack := range strings.Split("abcdefgh", "") {
		group.Go(func() {
			for range 50 {
				tell(p, api.Stdout, stack, stack+"\n"+stack)
			}
		})
	}
	group.Wait()
	for _, stack := range strings.Split("abcdefgh", "") {
		wantText(t, fmt.Sprint(strings.Count(out.String(), fmt.Sprintf("[%s] %[1]s\n[%[1]s] %[1]s\n", stack))), "50")
	}
}
