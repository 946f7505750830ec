package delimited

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/knnpipe/knnpipe/io/format"
)

func BenchmarkRead(b *testing.B) {
	r := rand.New(rand.NewPCG(9, 9))
	for name, cell := range map[string]func() string{
		"integers": func() string { return strconv.Itoa(r.IntN(100_000)) },
		"decimals": func() string { return fmt.Sprintf("%.3f", 30*r.NormFloat64()) },
		"floats":   func() string { return fmt.Sprint(r.NormFloat64()) },
		"text": func() string {
			return `"` + randomText(r, strings.SplitAfter(`some, plain ""quoted"" words é`, " "), 12) + `"`
		},
	} {
		b.Run(name, func(b *testing.B) {
			const width = 8
			text := []byte("a,b,c,d,e,f,g,h\n")
			for i := range 100_000 * width {
				text = append(append(text, cell()...), ",\n"[asBit(i%width == width-1)])
			}
			var request format.Request
			for i := range width {
				request.Picks = append(request.Picks, format.Pick{Field: i})
			}
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				opened, err := Open(name, bytes.NewReader(text), int64(len(text)), Options{})
				if err != nil {
					b.Fatal(err)
				}
				for _, err := range opened.Read(b.Context(), request) {
					if err != nil {
						b.Fatal(err)
					}
				}
			}
		})
	}
}
