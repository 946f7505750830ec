package ipc

import (
	"encoding/binary"

	"github.com/knnpipe/knnpipe/pipeline/arrays"
)

// object is a table in a FlatBuffer, whose fields are addressed by their slot in Arrow's .fbs
// files. The zero object is an absent one. An offset that leaves the buffer panics, which
// decode.Guard reports as damage; so no length is believed that the buffer cannot hold.
type object struct {
	data []byte
	at   int
}

func rootObject(data []byte) object {
	o := object{data: data[:len(data):len(data)]}
	o.at = o.follow(0)
	return o
}

func (o object) present() bool { return o.data != nil }

func (o object) follow(at int) int { return at + int(binary.LittleEndian.Uint32(o.data[at:])) }

// find returns the position of a field, or 0 if it is absent.
func (o object) find(slot int) int {
	if !o.present() {
		return 0
	}
	slots := o.data[o.at-int(int32(binary.LittleEndian.Uint32(o.data[o.at:]))):]
	entry := 4 + 2*slot
	if entry >= int(binary.LittleEndian.Uint16(slots)) {
		return 0
	}
	if offset := int(binary.LittleEndian.Uint16(slots[entry:])); offset != 0 {
		return o.at + offset
	}
	return 0
}

// number returns a signed integer field of the given width in bytes.
func (o object) number(slot, width, absent int) int {
	at := o.find(slot)
	if at == 0 {
		return absent
	}
	var raw [8]byte
	copy(raw[8-width:], o.data[at:at+width])
	return int(int64(binary.LittleEndian.Uint64(raw[:])) >> (64 - 8*width))
}

func (o object) child(slot int) object {
	if at := o.find(slot); at != 0 {
		return object{o.data, o.follow(at)}
	}
	return object{}
}

// vector returns the position and bytes of a vector whose items have the given width.
func (o object) vector(slot, width int) (int, []byte) {
	v := o.child(slot)
	if !v.present() {
		return 0, nil
	}
	return v.at + 4, o.data[v.at+4:][:width*int(binary.LittleEndian.Uint32(o.data[v.at:]))]
}

func (o object) text(slot int) string {
	_, text := o.vector(slot, 1)
	return string(text)
}

func (o object) children(slot int) []object {
	at, items := o.vector(slot, 4)
	children := make([]object, len(items)/4)
	for i := range children {
		children[i] = object{o.data, o.follow(at + 4*i)}
	}
	return children
}

// structs returns a vector of structs that each consist of width bytes.
func structs[T any](o object, slot, width int) []T {
	_, items := o.vector(slot, width)
	return arrays.View[T](items)
}
