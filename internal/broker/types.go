package broker

import (
	"archive/zip"
	"bufio"
	"bytes"
	"io"
)

// Types says which types of resources a command may use. One too many costs next to nothing, so it
// goes by words, and needs to know of no block that can name a type.
type Types struct {
	// Words has every word of the code, the state, the saved plan and the command line.
	Words map[string]bool
	// Declared lists the types that the code's blocks have.
	Declared []string
}

// Words returns the runs of those characters in text that a type's name may have.
func Words(text []byte) map[string]bool {
	t := Types{Words: map[string]bool{}}
	t.Add(text)
	return t.Words
}

// Add takes the words of a text.
func (t *Types) Add(text []byte) { _ = t.read(bytes.NewReader(text)) }

// AddPlan takes the words of a saved plan, which holds the code and the state. It fails for one that is encrypted.
func (t *Types) AddPlan(file string) error {
	archive, err := zip.OpenReader(file)
	if err != nil {
		return err
	}
	defer archive.Close()
	for _, entry := range archive.File {
		content, err := entry.Open()
		if err != nil {
			return err
		}
		err = t.read(content)
		if _ = content.Close(); err != nil {
			return err
		}
	}
	return nil
}

// longestName is far beyond any type's.
const longestName = 255

func (t *Types) read(from io.Reader) error {
	in, word := bufio.NewReader(from), make([]byte, 0, longestName+1)
	for {
		c, err := in.ReadByte()
		if err == nil && (c == '_' || c == '-' || '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z') {
			if len(word) <= longestName {
				word = append(word, c)
			}
			continue
		}
		if len(word) > 0 && len(word) <= longestName && !t.Words[string(word)] {
			t.Words[string(word)] = true
		}
		if word = word[:0]; err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
	}
}
