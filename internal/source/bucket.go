package source

import (
	"fmt"
	"strings"
)

// object is the place in a bucket that an address names.
type object struct {
	bucket, key, region string
	endpoint            string // of a store like S3 that is not Amazon's
}

func (o object) prefix() string { return strings.TrimSuffix(o.key, "/") + "/" }

// copyPrefix writes into dir what list finds below the key.
func (o object) copyPrefix(dir string, list func(visit func(member) error) error) error {
	root, err := createRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	var seen tally
	err = list(func(m member) error {
		if m.name = strings.TrimPrefix(m.name, o.prefix()); m.name == "" || strings.HasSuffix(m.name, "/") { // a console's marker for a folder
			return nil
		}
		if err := seen.admit(m); err != nil {
			return err
		}
		return write(root, m)
	})
	if err == nil && seen.members == 0 {
		return fmt.Errorf("bucket %s has nothing under %q", o.bucket, o.prefix())
	}
	return err
}
