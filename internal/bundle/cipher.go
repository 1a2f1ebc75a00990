package bundle

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"filippo.io/age"

	"github.com/terrace-iac/terrace/internal/fsys"
)

const (
	keyFile = "key.age"
	// workFactor makes a guess at a passphrase cost 64 MiB and about a fifth of a second.
	workFactor = 16
)

// A cipher encrypts a bundle's files. A nil one leaves them as they are.
//
// Stretching a passphrase is slow by design, so it protects one random key, which protects the files.
type cipher struct{ key *age.X25519Identity }

func isIdentity(key string) bool { return strings.HasPrefix(key, "AGE-SECRET-KEY-1") }

func fromIdentity(key string) (*cipher, error) {
	identity, err := age.ParseX25519Identity(strings.TrimSpace(key))
	if err != nil {
		return nil, errors.New("TERRACE_PLAN_KEY starts like an age identity, but is not a valid one")
	}
	return &cipher{identity}, nil
}

func newCipher(dir, key string) (*cipher, error) {
	if key == "" {
		return nil, nil
	}
	if isIdentity(key) {
		return fromIdentity(key)
	}
	identity, err := age.GenerateX25519Identity()
	if err != nil {
		return nil, err
	}
	sealed, err := Seal(key, []byte(identity.String()+"\n"))
	if err != nil {
		return nil, err
	}
	return &cipher{identity}, fsys.Replace(filepath.Join(dir, keyFile), sealed, 0o600)
}

func openCipher(dir, key string, manifest []byte) (*cipher, error) {
	file := filepath.Join(dir, manifestFile)
	switch encrypted := bytes.HasPrefix(manifest, []byte("age-encryption.org/")); {
	case encrypted && key == "":
		return nil, &DamagedError{file, "is encrypted: set TERRACE_PLAN_KEY"}
	case key == "":
		return nil, nil
	case !encrypted: // whoever can write the folder could have made it
		return nil, &DamagedError{file, "is not encrypted, although TERRACE_PLAN_KEY is set"}
	case isIdentity(key):
		return fromIdentity(key)
	}
	sealed, _ := os.ReadFile(filepath.Join(dir, keyFile))
	identity, err := Unseal(key, sealed)
	if err != nil {
		return nil, &DamagedError{filepath.Join(dir, keyFile), "cannot be decrypted: it is missing or damaged, or TERRACE_PLAN_KEY is not the key with which it was planned"}
	}
	return fromIdentity(string(identity))
}

func (c *cipher) seal(data []byte) ([]byte, error) {
	if c == nil {
		return data, nil
	}
	return encrypt(data, c.key.Recipient())
}

func (c *cipher) open(data []byte) ([]byte, error) {
	if c == nil {
		return data, nil
	}
	return decrypt(data, c.key)
}

func encrypt(data []byte, to age.Recipient) ([]byte, error) {
	var out bytes.Buffer
	w, err := age.Encrypt(&out, to)
	if err != nil {
		return nil, err
	}
	_, err = w.Write(data)
	err = errors.Join(err, w.Close())
	return out.Bytes(), err
}

func decrypt(data []byte, with age.Identity) ([]byte, error) {
	r, err := age.Decrypt(bytes.NewReader(data), with)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(r)
}
