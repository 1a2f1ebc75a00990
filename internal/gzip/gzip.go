// Package gzip compresses text to the same bytes whichever Go builds it.
//
// The result of base64gzip reaches states, as a server's user data does, where other bytes replace the
// server. Go 1.27 changed what compress/gzip writes. This package writes what Terragrunt always has: the
// default level of Go 1.8 to 1.26, after a flush. Every constant and every tie in it is part of that.
package gzip

import (
	"encoding/binary"
	"hash/crc32"
)

// Compress returns data in the format of RFC 1952.
func Compress(data []byte) []byte {
	const deflate, anySystem = 8, 255
	out := &bitWriter{bytes: []byte{0x1f, 0x8b, deflate, 0, 0, 0, 0, 0, 0, anySystem}}
	eachBlock(data, out.block)
	out.stored(nil, false)
	out.stored(nil, true)
	packed := binary.LittleEndian.AppendUint32(out.bytes, crc32.ChecksumIEEE(data))
	return binary.LittleEndian.AppendUint32(packed, uint32(len(data)))
}
