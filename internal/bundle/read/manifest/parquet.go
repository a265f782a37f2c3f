package manifest

import (
	"context"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"sync/atomic"

	"github.com/parquet-go/parquet-go"
	"golang.org/x/sync/errgroup"
)

// ParseParquet reads the one column of durations. Without such a column, Table.Column is empty.
func ParseParquet(ctx context.Context, path, chosen string) (f *Table, err error) {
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

	f = &Table{}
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
	column := newColumn(leaf.Node.Type(), perSecond*unitsPerSecond(file, f.Column))

	groups, parts := file.RowGroups(), make([]Table, min(runtime.GOMAXPROCS(0), 4))
	var taken atomic.Int64
	workers, ctx := errgroup.WithContext(ctx)
	for i := range parts {
		workers.Go(func() (err error) {
			defer recoverAs(&err)
			for next := taken.Add(1); int(next) <= len(groups) && err == nil; next = taken.Add(1) {
				err = column.read(ctx, groups[next-1].ColumnChunks()[leaf.ColumnIndex], &parts[i])
			}
			return err
		})
	}
	err = workers.Wait()
	for i := range parts {
		f.Merge(&parts[i].Counter)
	}
	return f, err
}

// statedRows is how many rows a file says it has, or 0 if it is damaged.
func statedRows(path string) int64 {
	defer recoverAs(new(error))
	stored, err := os.Open(path)
	if err != nil {
		return 0
	}
	defer stored.Close()
	size, _ := stored.Seek(0, io.SeekEnd) // a size of 0 fails below
	file, err := parquet.OpenFile(stored, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return 0
	}
	return max(0, file.NumRows())
}

// recoverAs turns the library's panic at a damaged file into an error.
func recoverAs(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("%v", cause)
	}
}
