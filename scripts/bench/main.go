//go:build unix

// Command bench times terrace beside Terragrunt and beside the floor: the bare engine doing the least
// that the job needs in every stack, in no order. It also compares their memory. It prints medians as
// Markdown tables.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"slices"

	"github.com/terrace-iac/terrace/internal/lists"
)

var (
	terrace = flag.String("terrace", "terrace", "the program to time")
	engine  = flag.String("engine", "tofu", "the engine")
	runs    = flag.Int("runs", 3, "how many times to run each")
	small   = flag.Bool("small", false, "use at most two stacks, to try a scenario")
)

// A table has a row for each of its scenarios. Each row gets a folder of its own.
type table struct {
	header    string
	scenarios []scenario
	row       func(s scenario, dir string) (string, error)
}

var tables = []table{{timeHeader, timeScenarios, timeRow}, {memoryHeader, memoryScenarios, memoryRow}}

func main() {
	flag.Parse()
	log.SetFlags(0)
	if *runs < 1 {
		log.Fatal("-runs must be at least 1")
	}
	for _, name := range flag.Args() {
		if !slices.ContainsFunc(slices.Concat(timeScenarios, memoryScenarios), func(s scenario) bool { return s.name == name }) {
			log.Fatalf("there is no scenario %q", name)
		}
	}
	for _, t := range tables {
		chosen := lists.Filter(t.scenarios, func(s scenario) bool { return flag.NArg() == 0 || slices.Contains(flag.Args(), s.name) })
		if len(chosen) > 0 {
			fmt.Printf("\n%s\n", t.header)
		}
		for _, s := range chosen {
			if err := t.print(s); err != nil {
				log.Fatalf("%s: %v", s.name, err)
			}
		}
	}
}

func (t table) print(s scenario) error {
	dir, err := os.MkdirTemp("", "terrace-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if *small {
		s.environments, s.tiers, s.width = min(s.environments, 1), min(s.tiers, 2), 1
	}
	row, err := t.row(s, dir)
	if err == nil {
		fmt.Println(row)
	}
	return err
}
