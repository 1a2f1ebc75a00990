package plan

import (
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/go-version"
)

// The engine versions whose plan files are read. To widen a range, run this package's tests, with
// the lab and aws tags, on the new version. No pre-release satisfies a range.
var (
	// A plan file does not name its engine. Only Terraform, from 1.8, leaves a trace of itself.
	knownTerraform = version.MustConstraints(version.NewConstraint(">= 1.8, < 1.16"))
	knownEither    = version.MustConstraints(version.NewConstraint(">= 1.5, < 1.12"))

	// Older engines do not record which attributes a provider holds secret.
	recordsSecrets = version.MustConstraints(version.NewConstraint(">= 1.9.1"))
)

// builtinProvider has no secret attributes.
const builtinProvider = `provider["terraform.io/builtin/terraform"]`

var errSecretsUnsure = errors.New("only the provider's schema can tell which of its values are secret")

// writer is what is known of the engine that wrote a plan file.
type writer struct {
	terraform      bool // false leaves it open
	recordsSecrets bool
}

func (t *tfplan) identifyWriter() (writer, error) {
	w := writer{terraform: t.has(planApplyable) || t.has(planComplete)}
	known := knownEither
	if w.terraform {
		known = knownTerraform
	}
	text := t.text(planEngine)
	v, err := version.NewSemver(text)
	if err != nil || !known.Check(v) {
		return w, fmt.Errorf("it is from engine version %.20q", text)
	}
	w.recordsSecrets = recordsSecrets.Check(v)
	return w, nil
}

// completeMarks makes sure that c has every mark that `show -json` would give it, or fails.
func (w writer) completeMarks(c *Change, provider string, drift bool) error {
	sure := c.shareMarks(drift)
	switch {
	case strings.HasSuffix(provider, builtinProvider):
	case !sure, !w.recordsSecrets:
		return errSecretsUnsure
	case c.Action == Read && !w.terraform:
		return errSecretsUnsure // OpenTofu records no secret attributes for a read
	}
	return nil
}
