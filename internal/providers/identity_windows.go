package providers

// identity is not needed here, where the engine hashes every package itself.
func identity(string) string { return "" }
