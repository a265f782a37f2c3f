package manifest

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"
)

// column knows how one column's values become seconds.
type column struct {
	perSecond            float64
	isDecimal, isFloat16 bool
	isUnsigned           bool
}

func newColumn(t parquet.Type, perSecond float64) column {
	c := column{perSecond: perSecond}
	// The name of the logical type is all that is needed of it: DECIMAL(9,3), INT(32,false), FLOAT16.
	name := t.String()
	var precision, scale int
	if n, _ := fmt.Sscanf(name, "DECIMAL(%d,%d)", &precision, &scale); n == 2 {
		c.isDecimal = true
		c.perSecond *= math.Pow10(scale)
	}
	c.isUnsigned = strings.HasSuffix(name, ",false)")
	c.isFloat16 = t.Kind() == parquet.FixedLenByteArray && t.Length() == 2 && !c.isDecimal
	return c
}

func (c column) read(ctx context.Context, chunk parquet.ColumnChunk, into *Table) error {
	pages := chunk.Pages()
	defer pages.Close()
	values := make([]parquet.Value, 1024)
	var dictionary, seconds []float64
	for ctx.Err() == nil {
		page, err := pages.ReadPage()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		// Floats, the usual case, need no parquet.Value for each row.
		if kind := page.Type().Kind(); kind == parquet.Double || kind == parquet.Float {
			if page.Dictionary() == nil {
				seconds = c.floats(page, seconds)
			} else {
				if dictionary == nil {
					dictionary = c.floats(page.Dictionary().Page(), nil)
				}
				seconds = lookUp(page, dictionary, seconds)
			}
			into.AddAll(seconds)
			into.Empty += int(page.NumNulls())
		} else {
			err = c.readValues(page.Values(), values, into)
		}
		parquet.Release(page)
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// floats gives a page's values in seconds, and reuses the memory of an earlier result.
func (c column) floats(page parquet.Page, reuse []float64) []float64 {
	data := page.Data()
	seconds := reuse[:0]
	if page.Type().Kind() == parquet.Double {
		seconds = append(seconds, data.Double()...)
	} else {
		for _, value := range data.Float() {
			seconds = append(seconds, float64(value))
		}
	}
	if c.perSecond != 1 {
		for i := range seconds {
			seconds[i] /= c.perSecond
		}
	}
	return seconds
}

// lookUp is floats for a page whose values are indices into a dictionary.
func lookUp(page parquet.Page, dictionary, reuse []float64) []float64 {
	data := page.Data()
	seconds := slices.Grow(reuse[:0], len(data.Int32()))
	for _, index := range data.Int32() {
		seconds = append(seconds, dictionary[index])
	}
	return seconds
}

func (c column) readValues(from parquet.ValueReader, values []parquet.Value, into *Table) error {
	for {
		n, err := from.ReadValues(values)
		for _, value := range values[:n] {
			c.add(value, into)
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

func (c column) add(value parquet.Value, into *Table) {
	var number float64
	switch kind := value.Kind(); {
	case value.IsNull():
		number = math.NaN()
	case kind == parquet.Int32 && c.isUnsigned:
		number = float64(value.Uint32())
	case kind == parquet.Int32:
		number = float64(value.Int32())
	case kind == parquet.Int64:
		number = float64(value.Int64())
	case c.isFloat16:
		number = float16(binary.LittleEndian.Uint16(value.ByteArray()))
	case c.isDecimal:
		number = twosComplement(value.ByteArray())
	case kind == parquet.ByteArray:
		into.addText(string(value.ByteArray()), c.perSecond, 0)
		return
	default:
		into.Unreadable++
		return
	}
	into.Add(number / c.perSecond)
}

func twosComplement(bigEndian []byte) float64 {
	n := new(big.Int).SetBytes(bigEndian)
	if len(bigEndian) > 0 && bigEndian[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(bigEndian))))
	}
	number, _ := n.Float64()
	return number
}

// float16 decodes an IEEE 754 binary16.
func float16(bits uint16) float64 {
	sign := 1.0
	if bits&0x8000 != 0 {
		sign = -1
	}
	exponent := int(bits >> 10 & 0x1F)
	fraction := float64(bits & 0x3FF)
	switch {
	case exponent == 0:
		return sign * math.Ldexp(fraction, -24)
	case exponent < 31:
		return sign * math.Ldexp(1024+fraction, exponent-25)
	case fraction == 0:
		return math.Inf(int(sign))
	}
	return math.NaN()
}
