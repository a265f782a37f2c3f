// Package figure writes numbers for people: three significant digits and a fitting unit.
package figure

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Absent stands for what was not measured.
const Absent = "–"

// Or formats x, or gives Absent if it is unknown.
func Or[T any](x *T, format func(T) string) string {
	if x == nil {
		return Absent
	}
	return format(*x)
}

// round3 rounds to three significant digits.
func round3(x float64) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'e', 2, 64), 64) // it parses what it wrote
	return rounded
}

// Number has three significant digits, or all of its whole part.
func Number(x float64) string {
	size := math.Abs(round3(x))
	switch {
	case size == 0:
		return "0"
	case size >= 1e15 || size < 1e-6:
		return strconv.FormatFloat(x, 'e', 2, 64)
	case size >= 1000:
		return Count(int(math.Round(x)))
	}
	return strconv.FormatFloat(round3(x), 'f', 2-int(math.Floor(math.Log10(size)+1e-9)), 64)
}

// Count has commas between its thousands.
func Count(n int) string {
	digits := strconv.Itoa(n)
	for at := len(digits) - 3; at > 0 && digits[at-1] != '-'; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}

// Plural is a count with its noun, which takes an s.
func Plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Count(n) + " " + noun
}

// Seconds is a duration in s, ms, µs or ns.
func Seconds(s float64) string {
	units := []string{"s", "ms", "µs", "ns"}
	for s != 0 && math.Abs(round3(s)) < 1 && len(units) > 1 {
		s *= 1000
		units = units[1:]
	}
	if math.Abs(s) < 0.5 { // less than a nanosecond is rounding
		return "0 s"
	}
	return Number(s) + " " + units[0]
}

// Added is a difference in duration, with its sign.
func Added(s float64) string { return signed(s, Seconds(math.Abs(s))) }

func signed(x float64, size string) string {
	switch {
	case !strings.ContainsAny(size, "123456789"):
		return size
	case x < 0:
		return "−" + size
	}
	return "+" + size
}

// Times is a ratio.
func Times(ratio float64) string { return Number(ratio) + "×" }

// Rate is requests a second.
func Rate(qps float64) string { return Number(qps) + "/s" }

// Bytes is a size in decimal units.
func Bytes(n int64) string {
	if n < 1000 {
		return fmt.Sprintf("%d B", n)
	}
	size := float64(n) / 1000
	units := []string{"kB", "MB", "GB", "TB"}
	for round3(size) >= 1000 && len(units) > 1 {
		size /= 1000
		units = units[1:]
	}
	return Number(size) + " " + units[0]
}

// Percent is a share for a sentence: whole from 10% up.
func Percent(share float64) string {
	if math.Abs(share) >= 0.0995 {
		return percent(share, 0)
	}
	return percent(share, 1)
}

// Change is a ratio as a signed percentage for a table: 1.342 is +34.2%.
func Change(ratio float64) string {
	decimals := 1
	if math.Abs(ratio-1) >= 0.9995 {
		decimals = 0
	}
	return signed(ratio-1, percent(math.Abs(ratio-1), decimals))
}

// percent adds decimals rather than round up to a mark that a reader would act on:
// the class limits of 10% and 20%, or all of something.
func percent(share float64, decimals int) string {
	value := math.Round(share*1e9) / 1e7
	if math.Abs(value) < 0.05 {
		value = math.Abs(value) // no "−0.0%"
	}
	for ; decimals < 7; decimals++ {
		shown := math.Round(value*math.Pow10(decimals)) / math.Pow10(decimals)
		if shown <= value || !slices.Contains([]float64{10, 20, 100}, shown) {
			break
		}
	}
	if math.Abs(value) >= 1000 {
		return Number(value) + "%"
	}
	return strings.Replace(strconv.FormatFloat(value, 'f', decimals, 64), "-", "−", 1) + "%"
}

// Name is a text, or Absent if it is empty.
func Name[T ~string](text T) string { return cmp.Or(string(text), Absent) }

// Printable keeps a name from moving a terminal's cursor or breaking a line.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if isUnprintable(r) {
			return ' '
		}
		return r
	}, text)
}

// PrintableLines is Printable for a text whose line breaks and tabs are meant.
func PrintableLines(text string) string {
	return strings.Map(func(r rune) rune {
		if isUnprintable(r) && r != '\n' && r != '\t' {
			return ' '
		}
		return r
	}, text)
}

func isUnprintable(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) }

// PrintableWriter writes messages as PrintableLines gives them. Each write must be whole characters.
type PrintableWriter struct{ To io.Writer }

func (w PrintableWriter) Write(text []byte) (int, error) {
	_, err := io.WriteString(w.To, PrintableLines(string(text)))
	return len(text), err
}
