package jsonscan_test

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"

	"stallwatch/internal/jsonscan"
)

func sameAsStrconv(t *testing.T, text string) {
	want, err := strconv.ParseFloat(string(jsonscan.Bare([]byte(text))), 64)
	got, ok := jsonscan.Float([]byte(text))
	if ok != (err == nil) || math.Float64bits(got) != math.Float64bits(want) {
		t.Fatalf("%q gave %v, %v; want %v, %v", text, got, ok, want, err)
	}
}

func TestFloatGivesTheBitsOfStrconv(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 100_000 {
		digits := strconv.FormatUint(random.Uint64()>>random.IntN(40), 10)
		point := random.IntN(len(digits) + 1)
		sameAsStrconv(t, digits)
		sameAsStrconv(t, digits[:point]+"."+digits[point:])
		sameAsStrconv(t, "0.00"+digits)
		// From 2^52 on, each of these lies half-way between two floats, or just beside that.
		sameAsStrconv(t, strconv.Itoa(1<<52+random.IntN(1<<52))+[]string{".5", ".499", ".501"}[random.IntN(3)])
	}
}

func FuzzFloat(f *testing.F) {
	for _, text := range []string{"", ".", "1.", ".5", "0.0", "-1.5", "1e9", "1.2.3", `" 2.5"`, "1234567:", "1.1234567/", "18446744073709551616", "9999999999.999999999", "NaN"} {
		f.Add(text)
	}
	f.Fuzz(sameAsStrconv)
}

func BenchmarkFloat(b *testing.B) {
	raw := []byte("1.5612370929348813")
	b.Run("jsonscan", func(b *testing.B) {
		for b.Loop() {
			jsonscan.Float(raw)
		}
	})
	b.Run("strconv", func(b *testing.B) {
		for b.Loop() {
			_, _ = strconv.ParseFloat(string(raw), 64)
		}
	})
}
