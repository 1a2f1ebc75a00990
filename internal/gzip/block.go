package gzip

import (
	"math"
	"math/bits"
	"slices"
)

// The numbers in this file are those of RFC 1951.
const (
	endOfBlock                      = 256
	literalSymbols, distanceSymbols = 286, 30
)

var (
	fixedLiterals  = slices.Concat(slices.Repeat(code{8}, 144), slices.Repeat(code{9}, 112), slices.Repeat(code{7}, 24), slices.Repeat(code{8}, 8))
	fixedDistances = slices.Repeat(code{5}, distanceSymbols)
	headerOrder    = []int{16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15}
)

// A field is a number of so many bits.
type field struct{ value, width int }

// A symbol is one of an alphabet, with the bits that follow it.
type symbol struct {
	index int
	extra field
}

// ranged returns the symbol of a number from 0, in an alphabet that has 2^precision symbols for each power of two.
func ranged(n, precision int) symbol {
	width := max(0, bits.Len(uint(n))-precision-1)
	return symbol{width<<precision + n>>width, field{n & (1<<width - 1), width}}
}

// symbols returns an item's symbol, and that of its distance if it has one.
func (it item) symbols() (first, distance symbol) {
	switch {
	case it.distance == 0:
		return symbol{index: it.value}, symbol{}
	case it.value == longest:
		first.index = literalSymbols - 1
	default:
		first = ranged(it.value-3, 2)
		first.index += endOfBlock + 1
	}
	return first, ranged(it.distance-1, 1)
}

type bitWriter struct {
	bytes []byte
	free  int // bits in the last byte
}

func (w *bitWriter) put(fields ...field) {
	for _, f := range fields {
		for i := range f.width {
			if w.free == 0 {
				w.bytes, w.free = append(w.bytes, 0), 8
			}
			w.bytes[len(w.bytes)-1] |= byte(f.value>>i&1) << (8 - w.free)
			w.free--
		}
	}
}

func (w *bitWriter) stored(raw []byte, last bool) {
	kind := field{0, 3}
	if last {
		kind.value = 1
	}
	w.put(kind)
	w.free = 0
	w.put(field{len(raw), 16}, field{^len(raw), 16})
	w.bytes = append(w.bytes, raw...)
}

// block writes items in the shortest of the three ways. raw may be nil.
func (w *bitWriter) block(items []item, raw []byte) {
	items = append(items, item{value: endOfBlock})
	literalCounts, distanceCounts, extra := make([]int, literalSymbols), make([]int, distanceSymbols), 0
	for _, it := range items {
		first, distance := it.symbols()
		literalCounts[first.index]++
		if extra += first.extra.width + distance.extra.width; it.distance > 0 {
			distanceCounts[distance.index]++
		}
	}
	if slices.Max(distanceCounts) == 0 {
		distanceCounts[0] = 1
	}
	size := func(header []field, literals, distances code) int {
		total := extra + literals.cost(literalCounts) + distances.cost(distanceCounts)
		for _, f := range header {
			total += f.width
		}
		return total
	}
	literals, distances := codeFor(literalCounts, 15), codeFor(distanceCounts, 15)
	header := describe(trimmed(literals), trimmed(distances))
	if fixed := []field{{2, 3}}; size(fixed, fixedLiterals, fixedDistances) <= size(header, literals, distances) {
		header, literals, distances = fixed, fixedLiterals, fixedDistances
	}
	if raw != nil && len(raw) <= math.MaxUint16 && 8*(len(raw)+5) < size(header, literals, distances) {
		w.stored(raw, false)
		return
	}
	w.put(header...)
	literalWords, distanceWords := literals.words(), distances.words()
	for _, it := range items {
		first, distance := it.symbols()
		if w.put(literalWords[first.index], first.extra); it.distance > 0 {
			w.put(distanceWords[distance.index], distance.extra)
		}
	}
}

func trimmed(c code) code {
	for c[len(c)-1] == 0 {
		c = c[:len(c)-1]
	}
	return c
}

// describe returns the header of a block with codes of its own.
func describe(literals, distances code) []field {
	runs, counts := runsOf(slices.Concat(literals, distances)), make([]int, len(headerOrder))
	for _, run := range runs {
		counts[run.index]++
	}
	own := codeFor(counts, 7)
	listed := len(headerOrder)
	for listed > 4 && own[headerOrder[listed-1]] == 0 {
		listed--
	}
	header := []field{{4, 3}, {len(literals) - 257, 5}, {len(distances) - 1, 5}, {listed - 4, 4}}
	for _, index := range headerOrder[:listed] {
		header = append(header, field{own[index], 3})
	}
	words := own.words()
	for _, run := range runs {
		header = append(header, words[run.index], run.extra)
	}
	return header
}

// runsOf spells out lengths, with the longest run first wherever one fits.
func runsOf(lengths code) (runs []symbol) {
	for at := 0; at < len(lengths); {
		n := 1
		for at+n < len(lengths) && lengths[at+n] == lengths[at] {
			n++
		}
		run := symbol{index: lengths[at]}
		switch {
		case lengths[at] == 0 && n >= 11:
			n = min(n, 138)
			run = symbol{18, field{n - 11, 7}}
		case lengths[at] == 0 && n >= 3:
			run = symbol{17, field{n - 3, 3}}
		case n >= 3 && at > 0 && lengths[at-1] == lengths[at]:
			n = min(n, 6)
			run = symbol{16, field{n - 3, 2}}
		default:
			n = 1
		}
		runs, at = append(runs, run), at+n
	}
	return runs
}
