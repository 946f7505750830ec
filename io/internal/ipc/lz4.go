package ipc

import (
	"bytes"
	"encoding/binary"
	"io"

	"github.com/pierrec/lz4/v4"
)

// unpackLZ4 fills dst from an LZ4 frame.
func unpackLZ4(dst, frame []byte) error {
	if unpackPlainLZ4(dst, frame) {
		return nil
	}
	_, err := io.ReadFull(lz4.NewReader(bytes.NewReader(frame)), dst)
	return err
}

// unpackPlainLZ4 reports whether it has filled dst from a frame with no optional parts, as pyarrow
// writes it. Each block of those refers back to the one before. The library's reader keeps a copy
// of the output for that, which takes as long as unpacking it.
func unpackPlainLZ4(dst, frame []byte) bool {
	const (
		magic, headerSize     = "\x04\x22\x4d\x18", 7
		version1, independent = 0x40, 0x20
		storedAsItIs          = 1 << 31
	)
	if len(frame) < headerSize || string(frame[:4]) != magic || frame[4]&^independent != version1 {
		return false
	}
	done := 0
	for rest := frame[headerSize:]; len(rest) >= 4 && done < len(dst); {
		word := binary.LittleEndian.Uint32(rest)
		size := int(word &^ storedAsItIs)
		if size == 0 || size > len(rest)-4 {
			return false
		}
		block := rest[4:][:size]
		if rest = rest[4+size:]; word&storedAsItIs != 0 {
			done += copy(dst[done:], block)
			continue
		}
		n, err := lz4.UncompressBlockWithDict(block, dst[done:], dst[:done])
		if err != nil {
			return false
		}
		done += n
	}
	return done == len(dst)
}
