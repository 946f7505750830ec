package delimited

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"strconv"
)

// kind is what a cell or a run of cells holds. A mix has the greater of its kinds.
type kind uint8

const (
	nothing kind = iota
	integer
	float
	// code is a whole number that only text can hold as it is spelled: 007, or one past int64.
	code
	word
)

var (
	powersOfTen = [...]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8}
	// powersOfFive has all that fit in 64 bits.
	powersOfFive = func() (powers [28]uint64) {
		powers[0] = 1
		for i := 1; i < len(powers); i++ {
			powers[i] = 5 * powers[i-1]
		}
		return powers
	}()
)

// maxDigits is how many decimal digits always fit in 64 bits.
const maxDigits = 19

// parseNumber reads a number with the given decimal mark and no thousands separators. It returns the
// bits of an int64 or of the correctly rounded float64, as the kind says.
func parseNumber(text []byte, mark byte) (uint64, kind) {
	if len(text) == 0 {
		return 0, word
	}
	negative := asBit(text[0] == '-')
	first := int(negative | asBit(text[0] == '+'))
	mantissa, end := readDigits(text, first, 0)
	digits, exponent := end-first, 0
	if end == len(text) && digits > 0 {
		return wholeNumber(mantissa, negative, text[first:])
	}
	if end < len(text) && text[end] == mark {
		fraction := end + 1
		mantissa, end = readDigits(text, fraction, mantissa)
		digits, exponent = digits+end-fraction, fraction-end
	}
	if digits == 0 {
		if name := text[first:]; bytes.EqualFold(name, []byte("inf")) || bytes.EqualFold(name, []byte("infinity")) {
			return math.Float64bits(math.Inf(1)) | negative<<63, float
		}
		return 0, word
	}
	if end < len(text) {
		power, ok := readExponent(text[end:])
		if !ok {
			return 0, word
		}
		exponent += power
	}
	if digits > maxDigits && digits-leadingZeros(text[first:end]) > maxDigits || max(exponent, -exponent) >= len(powersOfFive) {
		return parseRare(text, mark), float
	}
	return math.Float64bits(scale(mantissa, exponent)) | negative<<63, float
}

func asBit(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}

func wholeNumber(magnitude, negative uint64, digits []byte) (uint64, kind) {
	switch {
	case len(digits) > 1 && digits[0] == '0', len(digits) > maxDigits, magnitude > math.MaxInt64+negative:
		return 0, code
	case magnitude == 0 && negative == 1:
		return 1 << 63, float // only a float keeps the sign of -0
	}
	return magnitude ^ -negative + negative, integer
}

// readDigits appends the digits at text[i:] to n, which may overflow, and returns where they end.
func readDigits(text []byte, i int, n uint64) (uint64, int) {
	if len(text) < 8 {
		for ; i < len(text) && text[i]-'0' <= 9; i++ {
			n = n*10 + uint64(text[i]-'0')
		}
		return n, i
	}
	for {
		from := min(i, len(text)-8)
		digits := binary.LittleEndian.Uint64(text[from:])>>(8*uint(i-from)) ^ '0'*eachOne
		count := uint(bits.TrailingZeros64(nonDigits(digits))) / 8
		n = n*powersOfTen[count] + eightDigits(digits<<(64-8*count))
		if i += int(count); count < 8 {
			return n, i
		}
	}
}

// nonDigits sets the high bit of each byte that is over 9. It can also set those after a byte over 127.
func nonDigits(digits uint64) uint64 { return (digits + 0x76*eachOne | digits) & eachHigh }

// eightDigits returns the number whose first digit is in the lowest byte.
func eightDigits(digits uint64) uint64 {
	pairs := digits * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
	fours := pairs * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
	return fours * (10000<<32 + 1) >> 32
}

func readExponent(text []byte) (int, bool) {
	if len(text) < 2 || text[0]|0x20 != 'e' {
		return 0, false
	}
	negative := asBit(text[1] == '-')
	digits := text[1+(negative|asBit(text[1] == '+')):]
	power := 0
	for _, c := range digits {
		if c-'0' > 9 {
			return 0, false
		}
		power = min(power*10+int(c-'0'), 2*maxRowBytes) // more than any fraction's length can offset
	}
	return power * (1 - 2*int(negative)), len(digits) > 0
}

// leadingZeros counts the zeros before the first other digit.
func leadingZeros(number []byte) (n int) {
	for _, c := range number {
		if c > '0' {
			break
		}
		n += int(asBit(c == '0'))
	}
	return n
}

// scale returns the float64 nearest to mantissa × 10^exponent, for an exponent within powersOfFive.
func scale(mantissa uint64, exponent int) float64 {
	if mantissa == 0 {
		return 0
	}
	// Of 10^e = 5^e × 2^e, only 5^e needs arithmetic, and 128 bits hold its result exactly.
	shift := bits.LeadingZeros64(mantissa)
	five := powersOfFive[max(exponent, -exponent)]
	fiveShift := bits.LeadingZeros64(five)
	mantissa, five = mantissa<<(shift&63), five<<(fiveShift&63)
	var top, rest uint64
	if exponent < 0 {
		top, rest = bits.Div64(mantissa>>2, mantissa<<62, five)
		exponent += fiveShift - shift - 62
	} else {
		top, rest = bits.Mul64(mantissa, five)
		top, rest = top>>1, rest|top&1
		exponent += 65 - fiveShift - shift
	}
	// top has over 60 bits, so its lowest can stand for all the rest when the conversion rounds.
	return float64(int64(top|asBit(rest != 0))) * math.Float64frombits(uint64(1023+exponent)<<52)
}

// parseRare converts a well-formed number with too many digits or too large an exponent for scale.
func parseRare(text []byte, mark byte) uint64 {
	if mark != '.' {
		text = bytes.Replace(text, []byte{mark}, []byte{'.'}, 1)
	}
	value, _ := strconv.ParseFloat(string(text), 64) // out of range gives the infinity that it rounds to
	return math.Float64bits(value)
}
