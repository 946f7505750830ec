package bulk

import (
	"bytes"
	"os"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// largeZeros is make, except that it faults in no page. If any part of a buffer was used before, make clears
// all of it, on one thread and in small pages. Only a strings.Builder allocates without clearing.
func largeZeros(size int) []byte {
	var b strings.Builder
	b.Grow(size)
	b.WriteByte(0) // an empty string need not point at the buffer
	buffer := unsafe.Slice(unsafe.StringData(b.String()), size)
	clearLazily(buffer)
	return buffer
}

// clearLazily clears the pages that are in memory, and drops the others, which the kernel then supplies
// as zeros. Either way zeroes a page, so it does no harm if one is swapped in or out meanwhile.
func clearLazily(buffer []byte) {
	page := os.Getpagesize()
	first := int(-uintptr(unsafe.Pointer(&buffer[0])) % uintptr(page))
	inMemory := make([]byte, (len(buffer)-first)/page)
	pages := buffer[first:][:len(inMemory)*page]
	clear(buffer[:first])
	clear(buffer[first+len(pages):])
	_, _, _ = unix.Syscall(unix.SYS_MINCORE, uintptr(unsafe.Pointer(&pages[0])), uintptr(len(pages)), uintptr(unsafe.Pointer(&inMemory[0])))
	for len(inMemory) > 0 {
		run := len(inMemory)
		if other := bytes.IndexByte(inMemory, inMemory[0]^1); other >= 0 {
			run = other
		}
		if inMemory[0]&1 == 1 || unix.Madvise(pages[:run*page], unix.MADV_DONTNEED) != nil {
			clear(pages[:run*page])
		}
		inMemory, pages = inMemory[run:], pages[run*page:]
	}
}
