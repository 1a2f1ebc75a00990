package gzip

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"math/rand/v2"
	"testing"
)

// sample mixes noise, words and long repeats. Its size lies near an edge of the window as often as not.
func sample(seed uint64) []byte {
	random := rand.New(rand.NewPCG(seed, 1))
	size := random.IntN(1 << random.IntN(19))
	if seed%2 == 1 {
		size = (2+random.IntN(4))*window + random.IntN(600) - 300
	}
	alphabet, repeats, reach := 1+random.IntN(256), random.IntN(12), 1+random.IntN(window+500)
	var data []byte
	for len(data) < size {
		if len(data) == 0 || random.IntN(12) >= repeats {
			data = append(data, byte(random.IntN(1+random.IntN(alphabet))))
			continue
		}
		for back, n := 1+random.IntN(min(reach, len(data))), random.IntN(2<<random.IntN(9)); n > 0; n-- {
			data = append(data, data[len(data)-back])
		}
	}
	return data[:size]
}

const samples = 120

// The digest is that of compress/gzip in Go 1.26, with which older_test.go compares each sample.
func TestTheBytesNeverChange(t *testing.T) {
	all := sha256.New()
	for seed := range uint64(samples) {
		data := sample(seed)
		packed := Compress(data)
		all.Write(packed)
		reader, err := gzip.NewReader(bytes.NewReader(packed))
		if err != nil {
			t.Fatal(err)
		}
		if back, err := io.ReadAll(reader); err != nil || !bytes.Equal(back, data) {
			t.Fatalf("sample %d does not come back: %v", seed, err)
		}
	}
	if got := fmt.Sprintf("%x", all.Sum(nil)); got != "b7cf12f8cb81a8a0a6cc2cf0a45322a7a8a819da823fde6a25110575ac0e0c48" {
		t.Errorf("the samples now give %s", got)
	}
}
