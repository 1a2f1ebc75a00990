package orchestrator_test

import (
	"flag"
	"log"
	"strings"
	"testing"
)

// TestMain leaves the example out of a short run. It starts an engine, and has no way to skip itself.
func TestMain(m *testing.M) {
	flag.Parse()
	if testing.Short() {
		skip := flag.Lookup("test.skip").Value
		if err := skip.Set(strings.TrimPrefix(skip.String()+"|^Example$", "|")); err != nil {
			log.Fatal(err)
		}
	}
	m.Run()
}
