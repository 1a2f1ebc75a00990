package plan

import "strings"

// ParkedModule is where a state has the objects whose deletion is held back, for as long as the rest of
// their stack is being applied. No code has such a module.
const ParkedModule = "module.terrace_held"

// Parked returns the address that an object has there.
func Parked(address string) string { return ParkedModule + "." + address }

// Unparked returns the address from which an object was parked. Any other stays as it is.
func Unparked(address string) string { return strings.TrimPrefix(address, ParkedModule+".") }

// IsParked reports whether an address lies in ParkedModule.
func IsParked(address string) bool { return Unparked(address) != address }
