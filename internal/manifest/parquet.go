package manifest

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"math/big"
	"os"
	"regexp"
	"runtime"
	"strings"
	"sync"

	"github.com/parquet-go/parquet-go"
	"golang.org/x/sync/errgroup"
)

// ReadParquet reads the one column of durations. Without such a column, File.Column is empty.
func ReadParquet(ctx context.Context, path, chosen string) (f *File, err error) {
	defer recoverAs(&err)
	stored, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer stored.Close()
	info, err := stored.Stat()
	if err != nil {
		return nil, err
	}
	file, err := parquet.OpenFile(stored, info.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true), parquet.ReadBufferSize(64<<10))
	if err != nil {
		return nil, err
	}

	f = &File{}
	paths := file.Schema().Columns()
	for _, path := range paths {
		f.Columns = append(f.Columns, strings.Join(path, "."))
	}
	at, perSecond := findColumn(f.Columns, chosen)
	if at < 0 {
		return f, nil
	}
	leaf, _ := file.Schema().Lookup(paths[at]...)
	if leaf.MaxRepetitionLevel > 0 {
		return f, nil // a list of durations is not a row's
	}
	f.Column = f.Columns[at]
	column := newColumn(leaf.Node.Type(), perSecond*timedeltaUnit(file, f.Column))

	var merging sync.Mutex
	groups, ctx := errgroup.WithContext(ctx)
	groups.SetLimit(min(runtime.GOMAXPROCS(0), 4))
	for _, group := range file.RowGroups() {
		groups.Go(func() (err error) {
			defer recoverAs(&err)
			var part File
			err = column.read(ctx, group.ColumnChunks()[leaf.ColumnIndex], &part)
			merging.Lock()
			defer merging.Unlock()
			f.Merge(&part.Counter)
			return err
		})
	}
	return f, groups.Wait()
}

// recoverAs turns the library's panic at a damaged file into an error.
func recoverAs(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("%v", cause)
	}
}

// timedeltaUnit is how many of a pandas timedelta make a second. Parquet itself sees only integers.
func timedeltaUnit(file *parquet.File, column string) float64 {
	metadata, _ := file.Lookup("pandas")
	m := regexp.MustCompile(`"field_name": ?` + regexp.QuoteMeta(`"`+column+`"`) + `[^{}]*"timedelta64\[(\w+)\]"`).FindStringSubmatch(metadata)
	if m == nil {
		return 1
	}
	return max(1, map[string]float64{"ms": 1e3, "us": 1e6, "ns": 1e9}[m[1]])
}

// column knows how one column's values become seconds.
type column struct {
	perSecond             float64
	isDecimal, isHalf     bool
	isUnsigned, isDoubles bool
}

func newColumn(t parquet.Type, perSecond float64) column {
	c := column{perSecond: perSecond, isDoubles: t.Kind() == parquet.Double}
	// The name of the logical type is all that is needed of it: DECIMAL(9,3), INT(32,false), FLOAT16.
	name := t.String()
	var precision, scale int
	if n, _ := fmt.Sscanf(name, "DECIMAL(%d,%d)", &precision, &scale); n == 2 {
		c.isDecimal, c.perSecond = true, perSecond*math.Pow10(scale)
	}
	c.isUnsigned, c.isHalf = strings.HasSuffix(name, ",false)"), t.Kind() == parquet.FixedLenByteArray && t.Length() == 2 && !c.isDecimal
	return c
}

func (c column) read(ctx context.Context, chunk parquet.ColumnChunk, into *File) error {
	pages := chunk.Pages()
	defer pages.Close()
	values := make([]parquet.Value, 1024)
	for ctx.Err() == nil {
		page, err := pages.ReadPage()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if c.isDoubles && page.Dictionary() == nil {
			// The usual case needs no parquet.Value for each row.
			data := page.Data()
			for _, seconds := range data.Double() {
				into.Add(seconds / c.perSecond)
			}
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

func (c column) readValues(from parquet.ValueReader, values []parquet.Value, into *File) error {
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

func (c column) add(value parquet.Value, into *File) {
	var number float64
	switch kind := value.Kind(); {
	case value.IsNull():
		number = math.NaN()
	case kind == parquet.Double:
		number = value.Double()
	case kind == parquet.Float:
		number = float64(value.Float())
	case kind == parquet.Int32 && c.isUnsigned:
		number = float64(value.Uint32())
	case kind == parquet.Int32:
		number = float64(value.Int32())
	case kind == parquet.Int64:
		number = float64(value.Int64())
	case c.isHalf:
		number = half(binary.LittleEndian.Uint16(value.ByteArray()))
	case c.isDecimal:
		number = twosComplement(value.ByteArray())
	case kind == parquet.ByteArray:
		into.add(string(value.ByteArray()), c.perSecond, 0)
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

// half decodes an IEEE 754 binary16.
func half(bits uint16) float64 {
	sign, exponent, fraction := 1-2*float64(bits>>15), int(bits>>10&31), float64(bits&1023)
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
