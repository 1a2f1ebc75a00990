// Package secret keeps sensitive values out of what terrace shows and keeps for reading.
//
// The engine masks only what a module declares sensitive. A secret that crosses into another stack
// loses that mark, and marking the variable on the user's behalf would change plans and states. So
// each stack has a Masker, which knows only what has flowed into that stack: the Places in its
// resources and outputs that secrets reach, and for text with no structure, how they are spelled.
package secret

import (
	"strings"
	"sync"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/value"
)

// Keeper holds the secrets of a run. The zero value is ready, and it is safe for concurrent use.
type Keeper struct {
	// Masker knows every secret that the run has met. It is for what the evaluation of stack files
	// prints, and never for what an engine or a hook does.
	Masker

	stacks sync.Map
}

// Of returns the Masker of the stack in dir.
func (k *Keeper) Of(dir string) *Masker {
	m, known := k.stacks.Load(dir)
	if !known {
		m, _ = k.stacks.LoadOrStore(dir, &Masker{})
	}
	return m.(*Masker)
}

// Give tells a stack's Masker of the marked parts of v, and of the secrets that those were made of.
func (k *Keeper) Give(dir string, v cty.Value) {
	eachSecret(v, func(text string) {
		k.mu.RLock()
		parts := k.spellings.within(text)
		k.mu.RUnlock()
		k.Of(dir).Add(value.Strings(append(parts, text)).Mark(value.Sensitive))
	})
}

// Masker hides one stack's secrets. The zero value is ready, and it is safe for concurrent use.
type Masker struct {
	mu        sync.RWMutex
	spellings spellings
	places    Places
	// hasKeys is set if any of the places has secret instance keys.
	hasKeys bool
}

// Add remembers the parts of v that are marked sensitive.
func (m *Masker) Add(v cty.Value) {
	eachSecret(v, func(text string) {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.spellings.add(text)
	})
}

// eachSecret calls do with each marked string and number in v.
func eachSecret(v cty.Value, do func(string)) {
	if v == cty.NilVal || !v.ContainsMarked() {
		return
	}
	for _, member := range value.Members(v) {
		eachSecret(member, do)
	}
	for _, item := range value.Items(v) {
		eachSecret(item, do)
	}
	if text, ok := leafText(v); ok && v.IsMarked() {
		do(text)
	}
}

func leafText(v cty.Value) (string, bool) {
	switch v, _ = v.Unmark(); {
	case !v.IsKnown() || v.IsNull():
	case v.Type() == cty.Number:
		return string(value.JSON(v)), true
	case v.Type() == cty.String:
		return v.AsString(), true
	}
	return "", false
}

// AddPlaces remembers where secrets go in the stack's module. No place is ever forgotten: the state
// may still hold what an earlier version of the code put there.
func (m *Masker) AddPlaces(places Places) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.places = m.places.With(places) // readers keep the former ones
	for _, place := range places {
		m.hasKeys = m.hasKeys || place.Keys
	}
}

// Places returns those that have been added. They must not be changed.
func (m *Masker) Places() Places {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.places
}

// Idle reports whether there is nothing to hide.
func (m *Masker) Idle() bool {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return len(m.spellings.forms) == 0 && m.places == nil
}

// Holds reports whether a secret is spelled in text.
func (m *Masker) Holds(text string) bool { return m.replace(text, everySpelling) != text }

// Mask hides the secrets in text that has no structure, such as a message. The names in addresses stay.
func (m *Masker) Mask(text string) string { return m.replace(m.Addresses(text), everySpelling) }

func (m *Masker) replace(text string, which choice) string {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.spellings.replace(text, which)
}

// Addresses hides the instance keys that are secrets in all the addresses in text, and nothing else.
func (m *Masker) Addresses(text string) string {
	m.mu.RLock()
	places, hasKeys := m.places, m.hasKeys
	m.mu.RUnlock()
	if !hasKeys || !strings.Contains(text, `["`) {
		return text
	}
	return anyAddress.ReplaceAllStringFunc(text, places.withoutSecretKeys)
}

// Learn remembers what an object or an output holds at its secret places. What is so only because its
// block is gone is left out, or all that it ever held would be masked all over the stack.
func (m *Masker) Learn(address string, v cty.Value) {
	if place := m.Places().Of(address); v != cty.NilVal && place != whole && place.HasSecret() {
		m.Add(mark(place, value.Plain(v), func(string) bool { return false }))
	}
}

// Mark returns v with its secrets marked. v is the object or the output at an address.
func (m *Masker) Mark(address string, v cty.Value) cty.Value {
	return mark(m.Places().Of(address), v, m.echoes)
}

func mark(place *Place, v cty.Value, echoes func(string) bool) cty.Value {
	if v == cty.NilVal || place.level() == Plain && len(place.members()) == 0 {
		return v
	}
	marked, _ := cty.Transform(v, func(path cty.Path, part cty.Value) (cty.Value, error) { // it fails only if this does
		at, within := place, false
		for _, step := range path {
			within, at = at.level() == Secret, at.step(step)
		}
		switch text, isLeaf := leafText(part); {
		case within || part.IsNull():
		case at.level() == Secret, at.level() == Unsure && isLeaf && echoes(text):
			return part.Mark(value.Sensitive), nil
		}
		return part, nil
	})
	return marked
}

// echoes reports whether a value holds a secret that cannot be there by chance.
func (m *Masker) echoes(text string) bool { return m.replace(text, noWords) != text }

// Error returns err with its message masked. errors.Is and errors.As still see through it.
func (m *Masker) Error(err error) error {
	if err == nil {
		return nil
	}
	return &maskedError{text: m.Mask(err.Error()), cause: err}
}

type maskedError struct {
	text  string
	cause error
}

func (e *maskedError) Error() string { return e.text }
func (e *maskedError) Unwrap() error { return e.cause }
