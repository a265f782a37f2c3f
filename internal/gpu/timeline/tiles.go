package timeline

import (
	"bytes"
	"encoding/binary"
	"errors"

	"github.com/klauspost/compress/gzip"

	"stallwatch/internal/gpu"
)

// A tile is a gzipped list of records. A record is a fixed number of signed varints, of which the first is its start, less that of the one before.
const (
	tileRecords = 1 << 14
	workFields  = 17
	runFields   = 5
)

var errDamagedTile = errors.New("a stored tile of the trace is damaged")

// Tile is where some events are stored, and the time that they and their gaps cover.
type Tile struct {
	ID int `json:"id"`
	gpu.Span
}

// Fetch returns a gzipped tile.
type Fetch func(id int) ([]byte, error)

// run is a host event, or several short ones in a row, which were running for busy nanoseconds.
type run struct {
	gpu.Slice
	busy int64
}

type tileStore struct {
	tiles  [][]byte
	zipper *gzip.Writer
}

func (s *tileStore) add(plain []byte) (id int) {
	var packed bytes.Buffer
	if s.zipper == nil {
		s.zipper, _ = gzip.NewWriterLevel(&packed, gzip.BestSpeed) // the level is valid
	}
	s.zipper.Reset(&packed)
	_, _ = s.zipper.Write(plain) // a buffer takes anything
	_ = s.zipper.Close()
	s.tiles = append(s.tiles, bytes.Clone(packed.Bytes()))
	return len(s.tiles) - 1
}

// tileWriter cuts a sequence of records into tiles.
type tileWriter struct {
	store     *tileStore
	done      []Tile
	plain     []byte
	records   int
	covered   gpu.Span
	lastStart int64
}

func (t *tileWriter) add(covers gpu.Span, start int64, fields ...int64) {
	if t.records == 0 {
		t.covered = covers
	}
	t.covered = gpu.Span{Start: min(t.covered.Start, covers.Start), End: max(t.covered.End, covers.End)}
	t.plain = binary.AppendVarint(t.plain, start-t.lastStart)
	t.lastStart = start
	for _, field := range fields {
		t.plain = binary.AppendVarint(t.plain, field)
	}
	t.records++
	if t.records == tileRecords {
		t.finish()
	}
}

// finish stores what is left, and returns all tiles so far.
func (t *tileWriter) finish() []Tile {
	if t.records > 0 {
		t.done = append(t.done, Tile{ID: t.store.add(t.plain), Span: t.covered})
		t.plain = t.plain[:0]
		t.records = 0
		t.lastStart = 0
	}
	return t.done
}

func (t *tileWriter) addRun(r run) {
	length := r.End - r.Start
	t.add(r.Span, r.Start, length, length-r.busy, int64(r.Label), int64(r.Depth))
}

func decodeRun(f []int64) run {
	return run{Slice: gpu.Slice{Span: gpu.Span{Start: f[0], End: f[0] + f[1]}, Label: int32(f[3]), Depth: int32(f[4])}, busy: f[1] - f[2]}
}

func (t *tileWriter) addWork(w *gpu.Work) {
	t.add(gpu.Span{Start: w.Start - w.Gap, End: w.End}, w.Start,
		w.End-w.Start, w.Gap, w.Start-w.Launch.Start, w.Launch.End-w.Launch.Start, w.CallTime,
		int64(w.Kernel), int64(w.Stream), int64(w.Message), int64(w.LaunchLabel), int64(w.Operator), int64(w.Call),
		int64(w.Ranges[0]), int64(w.Ranges[1]), int64(w.During), int64(w.Blame), int64(w.Reason))
}

func decodeWork(f []int64) gpu.Work {
	asked := f[0] - f[3]
	return gpu.Work{
		Span: gpu.Span{Start: f[0], End: f[0] + f[1]}, Gap: f[2], Launch: gpu.Span{Start: asked, End: asked + f[4]}, CallTime: f[5],
		Kernel: int32(f[6]), Stream: int32(f[7]), Message: int32(f[8]), LaunchLabel: int32(f[9]), Operator: int32(f[10]), Call: int32(f[11]),
		Ranges: [2]int32{int32(f[12]), int32(f[13])}, During: int32(f[14]), Blame: int32(f[15]), Reason: gpu.Reason(f[16]),
	}
}

// tileReader reads one tile after another into the same buffer.
type tileReader struct {
	fetch    Fetch
	unzipper gzip.Reader
	plain    bytes.Buffer
}

// each visits the records of the tiles that touch a window. Their start is whole again.
func (r *tileReader) each(tiles []Tile, window gpu.Span, fieldCount int, visit func(fields []int64)) error {
	fields := make([]int64, fieldCount)
	for _, tile := range tiles {
		if tile.End < window.Start || tile.Start > window.End {
			continue
		}
		plain, err := r.unpack(tile.ID)
		if err != nil {
			return err
		}
		var start int64
		for len(plain) > 0 {
			for i := range fields {
				value, size := binary.Varint(plain)
				if size <= 0 {
					return errDamagedTile
				}
				fields[i] = value
				plain = plain[size:]
			}
			start += fields[0]
			fields[0] = start
			visit(fields)
		}
	}
	return nil
}

func (r *tileReader) unpack(id int) ([]byte, error) {
	packed, err := r.fetch(id)
	if err != nil {
		return nil, err
	}
	if err := r.unzipper.Reset(bytes.NewReader(packed)); err != nil {
		return nil, err
	}
	r.plain.Reset()
	_, err = r.plain.ReadFrom(&r.unzipper)
	return r.plain.Bytes(), err
}
