package process

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
)

func TestEachAnswerCoversOneQuestion(t *testing.T) {
	for input, answers := range map[string][]error{
		"":                     {io.EOF},
		"yes\n":                {nil, io.EOF},
		"yes":                  {nil, io.EOF},
		" YES \r\ny\n":         {nil, nil, io.EOF},
		"no\nyes\n":            {ErrDeclined, nil},
		"\nye\nyes please\nyy": {ErrDeclined, ErrDeclined, ErrDeclined, ErrDeclined, io.EOF},
	} {
		from := strings.NewReader(input)
		for i, want := range answers {
			var shown strings.Builder
			if err := Ask(t.Context(), from, &shown, "Apply? ", "y", "yes"); !errors.Is(err, want) || shown.String() != "Apply? \n" {
				t.Errorf("%q, question %d: got %v after %q, want %v", input, i+1, err, &shown, want)
			}
		}
	}
}

func TestAQuestionEndsWithItsContext(t *testing.T) {
	silent, _ := io.Pipe()
	defer silent.Close()
	ctx, cancel := context.WithCancelCause(t.Context())
	cause := errors.New("interrupted")
	cancel(cause)
	if err := Ask(ctx, silent, io.Discard, "Apply? ", "yes"); !errors.Is(err, cause) {
		t.Errorf("got %v", err)
	}
}
