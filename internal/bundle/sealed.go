package bundle

import (
	"errors"

	"filippo.io/age"
)

// Seal encrypts one file with a bundle's kind of key, in a form that the age program opens too.
func Seal(key string, data []byte) ([]byte, error) {
	if isIdentity(key) {
		c, err := fromIdentity(key)
		if err != nil {
			return nil, err
		}
		return c.seal(data)
	}
	passphrase, err := age.NewScryptRecipient(key)
	if err != nil {
		return nil, errors.New("TERRACE_PLAN_KEY is not set")
	}
	passphrase.SetWorkFactor(workFactor)
	return encrypt(data, passphrase)
}

// Unseal undoes Seal.
func Unseal(key string, sealed []byte) ([]byte, error) {
	if isIdentity(key) {
		c, err := fromIdentity(key)
		if err != nil {
			return nil, err
		}
		return c.open(sealed)
	}
	passphrase, err := age.NewScryptIdentity(key)
	if err != nil {
		return nil, errors.New("TERRACE_PLAN_KEY is not set")
	}
	passphrase.SetMaxWorkFactor(workFactor + 4)
	return decrypt(sealed, passphrase)
}
