package manifest

import (
	"context"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"

	"github.com/parquet-go/parquet-go"
	"golang.org/x/sync/errgroup"
)

// ParseParquet reads the one column of durations. Without such a column, Table.Column is empty.
func ParseParquet(ctx context.Context, path, chosen string) (table *Table, err error) {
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

	table = &Table{}
	paths := file.Schema().Columns()
	for _, path := range paths {
		table.Columns = append(table.Columns, strings.Join(path, "."))
	}
	at, perSecond := findColumn(table.Columns, chosen)
	if at < 0 {
		return table, nil
	}
	leaf, _ := file.Schema().Lookup(paths[at]...)
	if leaf.MaxRepetitionLevel > 0 {
		return table, nil // a list of durations is not a row's
	}
	table.Column = table.Columns[at]
	column := newColumn(leaf.Node.Type(), perSecond*unitsPerSecond(file, table.Column))
	return table, readRowGroups(ctx, file.RowGroups(), leaf.ColumnIndex, column, table)
}

// readRowGroups reads one column of each row group, on several cores.
func readRowGroups(ctx context.Context, groups []parquet.RowGroup, columnIndex int, c column, into *Table) error {
	const maxWorkers = 4
	queue := make(chan parquet.RowGroup, len(groups))
	for _, group := range groups {
		queue <- group
	}
	close(queue)

	tables := make([]Table, min(runtime.GOMAXPROCS(0), maxWorkers))
	workers, ctx := errgroup.WithContext(ctx)
	for i := range tables {
		workers.Go(func() (err error) {
			defer recoverAs(&err)
			for group := range queue {
				if err := c.read(ctx, group.ColumnChunks()[columnIndex], &tables[i]); err != nil {
					return err
				}
			}
			return nil
		})
	}
	err := workers.Wait()
	for i := range tables {
		into.Merge(&tables[i].Counter)
	}
	return err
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
