// Package memo computes a value once for each key, however many goroutines ask.
package memo

import "sync"

// Map remembers results, errors too. The zero value is ready.
type Map[K comparable, V any] struct {
	mu      sync.RWMutex
	entries map[K]*entry[V]
}

type entry[V any] struct {
	once  sync.Once
	done  bool // guarded by the Map's mu
	value V
	err   error
}

// Get returns the result for key, from compute if this is the first call. Other callers wait for
// it, so compute must not ask for the same key.
func (m *Map[K, V]) Get(key K, compute func() (V, error)) (V, error) {
	m.mu.RLock()
	e := m.entries[key]
	m.mu.RUnlock()
	if e == nil {
		e = m.add(key)
	}
	e.once.Do(func() {
		e.value, e.err = compute()
		m.mu.Lock()
		defer m.mu.Unlock()
		e.done = true
	})
	return e.value, e.err
}

func (m *Map[K, V]) add(key K) *entry[V] {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.entries == nil {
		m.entries = map[K]*entry[V]{}
	}
	if m.entries[key] == nil {
		m.entries[key] = &entry[V]{}
	}
	return m.entries[key]
}

// Peek returns the value for key if it has been computed without an error. It never waits.
func (m *Map[K, V]) Peek(key K) (value V, ok bool) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	if e := m.entries[key]; e != nil && e.done && e.err == nil {
		return e.value, true
	}
	return value, false
}

// Clear makes every Get compute again.
func (m *Map[K, V]) Clear() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.entries = nil
}

// Forget makes the next Get for key compute again.
func (m *Map[K, V]) Forget(key K) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.entries, key)
}
