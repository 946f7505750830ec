package ipc

import (
	"bytes"
	"io"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/pierrec/lz4/v4"
)

// The frame has blocks that refer to earlier ones, and a block that is stored as it is.
func TestPlainLZ4AgreesWithTheLibrary(t *testing.T) {
	frame, err := os.ReadFile("../../testdata/linked.lz4")
	if err != nil {
		t.Fatal(err)
	}
	want, err := io.ReadAll(lz4.NewReader(bytes.NewReader(frame)))
	got := make([]byte, len(want))
	if err != nil || !unpackPlainLZ4(got, frame) || !bytes.Equal(got, want) {
		t.Fatalf("the sound frame unpacks differently (%v)", err)
	}
	if unpackLZ4(make([]byte, len(want)+1), frame) == nil {
		t.Error("a frame filled a buffer that is too long for it")
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		if size := random.IntN(len(frame) - 4); unpackLZ4(got, frame[:size]) == nil {
			t.Fatalf("the frame unpacks when cut to %d bytes", size)
		}
		changed := bytes.Clone(frame)
		changed[7+random.IntN(len(frame)-7)] ^= 1 << random.IntN(8)
		_, err := io.ReadFull(lz4.NewReader(bytes.NewReader(changed)), want)
		if err == nil && (unpackLZ4(got, changed) != nil || !bytes.Equal(got, want)) {
			t.Fatal("a changed frame unpacks differently")
		}
	}
}
