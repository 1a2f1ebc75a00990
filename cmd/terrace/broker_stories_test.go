//go:build unix

package main

import (
	"testing"

	"github.com/terrace-iac/terrace/internal/testkit"
	"github.com/terrace-iac/terrace/internal/testkit/probe"
)

// The two packages that most stories are told with.
var (
	smallProbe = probe.Traits{Version: "1.0.0", Protocol: 5}
	largeProbe = probe.Traits{Version: "1.0.0", Protocol: 6, Large: true}
	bothProbes = []probe.Traits{smallProbe, largeProbe}
)

// needsProbe starts a module that uses the probe provider. Its constraint is there to be edited.
const needsProbe = `terraform {
  required_providers {
    probe = { source = "` + probe.Address + `", version = ">= 1.0.0" }
  }
}
`

// oneItem is a stack at the top of the tree.
const oneItem = `
-- terragrunt.hcl --
-- main.tf --
` + needsProbe + `resource "probe_item" "it" { name = "it" }
`

// bothSides tells a story without the broker and with it, and holds what was seen equal.
func bothSides(t *testing.T, engine, files string, story func(s *side)) {
	bare := tellBare(t, engine, files, story)
	t.Run("brokered", func(t *testing.T) { tellBrokered(t, engine, files, story, bare) })
}

func tellBare(t *testing.T, engine, files string, story func(s *side)) []sight {
	t.Log("Without the broker")
	s := newSide(t, engine, files, true)
	story(s)
	return s.seen
}

func tellBrokered(t *testing.T, engine, files string, story func(s *side), bare []sight) {
	s := newSide(t, engine, files, false)
	story(s)
	holdEqual(t, bare, s.seen)
}

// eachProbe tells a story on each engine, through the broker with each of some packages. All are held
// against one bare side, which has the first: to an engine, a large package is only slower.
func eachProbe(t *testing.T, packages []probe.Traits, files string, story func(s *side)) {
	t.Parallel()
	testkit.EachEngine(t, func(t *testing.T, engine string) {
		bare := tellBare(t, engine, files, withPackage(packages[0], story))
		eachPackage(t, packages, func(t *testing.T, traits probe.Traits) {
			tellBrokered(t, engine, files, withPackage(traits, story), bare)
		})
	})
}

// eachProbeTwice gives each package a bare side of its own, as a story needs in which a hash is seen.
func eachProbeTwice(t *testing.T, packages []probe.Traits, files string, story func(s *side)) {
	t.Parallel()
	testkit.EachEngine(t, func(t *testing.T, engine string) {
		eachPackage(t, packages, func(t *testing.T, traits probe.Traits) { bothSides(t, engine, files, withPackage(traits, story)) })
	})
}

// eachProbeBrokered is for a story that has nothing to learn from a bare side.
func eachProbeBrokered(t *testing.T, packages []probe.Traits, files string, story func(s *side)) {
	t.Parallel()
	testkit.EachEngine(t, func(t *testing.T, engine string) {
		eachPackage(t, packages, func(t *testing.T, traits probe.Traits) { withPackage(traits, story)(newSide(t, engine, files, false)) })
	})
}

func eachPackage(t *testing.T, packages []probe.Traits, test func(t *testing.T, traits probe.Traits)) {
	for _, traits := range packages {
		t.Run(map[bool]string{false: "small", true: "large"}[traits.Large], func(t *testing.T) {
			t.Parallel()
			test(t, traits)
		})
	}
}

func withPackage(traits probe.Traits, story func(s *side)) func(s *side) {
	return func(s *side) {
		s.install(traits)
		story(s)
	}
}
