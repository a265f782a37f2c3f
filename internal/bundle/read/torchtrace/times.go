package torchtrace

import (
	"math"
	"math/big"
	"strconv"

	"stallwatch/internal/jsonscan"
)

// maxMicroseconds keeps a start and a duration from overflowing together.
const maxMicroseconds = 4.6e15

// nanoseconds converts microseconds digit by digit: epoch times have more digits than a float64.
func nanoseconds(raw []byte) (ns int64, ok bool) {
	const maxWholeLength = 18 // digits and point, which cannot overflow
	text := jsonscan.Bare(raw)
	whole, end := jsonscan.Digits(text, 0, 0)
	digits, decimalsStart := whole, end
	if end < len(text) && text[end] == '.' {
		decimalsStart++
		digits, end = jsonscan.Digits(text, decimalsStart, whole)
	}
	decimals := end - decimalsStart
	if end < len(text) || decimalsStart > maxWholeLength || decimals >= len(lastDigitWorth) {
		return roundedNanoseconds(string(text))
	}
	return int64(digits) * lastDigitWorth[decimals], len(text) > 0 && whole < maxMicroseconds
}

// lastDigitWorth is in nanoseconds, by the number of decimals.
var lastDigitWorth = [...]int64{1000, 100, 10, 1}

// roundedNanoseconds takes signs, exponents and further decimals, and rounds half to even.
func roundedNanoseconds(text string) (int64, bool) {
	// A float goes first, since exact arithmetic on a number such as 1e-999999 would take very long.
	rough, err := strconv.ParseFloat(text, 64)
	if err != nil || !(math.Abs(rough) < maxMicroseconds) || len(text) > 64 {
		return 0, false
	}
	if math.Abs(rough) < 1e-4 {
		return 0, true
	}
	exact, ok := new(big.Rat).SetString(text)
	if !ok {
		return 0, false
	}
	exact.Mul(exact, big.NewRat(1000, 1))
	whole, rest := new(big.Int).DivMod(exact.Num(), exact.Denom(), new(big.Int))
	ns := whole.Int64()
	twiceRest := new(big.Int).Lsh(rest, 1)
	againstHalf := twiceRest.Cmp(exact.Denom())
	if againstHalf > 0 || (againstHalf == 0 && ns%2 != 0) {
		ns++
	}
	return ns, true
}
