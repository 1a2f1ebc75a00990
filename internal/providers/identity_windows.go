package providers

import "time"

// identity is not needed here, where the engine hashes every package itself.
func identity(string) string { return "" }

func untouchedSince(string, time.Time) bool { return false }
