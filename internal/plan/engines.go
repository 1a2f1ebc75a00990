package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"
	"google.golang.org/protobuf/encoding/protowire"
)

// The engine versions whose plan files are read in full. To widen a range, run this package's tests,
// with the lab and aws tags, on the new version. No pre-release satisfies a range.
var (
	// A plan file does not name its engine. Only Terraform, from 1.8, leaves a trace of itself.
	knownTerraform = version.MustConstraints(version.NewConstraint(">= 1.8, < 1.16"))
	knownEither    = version.MustConstraints(version.NewConstraint(">= 1.5, < 1.13"))

	// The others in this range, and their pre-releases, are untested. A file shows whether its format
	// is the known one, but not whether the engine still records each secret attribute. So it is read
	// only if it changes no resource.
	readable = version.MustConstraints(version.NewConstraint(">= 1.5, < 2"))

	// Older engines do not record which attributes a provider holds secret.
	recordsSecrets = version.MustConstraints(version.NewConstraint(">= 1.9.1"))
)

// builtinProvider has no secret attributes in the known engines. Terraform 1.16 gives it one.
const builtinProvider = `provider["terraform.io/builtin/terraform"]`

var errSecretsUnsure = errors.New("only the provider's schema can tell which of its values are secret")

// writer is what is known of the engine that wrote a plan file.
type writer struct {
	terraform      bool // false leaves it open
	recordsSecrets bool
	untested       string // its version, if that is not a known one
}

func (t *tfplan) identifyWriter() (writer, error) {
	w := writer{terraform: t.has(planApplyable) || t.has(planComplete)}
	known := knownEither
	if w.terraform {
		known = knownTerraform
	}
	text := t.text(planEngine)
	v, err := version.NewSemver(text)
	if err != nil || !readable.Check(v.Core()) {
		return w, fmt.Errorf("it is from engine version %.20q", text)
	}
	if !known.Check(v) {
		w.untested = text
		return w, t.holdsNothingNew(w)
	}
	w.recordsSecrets = recordsSecrets.Check(v)
	return w, nil
}

// knownFiles are those in a plan file, beside the folder of its configuration.
var knownFiles = []string{"tfplan", refreshedState, previousState, ".terraform.lock.hcl", "tfschemas"}

// holdsNothingNew looks for what the layouts let pass: a new file, or a new field with a number that
// the other engine has taken.
func (t *tfplan) holdsNothingNew(w writer) error {
	for _, file := range t.files.File {
		if !slices.Contains(knownFiles, file.Name) && !strings.HasPrefix(file.Name, "tfconfig/") {
			return fmt.Errorf("it has the file %.40q", file.Name)
		}
	}
	foreign := protowire.Number(planLateVariables)
	if w.terraform {
		foreign = planExcluded
	}
	if t.has(foreign) {
		return fmt.Errorf("the plan has field %d", foreign)
	}
	return nil
}

// completeMarks makes sure that c has every mark that `show -json` would give it, or fails.
func (w writer) completeMarks(c *Change, provider string, drift bool) error {
	sure := c.shareMarks(drift)
	switch {
	case w.untested != "":
		return fmt.Errorf("it is from engine version %.20q, and %w", w.untested, errSecretsUnsure)
	case strings.HasSuffix(provider, builtinProvider):
	case !sure, !w.recordsSecrets:
		return errSecretsUnsure
	case c.Action == Read && !w.terraform:
		return errSecretsUnsure // OpenTofu records no secret attributes for a read
	}
	return nil
}
