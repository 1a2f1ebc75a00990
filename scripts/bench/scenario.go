//go:build unix

package main

type kind int

const (
	version kind = iota
	find
	planOne
	planQuiet
	planChanged
	planBlank // with no states, but planned once before
	planFresh // with no states, from a clean checkout and an empty cache
	applyBlank
)

// startsAnew reports whether each run needs a clean checkout.
func (k kind) startsAnew() bool { return k == planFresh || k == applyBlank }

type scenario struct {
	name string
	kind kind
	estate
	// alone leaves out Terragrunt, where it would take too long to tell anything new.
	alone bool
}

var timeScenarios = []scenario{
	{"version", version, estate{0, 1, 1, ""}, false},
	{"graph", find, estate{111, 10, 5, ""}, false},
	{"graph-50k", find, estate{1111, 10, 5, ""}, true},
	{"chain", find, estate{1, 1000, 1, ""}, true},
	{"one", planOne, estate{111, 10, 5, ""}, false},
	{"warm", planQuiet, estate{6, 5, 2, smallProvider}, false},
	{"cloud", planQuiet, estate{2, 8, 2, slowAPI}, false},
	{"heavy", planChanged, estate{1, 3, 2, largeProvider}, false},
	{"fresh", planFresh, estate{2, 3, 2, network}, false},
	{"apply", applyBlank, estate{6, 5, 2, smallProvider}, false},
}

var memoryScenarios = []scenario{
	{"memory", planBlank, estate{0, 1, 1, network}, true},
	{"memory-fresh", planFresh, estate{0, 1, 1, network}, true},
}
