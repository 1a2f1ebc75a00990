package gzip

import (
	"cmp"
	"math/bits"
	"slices"
)

// A code has the number of bits for each symbol, or 0 for one that is not used.
type code []int

// codeFor returns the best code with at most limit bits a symbol, by the package-merge method.
func codeFor(counts []int, limit int) code {
	var used []int
	for symbol, count := range counts {
		if count > 0 {
			used = append(used, symbol)
		}
	}
	lengths := make(code, len(counts))
	if len(used) == 1 {
		lengths[used[0]] = 1
		return lengths
	}
	slices.SortStableFunc(used, func(a, b int) int { return cmp.Compare(counts[a], counts[b]) })
	type coin struct {
		weight int
		single bool
	}
	rows := make([][]coin, min(limit, len(used)-1))
	var below []coin
	for depth := range rows {
		var row []coin
		for i := 1; i < len(below); i += 2 {
			row = append(row, coin{weight: below[i-1].weight + below[i].weight})
		}
		for _, symbol := range used {
			row = append(row, coin{counts[symbol], true})
		}
		slices.SortStableFunc(row, func(a, b coin) int { return cmp.Compare(a.weight, b.weight) }) // a pair wins a tie
		rows[depth], below = row, row
	}
	taken := 2*len(used) - 2
	for _, row := range slices.Backward(rows) {
		singles := 0
		for _, c := range row[:taken] {
			if c.single {
				lengths[used[singles]]++
				singles++
			}
		}
		taken = 2 * (taken - singles)
	}
	return lengths
}

// cost returns the bits that symbols with these counts take.
func (c code) cost(counts []int) (total int) {
	for symbol, count := range counts {
		total += count * c[symbol]
	}
	return total
}

// words returns the bits of each symbol, in the order of writing.
func (c code) words() []field {
	words, next := make([]field, len(c)), uint16(0)
	for length := 1; length <= slices.Max(c); length++ {
		for symbol := range c {
			if c[symbol] == length {
				words[symbol] = field{int(bits.Reverse16(next) >> (16 - length)), length}
				next++
			}
		}
		next <<= 1
	}
	return words
}
