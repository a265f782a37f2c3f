package jsonscan

import (
	"encoding/binary"
	"math"
	"math/bits"
	"strconv"
)

// maxDigits is how many decimal digits always fit in a uint64.
const maxDigits = 19

var powersOfTen = func() (powers [maxDigits + 1]uint64) {
	powers[0] = 1
	for i := range maxDigits {
		powers[i+1] = 10 * powers[i]
	}
	return powers
}()

// Float decodes a number, or a string that holds one. It may be NaN or infinite.
// Plain decimals, which are most of a results file, take a shorter way to the same bits.
func Float(raw []byte) (float64, bool) {
	if len(raw) <= maxDigits+1 {
		whole, point := Digits(raw, 0, 0)
		if point == len(raw) && 0 < point && point <= maxDigits {
			return float64(whole), true
		}
		if 0 < point && point < len(raw) && raw[point] == '.' {
			all, end := Digits(raw, point+1, whole)
			if end == len(raw) {
				return quotient(all, powersOfTen[end-point-1]), true
			}
		}
	}
	number, err := strconv.ParseFloat(string(Bare(raw)), 64)
	return number, err == nil
}

// Digits appends the run of digits at b[i] to n, eight at a time where it can, and says where the run ends.
func Digits(b []byte, i int, n uint64) (value uint64, end int) {
	for ; i+8 <= len(b); i += 8 {
		// The XOR turns each digit into its value. Any other byte is then over 9, so it is over 15 as it is or with 6 added.
		word := binary.LittleEndian.Uint64(b[i:]) ^ (ones * '0')
		if (word|(word+ones*6))&(ones*0xF0) != 0 {
			break
		}
		// Join neighbours: eight numbers of one digit become four of two, two of four, and one of eight.
		word = (word*10 + word>>8) & 0x00FF00FF00FF00FF
		word = (word*100 + word>>16) & 0x0000FFFF0000FFFF
		n = n*1e8 + (word*10_000+word>>32)&0xFFFFFFFF
	}
	for ; i < len(b) && b[i]-'0' <= 9; i++ { // a byte below '0' wraps round
		n = n*10 + uint64(b[i]-'0')
	}
	return n, i
}

// quotient rounds n/d once. It divides to 62 bits or more, and a remainder
// sets the lowest of them, so that the conversion sees a tie only where there is one.
func quotient(n, d uint64) float64 {
	if n < 1<<53 { // then both are exact
		return float64(int64(n)) / float64(d)
	}
	nShift, dShift := bits.LeadingZeros64(n), bits.LeadingZeros64(d)
	n <<= nShift
	d <<= dShift
	q, remainder := bits.Div64(n>>2, n<<62, d)
	q |= min(remainder, 1)
	return float64(int64(q)) * powerOfTwo(dShift-nShift-62)
}

// powerOfTwo builds the float from its bits, without the checks of math.Ldexp.
func powerOfTwo(exponent int) float64 {
	const bias, fractionBits = 1023, 52
	return math.Float64frombits(uint64(bias+exponent) << fractionBits)
}
