package main

import (
	"fmt"
	"math"
	"strconv"
	"time"
)

// ageFlag is the value of --older-than. It is an hour at the least, which leaves a run the entries that
// it has marked and is still using.
type ageFlag struct {
	text   string
	length time.Duration
}

const day = 24 * time.Hour

var ageUnits = map[string]time.Duration{"h": time.Hour, "d": day, "w": 7 * day}

func (a *ageFlag) Type() string { return "age" }

func (a *ageFlag) String() string { return a.text }

func (a *ageFlag) Set(text string) error {
	last := max(len(text)-1, 0)
	count, err := strconv.ParseUint(text[:last], 10, 64)
	switch unit, known := ageUnits[text[last:]]; {
	case err != nil || !known:
		return fmt.Errorf("--older-than takes a whole number of hours, days or weeks, like 12h, 30d or 8w, not %q", text)
	case count == 0:
		return fmt.Errorf("--older-than must be 1h or more, not %q: a run may still need what it has just used", text)
	default: // some centuries are as long as any more
		*a = ageFlag{text, time.Duration(min(count, uint64(math.MaxInt64/unit))) * unit}
		return nil
	}
}
