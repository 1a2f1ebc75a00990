package gzip

import "encoding/binary"

const (
	window            = 1 << 15
	shortest, longest = 4, 258
	blockItems        = 1 << 14

	// A search looks at so many earlier places, and ends at a match that is long enough.
	maxPlaces, longEnough = 128, 128
	// A match below this length waits to see whether a longer one starts at the next byte.
	patientBelow = 16
	// The shortest match counts only this near.
	near = 4096

	hashBits, hashFactor = 17, 0x1e35a7bd
)

// An item is a byte, or with a distance the length of a repeat.
type item struct{ value, distance int }

// A matcher finds repeats. Places are kept plus one, so that 0 is none.
type matcher struct {
	data     []byte
	latest   [1 << hashBits]int32 // by the hash of four bytes
	previous [window]int32        // by place: the one before with the same hash
	// floor is the first place that may be referred to. It moves up a whole window at a time.
	floor int
}

// index notes a place, and returns the one before with the same hash, or -1.
func (m *matcher) index(at int) int {
	if at+shortest > len(m.data) {
		return -1
	}
	latest := &m.latest[binary.BigEndian.Uint32(m.data[at:])*hashFactor>>(32-hashBits)]
	before := *latest
	m.previous[at%window], *latest = before, int32(at+1)
	return int(before) - 1
}

// search returns the best repeat at a place, among the chain that starts with from.
func (m *matcher) search(at, from int) (best item) {
	wanted := m.data[at:min(at+longest, len(m.data))]
	for range maxPlaces {
		if from < max(m.floor, at-window) {
			break
		}
		n := 0
		for n < len(wanted) && m.data[from+n] == wanted[n] {
			n++
		}
		if n > best.value && (n > shortest || (n == shortest && at-from <= near)) {
			best = item{n, at - from}
		}
		if best.value >= min(longEnough, len(wanted)) || from == at-window {
			break
		}
		from = int(m.previous[from%window]) - 1
	}
	return best
}

// eachBlock cuts data into items, and those into blocks. A block comes with its bytes, unless they have begun to leave the window.
func eachBlock(data []byte, emit func(items []item, raw []byte)) {
	m := &matcher{data: data}
	var items []item
	start, end := 0, 0
	flush := func() {
		raw := data[start:end]
		if start < m.floor {
			raw = nil
		}
		emit(items, raw)
		items, start = items[:0], end
	}
	add := func(next item, length int) {
		if items, end = append(items, next), end+length; len(items) == blockItems {
			flush()
		}
	}
	var waiting item // a match that starts one byte back
	for at := 0; at < len(data); at++ {
		if top := m.floor + 2*window; top < len(data) && top-at < shortest+longest {
			m.floor += window
		}
		var found item
		if from := m.index(at); waiting.value < patientBelow && len(data)-at > waiting.value {
			found = m.search(at, from)
		}
		if waiting.value > 0 && found.value <= waiting.value {
			for add(waiting, waiting.value); at+1 < end; at++ {
				m.index(at + 1)
			}
			found = item{}
		} else if end < at {
			add(item{value: int(data[end])}, 1)
		}
		waiting = found
	}
	if end < len(data) {
		add(item{value: int(data[end])}, 1)
	}
	if len(items) > 0 {
		flush()
	}
}
