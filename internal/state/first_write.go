package state

import (
	"errors"
	"regexp"
	"strings"

	"github.com/terrace-iac/terrace/internal/engine"
)

// On some backends the engine locks and writes an empty state whenever it looks for one that is not there,
// even in init, and whatever -lock says.

// WritesOnFirstLook reports whether the engine does that for a type of backend.
func WritesOnFirstLook(backend string) bool { return backend == "gcs" || backend == "azurerm" }

// firstLock matches the failure of that lock, in a command that takes no other.
var firstLock = regexp.MustCompile(`(?s)writing\s+"gs://[^"]*\.tflock"\s+failed.*\b403\b|failed\s+to\s+lock\s+azure\s+state.*\b403\b`)

// RefusedFirstWrite reports whether an init or a read has failed for lack of the right to write that empty
// state. Then the engine has seen that there is none.
func RefusedFirstWrite(err error) bool {
	failed, ok := errors.AsType[*engine.Failure](err)
	return ok && firstLock.MatchString(strings.ReplaceAll(engine.Uncoloured(failed.Stderr), "│", ""))
}
