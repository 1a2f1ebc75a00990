package process

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/term"
)

// readLine reads an answer. It takes nothing beyond the line, which is left for what runs next, and
// gives up when ctx ends.
func readLine(ctx context.Context, from io.Reader) (string, error) {
	return await(ctx, func() (line []byte, err error) {
		for c := make([]byte, 1); err == nil && c[0] != '\n'; {
			if _, err = io.ReadFull(from, c); err == nil {
				line = append(line, c[0])
			}
		}
		if len(line) > 0 {
			err = nil
		}
		return line, err
	})
}

// ReadSecret reads a line from a terminal without showing it.
func ReadSecret(ctx context.Context, terminal io.Reader) (string, error) {
	file, ok := terminal.(*os.File)
	if !ok {
		return "", errors.New("a secret can be asked for only at a terminal")
	}
	state, err := term.GetState(int(file.Fd()))
	if err != nil {
		return "", err
	}
	text, err := await(ctx, func() ([]byte, error) { return term.ReadPassword(int(file.Fd())) })
	return text, errors.Join(err, term.Restore(int(file.Fd()), state))
}

func await(ctx context.Context, read func() ([]byte, error)) (string, error) {
	var line []byte
	done := make(chan error, 1)
	go func() {
		var err error
		line, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return string(line), err
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}

// ErrDeclined is the answer to a question that a person did not approve.
var ErrDeclined = errors.New("cancelled")

// Ask writes a question and takes one line as its answer. It returns nil for one of the words that
// approve, ErrDeclined for any other, and io.EOF if no one is there.
func Ask(ctx context.Context, from io.Reader, to io.Writer, question string, approving ...string) error {
	_, _ = io.WriteString(to, question) // a closed pipe is no answer
	answer, err := readLine(ctx, from)
	if !IsTerminal(from) || err != nil { // no echo has ended the line
		_, _ = io.WriteString(to, "\n")
	}
	if err == nil && !slices.Contains(approving, strings.ToLower(strings.TrimSpace(answer))) {
		return ErrDeclined
	}
	return err
}
