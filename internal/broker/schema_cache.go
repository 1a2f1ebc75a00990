package broker

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/process"
)

// SchemaLayout is the folder, within the cache, that has a file for each schema.
const SchemaLayout = "v1"

// answers is what a provider says of itself. On disk it is gob, after the SHA-256 of its key and that.
type answers struct {
	Protocol           int
	Schema, Identities []byte
	HasIdentities      bool
}

var switchValues = []string{"0", "1", "t", "f", "true", "false", "y", "n", "yes", "no", "on", "off", "enabled", "disabled"}

// schemaKey stands for a package, and for what its schema can take from the environment: an argument
// may be required only while a variable is not set, and a switch may turn on a coming major version.
// Other values, such as credentials, differ from stack to stack and are left out.
func schemaKey(hash string, env process.Env) string {
	facts := []string{hash}
	for name, text := range env.WithoutShell() {
		switch {
		case text == "" || strings.HasPrefix(name, "TF_VAR_") || strings.HasPrefix(name, "TF_CLI_ARGS"):
		case slices.Contains(switchValues, strings.ToLower(text)):
			facts = append(facts, name+"="+text)
		default:
			facts = append(facts, name)
		}
	}
	slices.Sort(facts[1:])
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", facts)))[:32]
}

// loadSchema reads a schema from the cache in dir. If it is not there, or not intact, the provider is asked.
func loadSchema(dir, key string, l launch) (*schema, error) {
	file := filepath.Join(dir, SchemaLayout, key)
	if dir != "" {
		if a, err := readAnswers(file); err == nil {
			fsys.MarkUsed(file)
			return newSchema(a)
		}
	}
	a, err := askProvider(l)
	if err != nil {
		return nil, err
	}
	s, err := newSchema(a)
	if err == nil && dir != "" {
		_ = writeAnswers(file, a) // the next run asks again
	}
	return s, err
}

// askProvider has a process to itself, which is then too large to keep.
func askProvider(l launch) (a answers, err error) {
	p := l.start()
	defer p.stop()
	if err := p.await(context.Background()); err != nil {
		return a, err
	}
	a.Protocol = p.protocol
	if a.Schema, err = p.ask(context.Background(), schemaMethods[p.protocol], &message{}); err != nil {
		return a, err
	}
	a.Identities, err = p.ask(context.Background(), identityMethods[p.protocol], &message{})
	if a.HasIdentities = err == nil; status.Code(err) == codes.Unimplemented {
		return a, nil
	}
	return a, err
}

func checksum(file string, data []byte) []byte {
	sum := sha256.New()
	sum.Write([]byte(filepath.Base(file)))
	sum.Write(data)
	return sum.Sum(nil)
}

func readAnswers(file string) (a answers, err error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return a, err
	}
	if len(data) < sha256.Size || !bytes.Equal(data[:sha256.Size], checksum(file, data[sha256.Size:])) {
		return a, errors.New("the cached schema is damaged")
	}
	err = gob.NewDecoder(bytes.NewReader(data[sha256.Size:])).Decode(&a)
	return a, err
}

func writeAnswers(file string, a answers) error {
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(a); err != nil {
		return err
	}
	return fsys.Replace(file, slices.Concat(checksum(file, data.Bytes()), data.Bytes()), 0o644)
}
