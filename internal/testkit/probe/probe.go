// Package probe gives a test providers that tell who started them and what they were asked.
//
// The probe provider is a real one, which the folder provider has the code of. Its types are these:
//
//	provider "probe"          label, token, and file, which it reads when it is configured. The
//	                          token is required while TokenVariable is not set, and is that otherwise.
//	resource "probe_KIND"     name and action. KIND is item, spare, former, nested, imported or
//	                          forgotten. planned_by and made_by are VERSION/LABEL/TOKEN/TEXT OF FILE.
//	                          The action "panic" ends the process in a plan. The action "wait" holds
//	                          an apply until the provider is stopped, or Release is called.
//	data "probe_file"         content, of the file at path
//	provider::probe::shout    its argument in capitals
package probe

// Address is the probe provider's source. No such host exists.
const Address = "registry.test/terrace/probe"

// The variables that the provider reads.
const (
	LogVariable   = "PROBE_LOG"
	TokenVariable = "PROBE_TOKEN"
)

// TraitsFile lies beside the program, and holds its Traits as JSON.
const TraitsFile = "traits.json"

// Traits is what one package of the provider is like.
type Traits struct {
	Version string
	// Protocol is 5 or 6.
	Protocol int
	// Large pads the package to the size from which terrace caches and cuts a schema.
	Large bool
	// MustBeAsked fails every call of a process that has not been asked for its schema, and announces that.
	MustBeAsked bool
	// Flawed adds the type probe_flawed, with a schema that an engine refuses.
	Flawed bool
}
