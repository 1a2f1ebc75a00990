package drift

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"
)

// BaselineFile is the name of the baseline, at the root.
const BaselineFile = "accepted-drift.txt"

const (
	// Unmanaged stands in an Entry for the class.
	Unmanaged Class = "unmanaged"
	// anyValue in the place of a digest accepts every value.
	anyValue = "*"
	// wholeResource stands for the attribute of a finding that has none.
	wholeResource = "-"
)

// Entry is one thing that is accepted, or could be.
type Entry struct {
	Class Class
	// Scope is a stack's path from the root, or the name of an inventory.
	Scope string
	// Subject is an address, or the id of something unmanaged, which has no more than that.
	Subject           string
	Attribute, Digest string
}

// Entries returns one for each of a finding's attributes, or for the finding if it has none.
func (f Finding) Entries(stack string) []Entry {
	if len(f.Attributes) == 0 {
		return []Entry{{f.Class, stack, f.Address, wholeResource, f.Digest}}
	}
	entries := make([]Entry, len(f.Attributes))
	for i, a := range f.Attributes {
		entries[i] = Entry{f.Class, stack, f.Address, a.Path, a.Digest}
	}
	return entries
}

// about is the entry without its value.
func (e Entry) about() Entry {
	if e.Digest = ""; e.Class == Unmanaged {
		e.Subject = canonicalID(e.Subject)
	}
	return e
}

func (e Entry) covers(found Entry) bool {
	return e.about() == found.about() && (e.Digest == found.Digest || e.Digest == anyValue)
}

// Baseline is the findings that people have accepted. The zero value accepts nothing.
type Baseline struct {
	header []string // the comments that are about no one line
	lines  []line
	crlf   bool
	index  map[Entry][]line // by what they are about
	// patterns are the lines whose ids have a *.
	patterns []line
}

type line struct {
	Entry
	number int
	// pattern is set for an id with a *, which stands for any text.
	pattern *regexp.Regexp
	until   string // the last day on which it holds, or ""
	// above holds the comments right above it, and note the one behind it.
	above []string
	note  string
}

func (l line) expired(now time.Time) bool {
	return l.until != "" && now.UTC().Format(time.DateOnly) > l.until
}

func (b *Baseline) set(lines []line) {
	b.lines, b.index, b.patterns = lines, map[Entry][]line{}, nil
	for _, l := range lines {
		if b.index[l.about()] = append(b.index[l.about()], l); l.pattern != nil {
			b.patterns = append(b.patterns, l)
		}
	}
}

// Accepts reports whether a line covers something that was found, and has not expired.
func (b *Baseline) Accepts(found Entry, now time.Time) bool {
	return slices.ContainsFunc(b.index[found.about()], func(l line) bool { return l.covers(found) && !l.expired(now) }) ||
		slices.ContainsFunc(b.patterns, func(l line) bool {
			return found.Class == Unmanaged && l.Scope == found.Scope && l.pattern.MatchString(canonicalID(found.Subject)) && !l.expired(now)
		})
}

// patternOf returns nil for a plain id. AWS itself ends the ARN of a log group with :*.
func patternOf(id string) *regexp.Regexp {
	if !strings.HasSuffix(id, ":*") || (strings.Contains(id, ":log-group:") && !strings.HasSuffix(id, ":log-group:*")) {
		id = canonicalID(id)
	}
	if !strings.Contains(id, "*") {
		return nil
	}
	return regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(strings.ToValidUTF8(id, "*")), `\*`, ".*") + "$")
}

// Split returns what of a stack's findings is new, and what is accepted. One finding can be some of both.
func (b *Baseline) Split(stack string, findings []Finding, now time.Time) (fresh, accepted []Finding) {
	for _, f := range findings {
		parts := map[bool]*Finding{}
		for i, entry := range f.Entries(stack) {
			ok := b.Accepts(entry, now)
			if parts[ok] == nil {
				parts[ok] = &Finding{Address: f.Address, Class: f.Class, Detail: f.Detail, Digest: f.Digest}
			}
			if len(f.Attributes) > 0 {
				parts[ok].Attributes = append(parts[ok].Attributes, f.Attributes[i])
			}
		}
		if part := parts[false]; part != nil {
			fresh = append(fresh, *part)
		}
		if part := parts[true]; part != nil {
			accepted = append(accepted, *part)
		}
	}
	return fresh, accepted
}

// Survey is what one run found.
type Survey struct {
	Found []Entry
	// Covers reports whether the run would have found an entry, had it been there.
	Covers func(Entry) bool
}

func (s Survey) byPlace() map[Entry][]Entry {
	found := map[Entry][]Entry{}
	for _, e := range s.Found {
		found[e.about()] = append(found[e.about()], e)
	}
	return found
}

// Outdated words the lines that no longer apply, of those that a run can judge.
func (b *Baseline) Outdated(s Survey, now time.Time) (outdated []string) {
	found := s.byPlace()
	for _, l := range b.lines {
		switch there := found[l.about()]; {
		case !s.Covers(l.Entry), l.pattern != nil && !l.expired(now): // what a pattern is for comes and goes
		case l.pattern != nil:
			outdated = append(outdated, l.describe("expired after "+l.until))
		case len(there) == 0 && l.Class == Silent:
			outdated = append(outdated, l.describe("is not found any more: it was undone, or an apply took it into the state"))
		case len(there) == 0:
			outdated = append(outdated, l.describe("is not found any more"))
		case !slices.ContainsFunc(there, l.covers):
			outdated = append(outdated, l.describe("has another value now"))
		case l.expired(now):
			outdated = append(outdated, l.describe("expired after "+l.until))
		}
	}
	return outdated
}

// Accept makes the baseline list what a run found, and leaves alone all that the run cannot judge.
// A line keeps its comments and its date, even when its value changes or the date has passed.
func (b *Baseline) Accept(s Survey) {
	found, spare := s.byPlace(), map[Entry][]line{}
	var kept []line
	for _, l := range b.lines {
		if l.pattern != nil || !s.Covers(l.Entry) || slices.ContainsFunc(found[l.about()], l.covers) {
			kept = append(kept, l)
		} else {
			spare[l.about()] = append(spare[l.about()], l)
		}
	}
	b.set(kept)
	for _, e := range s.Found {
		if b.Accepts(e, time.Time{}) {
			continue
		}
		var l line
		if old := spare[e.about()]; len(old) > 0 {
			l, spare[e.about()] = old[0], old[1:]
		}
		l.Entry = e
		b.lines, b.index[e.about()] = append(b.lines, l), append(b.index[e.about()], l)
	}
	slices.SortStableFunc(b.lines, func(x, y line) int {
		return cmp.Or(cmp.Compare(x.section(), y.section()), cmp.Compare(x.Scope, y.Scope), cmp.Compare(x.Subject, y.Subject),
			cmp.Compare(x.Attribute, y.Attribute), cmp.Compare(x.Class, y.Class), cmp.Compare(x.Digest, y.Digest))
	})
}

func (e Entry) section() int {
	if e.Class == Unmanaged {
		return 1
	}
	return 0
}
