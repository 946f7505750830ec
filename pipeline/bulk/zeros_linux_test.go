package bulk

import (
	"bytes"
	"math/rand/v2"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

func TestClearLazilyZeroesItsBufferAndNothingElse(t *testing.T) {
	page, random := os.Getpagesize(), rand.New(rand.NewPCG(1, 2))
	for range 50 {
		memory, err := unix.Mmap(-1, 0, 64*page, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
		if err != nil {
			t.Fatal(err)
		}
		want := make([]byte, len(memory))
		for i := range 64 {
			if i < 2 || i >= 62 || random.IntN(2) == 0 { // the other pages are never faulted in
				dirty := bytes.Repeat([]byte{0xff}, page)
				copy(memory[i*page:], dirty)
				copy(want[i*page:], dirty)
			}
		}
		from, to := random.IntN(4)*page/2, len(memory)-random.IntN(4)*page/2
		clearLazily(memory[from:to])
		if clear(want[from:to]); !bytes.Equal(memory, want) {
			t.Fatalf("bytes %d to %d were not the ones cleared", from, to)
		}
		if err := unix.Munmap(memory); err != nil {
			t.Fatal(err)
		}
	}
}
