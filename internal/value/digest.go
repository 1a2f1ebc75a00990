package value

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
)

// Digest returns a hash of texts, in which their borders count.
func Digest(texts ...string) string {
	hash := sha256.New()
	for _, text := range texts {
		fmt.Fprintf(hash, "%d:%s", len(text), text)
	}
	return hex.EncodeToString(hash.Sum(nil))
}
