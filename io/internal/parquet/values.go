package parquet

import (
	"encoding/binary"
	"errors"

	"github.com/parquet-go/parquet-go/encoding/bytestreamsplit"
	"github.com/parquet-go/parquet-go/encoding/delta"
	"github.com/parquet-go/parquet-go/encoding/plain"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/knnpipe/knnpipe/io/internal/decode"
	"github.com/knnpipe/knnpipe/pipeline/arrays"
	"github.com/knnpipe/knnpipe/pipeline/fault"
)

// values are decoded values, one after another. Those of varying width have offsets.
type values struct {
	data    []byte
	offsets []uint32
	// buffer is kept for the next page that has to be decoded.
	buffer []byte
}

// decode fills v from a page of at most count values. Plain numbers are used where they lie.
func (v *values) decode(l *leaf, encoding meta.Encoding, data []byte, count int) (err error) {
	text, out := l.physical == meta.ByteArray, v.buffer[:0]
	switch {
	case len(data) == 0: // every value is null
		v.offsets = v.offsets[:0]
	case encoding == meta.Plain && l.physical == meta.Boolean:
		for i := range min(count, 8*len(data)) {
			out = append(out, data[i/8]>>(i%8)&1)
		}
	case encoding == meta.Plain && text:
		out, v.offsets, err = new(plain.Encoding).DecodeByteArray(out, data[:len(data):len(data)], v.offsets)
	case encoding == meta.Plain:
		v.data = data
		return nil
	case encoding == meta.ByteStreamSplit && !text:
		out, err = joinByteStreams(out, data, l.width)
	case encoding == meta.DeltaBinaryPacked && (l.physical == meta.Int32 || l.physical == meta.Int64):
		out, err = deltaIntegers(out, data, l.width, count)
	case encoding == meta.DeltaLengthByteArray && text:
		if _, err = skipDeltas(data, count); err == nil {
			out, v.offsets, err = new(delta.LengthByteArrayEncoding).DecodeByteArray(out, data, v.offsets[:0])
		}
	case encoding == meta.DeltaByteArray && (text || l.physical == meta.FixedLenByteArray):
		if err = checkPrefixes(data, count); err == nil {
			out, v.offsets, err = new(delta.ByteArrayEncoding).DecodeByteArray(out, data, v.offsets[:0])
		}
	default:
		return fault.Data.Errorf("encoding %d (%s) in column %q is not supported; save it with plain or dictionary encoding", encoding, encoding, l.name)
	}
	v.data, v.buffer = out, out
	return err
}

func joinByteStreams(out, data []byte, width int) ([]byte, error) {
	var encoding bytestreamsplit.Encoding
	switch width {
	case 4:
		floats, err := encoding.DecodeFloat(arrays.View[float32](out), data)
		return arrays.Bytes(floats), err
	case 8:
		floats, err := encoding.DecodeDouble(arrays.View[float64](out), data)
		return arrays.Bytes(floats), err
	}
	return encoding.DecodeFixedLenByteArray(out, data, width)
}

func deltaIntegers(out, data []byte, width, count int) ([]byte, error) {
	if _, err := skipDeltas(data, count); err != nil {
		return nil, err
	}
	var encoding delta.BinaryPackedEncoding
	if width == 4 {
		integers, err := encoding.DecodeInt32(arrays.View[int32](out), data)
		return arrays.Bytes(integers), err
	}
	integers, err := encoding.DecodeInt64(arrays.View[int64](out), data)
	return arrays.Bytes(integers), err
}

var errDeltas = errors.New("malformed delta encoding")

// skipDeltas returns what follows a block of delta-encoded integers, having checked that it holds
// at most count of them in widths that exist. The library trusts both, in assembly.
func skipDeltas(data []byte, count int) ([]byte, error) {
	sound := true
	number := func() uint64 {
		v, n := binary.Uvarint(data)
		sound, data = sound && n > 0, data[max(n, 0):]
		return v
	}
	block, miniblocks, total, _ := number(), number(), number(), number()
	if !sound || total > uint64(count) || miniblocks == 0 || block < miniblocks || block > 1<<16 {
		return nil, errDeltas
	}
	each := int(block / miniblocks)
	for left := int(total) - 1; left > 0; {
		if number(); !sound || int(miniblocks) > len(data) {
			return nil, errDeltas
		}
		widths := data[:miniblocks]
		data = data[miniblocks:]
		for i := 0; i < len(widths) && left > 0; i, left = i+1, left-each {
			if widths[i] > 64 {
				return nil, errDeltas
			}
			data = data[min(len(data), each*int(widths[i])/8):]
		}
	}
	return data, decode.Compressed.Check(int64(len(data)), 8*float64(total))
}

// checkPrefixes bounds what strings that repeat the start of the one before can grow to.
func checkPrefixes(data []byte, count int) error {
	suffixes, err := skipDeltas(data, count)
	if err == nil {
		_, err = skipDeltas(suffixes, count)
	}
	if err != nil {
		return err
	}
	prefixes, err := new(delta.BinaryPackedEncoding).DecodeInt32(nil, data)
	if err != nil {
		return err
	}
	total := 0.0
	for _, length := range prefixes {
		total += float64(uint32(length))
	}
	return decode.Compressed.Check(int64(len(data)), total)
}
