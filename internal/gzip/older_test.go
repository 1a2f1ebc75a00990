//go:build !go1.27

package gzip

import (
	"bytes"
	"compress/gzip"
	"errors"
	"testing"
)

func FuzzTheBytesAreThoseOfOlderGo(f *testing.F) {
	for seed := range uint64(samples) {
		f.Add(sample(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var want bytes.Buffer
		writer := gzip.NewWriter(&want)
		_, err := writer.Write(data)
		if err := errors.Join(err, writer.Flush(), writer.Close()); err != nil {
			t.Fatal(err)
		}
		if got := Compress(data); !bytes.Equal(got, want.Bytes()) {
			t.Errorf("%d bytes give %d, and not the same as the %d of compress/gzip", len(data), len(got), want.Len())
		}
	})
}
