package delimited

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

var (
	decimalSyntax = regexp.MustCompile(`^[-+]?((\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|[iI][nN][fF]([iI][nN][iI][tT][yY])?)$`)
	wholeSyntax   = regexp.MustCompile(`^[-+]?(\d+)$`)
)

// parseWithStrconv is parseNumber done plainly.
func parseWithStrconv(text string) (uint64, kind) {
	if !decimalSyntax.MatchString(text) {
		return 0, word
	}
	if match := wholeSyntax.FindStringSubmatch(text); match != nil && text != "-0" {
		n, err := strconv.ParseInt(text, 10, 64)
		if err != nil || len(match[1]) > 1 && match[1][0] == '0' {
			return 0, code
		}
		return uint64(n), integer
	}
	value, _ := strconv.ParseFloat(text, 64) // infinite if out of range
	return math.Float64bits(value), float
}

func randomNumber(r *rand.Rand, style int) string {
	digits := strings.Split("0123456789", "")
	sign := []string{"", "-"}[r.IntN(2)]
	switch style {
	case 0:
		return strconv.FormatInt(int64(r.Uint64())>>r.IntN(64), 10)
	case 1:
		return sign + randomText(r, digits, 3) + "." + randomText(r, digits, 4)
	case 2:
		return strconv.FormatFloat(r.NormFloat64()*math.Pow10(r.IntN(12)-6), 'f', -1, 64)
	case 3:
		return strconv.FormatFloat(math.Float64frombits(r.Uint64()), 'e', r.IntN(22)-1, 64)
	case 4:
		return sign + randomText(r, digits, 12) + "." + randomText(r, digits, 14) + []string{"", "", "e-9", "E+12"}[r.IntN(4)]
	case 5: // at or next to the middle between two floats
		low := math.Ldexp(1+r.Float64(), r.IntN(70)-8)
		middle := new(big.Float).SetPrec(60).SetFloat64(low)
		middle.Add(middle, big.NewFloat((math.Nextafter(low, math.Inf(1))-low)/2))
		return middle.Text('g', 17+r.IntN(3))
	case 7:
		return strconv.FormatFloat(r.NormFloat64()*math.Pow10(r.IntN(30)-10), "eE"[r.IntN(2)], []int{0, 6, 16, 18, 19}[r.IntN(5)], 64)
	case 8:
		return fmt.Sprintf([]string{`"%s"`, " %s", `  "%s" `, `"%s`, `" %s"`}[r.IntN(5)], randomNumber(r, r.IntN(10)))
	case 6:
		return sign + []string{"0", "00", "9219999999999999999", "9223372036854775807", "9.999999999999999999", "9223372036854775808", "18446744073709551617", "0.0000000000000000000001"}[r.IntN(8)]
	}
	return randomText(r, append(digits, "0", ".", "-", "+", "e", " ", "é", ":", "/", "inf"), 1<<r.IntN(6))
}

func checkNumber(t *testing.T, text string) {
	want, wantKind := parseWithStrconv(text)
	if got, k := parseNumber([]byte(text), '.'); got != want || k != wantKind {
		t.Fatalf("%q gave %#x of kind %d, want %#x of kind %d", text, got, k, want, wantKind)
	}
}

// checkCells decodes texts as the second field of some rows, and returns how many the kernel left.
func checkCells(t *testing.T, texts []string, mark byte, as kind) (left int) {
	c := cells{stride: 2}
	for _, text := range texts {
		c.text = append(c.text, "-123456789.123456789.12345;"...)
		c.bounds = append(c.bounds, int32(len(c.text)-1), int32(len(c.text)+len(text)))
		c.text = append(c.text, strings.ReplaceAll(text, ".", string(mark))+"\n"...)
	}
	c.text = append(c.text, make([]byte, slack)...)
	values := make([]uint64, len(texts))
	leftBits := decodeBare(values, c, mark, as)
	for i, text := range texts {
		if leftBits>>i&1 != 0 {
			left++
			continue
		}
		content, _ := unwrap([]byte(text))
		if want, k := parseWithStrconv(string(content)); k > as || values[i] != widen(want, k, as) {
			t.Fatalf("%q as kind %d gave %#x, want %#x of kind %d", text, as, values[i], want, k)
		}
	}
	return left
}

func TestNumbersAgreeWithStrconv(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 5))
	for round := range 3000 {
		texts := make([]string, 1+r.IntN(64))
		for i := range texts {
			style := round % 11
			if style == 10 {
				style = r.IntN(10)
			}
			texts[i] = randomNumber(r, style)
			checkNumber(t, texts[i])
		}
		checkCells(t, texts, ".,"[r.IntN(2)], []kind{integer, float, float}[r.IntN(3)])
	}
}

func TestOrdinaryNumbersStayOnTheFastPath(t *testing.T) {
	texts := []string{"0", "-1", "255", "0.5", "-12.25", "1234567.5", "-0.012345678901234567", "123456.78901234567", "1234567890123"}
	if left := checkCells(t, texts, '.', float); left > 0 {
		t.Errorf("%d cells were left", left)
	}
}

func FuzzNumber(f *testing.F) {
	for _, seed := range []string{"1", "-0.5", "1.7976931348623157e308", "9007199254740993.0", "0.1234567890123456789"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if len(text) > 500 {
			t.Skip("strconv cuts off exponents that only so many digits could offset")
		}
		checkNumber(t, text)
		for _, as := range []kind{integer, float} {
			checkCells(t, []string{text, "1", "2", "3"}, '.', as)
		}
	})
}

func TestTextKernelsAgreeWithTheirTwins(t *testing.T) {
	r := rand.New(rand.NewPCG(6, 6))
	for range 2000 {
		parts := []string{"a", "some words", "a much longer run of ordinary words", `"`, `""`, ",", "\t", "\r", "\n", "é", ",,,,,,,,,,,,,,,,"}
		text := []byte(randomText(r, parts[:4+r.IntN(8)], 40))
		n := len(text) / 64

		got, want := make([]classes, n), make([]classes, n)
		classify(got, text, ',', '\t')
		classifyPortable(want, text, ',', '\t')
		if !slices.Equal(got, want) {
			t.Fatalf("classes of %q differ", text)
		}

		words := []uint64{r.Uint64() & r.Uint64(), 0, math.MaxUint64, r.Uint64()}
		a, b := make([]int32, 64*len(words)), make([]int32, 64*len(words))
		if !slices.Equal(a[:listBits(a, words, 640)], b[:listBitsPortable(b, words, 640)]) {
			t.Fatalf("bits of %x differ", words)
		}

		padded := append(slices.Clone(text), strings.Repeat(`"`, slack)...)
		out := make([]byte, len(padded))
		for _, unescaper := range []func(out, content []byte) int{unescape, unescapePortable} {
			if got := out[:unescaper(out, padded[:len(text)])]; string(got) != strings.ReplaceAll(string(text), `""`, `"`) {
				t.Fatalf("%q was unescaped to %q", text, got)
			}
		}
	}
}

// A field with a quote in its middle turns off the counting of quotes for the whole text.
func TestCountingQuotesAgreesWithFollowingThem(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 7))
	regular := 0
	for range 3000 {
		text := randomText(r, []string{"a,", "some words,", `"a,b",`, `"",`, "\"x\r\n\"\"y\"\n", "\n", "\r", " ", `"`}[:7+r.IntN(3)], 30) + "\n"
		sep := []separator{',', ',', blanks}[r.IntN(3)]
		if sep == blanks {
			text = strings.ReplaceAll(text, ",", " ")
		}
		counting, following := scanner{separator: sep}, scanner{separator: sep}
		counting.split([]byte(text))
		following.split([]byte(text + `a"`))
		regular += int(asBit(counting.regular && !following.regular))
		for counting.next() {
			following.next()
			state := func(s *scanner) string { return fmt.Sprint(s.at, s.lines, s.strayQuote, s.bounds) }
			if state(&counting) != state(&following) {
				t.Fatalf("%q: %s, want %s", text, state(&counting), state(&following))
			}
		}
	}
	if regular < 500 {
		t.Errorf("only %d texts were read both ways", regular)
	}
}
