package benchtool

import (
	"math"
	"strconv"

	"stallwatch/internal/jsonscan"
)

// maxWord is how many bytes of a number or a short text are kept.
const maxWord = 256

// valueReader reads the kinds of value that benchmark tools write.
type valueReader struct{ *jsonscan.Stream }

// number reads a finite number, which may be written as a string. Anything else is NaN.
func (d *valueReader) number() float64 {
	value, ok := jsonscan.Float(d.Scalar(maxWord))
	if !ok || math.IsInf(value, 0) {
		return math.NaN()
	}
	return value
}

// nanoseconds reads a time since the epoch, which has more digits than a float holds. Anything else is 0.
func (d *valueReader) nanoseconds() int64 {
	raw := d.Scalar(maxWord)
	if exact, err := strconv.ParseInt(string(jsonscan.Bare(raw)), 10, 64); err == nil {
		return max(0, exact)
	}
	if value, ok := jsonscan.Float(raw); ok && value > 0 && value < math.MaxInt64 {
		return int64(value)
	}
	return 0
}

func (d *valueReader) text() string { return string(jsonscan.Bare(d.Scalar(maxWord))) }

// isSet reads a value, and reports whether it is more than null, false or an empty text. Nothing of it is kept.
func (d *valueReader) isSet() bool {
	if c := d.Peek(); c == '{' || c == '[' {
		d.Skip()
		return true
	}
	switch string(d.Scalar(len("false") + 1)) {
	case "", `""`, "null", "false", "NaN":
		return false
	}
	return true
}

// numbers reads an array of numbers.
func (d *valueReader) numbers() (all []float64) {
	d.Array(func() { all = append(all, d.number()) })
	return all
}

// figures are an object's numbers by key.
type figures map[string]float64

// maxFigures is several times as many numbers as any tool puts in one object.
const maxFigures = 1000

// read keeps the next value under key, if it is a number.
func (f figures) read(d *valueReader, key string) { f.set(key, d.number()) }

// set keeps a value, unless it is NaN.
func (f figures) set(key string, value float64) {
	if !math.IsNaN(value) && len(f) < maxFigures {
		f[key] = value
	}
}

// of returns the number under the first of the keys that is present, or NaN.
func (f figures) of(keys ...string) float64 {
	for _, key := range keys {
		if value, ok := f[key]; ok {
			return value
		}
	}
	return math.NaN()
}

// figures reads an object's numbers.
func (d *valueReader) figures() figures {
	f := figures{}
	d.Object(func(key string) { f.read(d, key) })
	return f
}

// figuresAndModel reads a flat summary: its numbers, and the text under "model".
func (d *valueReader) figuresAndModel() (all figures, model string) {
	all = figures{}
	d.Object(func(key string) {
		if key == "model" {
			model = jsonscan.Text(d.Scalar(maxWord))
		} else {
			all.read(d, key)
		}
	})
	return all, model
}
