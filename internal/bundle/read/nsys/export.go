package nsys

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/mattn/go-sqlite3"

	"stallwatch/internal/gpu"
)

// errOtherDatabase means that an SQLite file is not an export.
var errOtherDatabase = errors.New("not an Nsight Systems export")

const (
	driver = "sqlite3-untrusted"
	// A crafted file can make one value huge or one query endless.
	maxValue = 1 << 20
)

func init() {
	sql.Register(driver, &sqlite3.SQLiteDriver{ConnectHook: func(c *sqlite3.SQLiteConn) error {
		c.SetLimit(sqlite3.SQLITE_LIMIT_LENGTH, maxValue)
		c.SetLimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
		_, err := c.Exec("PRAGMA trusted_schema = off; PRAGMA cell_size_check = on", nil)
		return err
	}})
}

// parseExport reads the SQLite export at path, and leaves no file beside it.
func parseExport(ctx context.Context, path string, into *gpu.Recording) error {
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	db, err := sql.Open(driver, "file:"+(&url.URL{Path: path}).EscapedPath()+"?mode=ro&immutable=1")
	if err != nil {
		return err
	}
	defer db.Close()
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()

	x := &export{db: db, into: into, columns: map[string]bool{}, strings: map[int64][]byte{}}
	if err := x.readSchema(ctx); err != nil {
		return err
	}
	if !x.has("StringIds", "id", "value") {
		return errOtherDatabase
	}
	for _, t := range tables {
		if err := x.readTable(ctx, t); err != nil {
			return fmt.Errorf("%s: %w", t.name, err)
		}
	}
	return x.readDeviceNames(ctx)
}

// table is one that holds timed work. A table without rows is usually missing.
type table struct {
	name     string
	nameID   string // the column that refers to StringIds
	fixed    string // else what its rows are called
	isCopy   bool
	isOnHost bool
}

var tables = []table{
	{name: "CUPTI_ACTIVITY_KIND_KERNEL", nameID: "demangledName"},
	{name: "CUPTI_ACTIVITY_KIND_GRAPH_TRACE", fixed: gpu.GraphName},
	{name: "CUPTI_ACTIVITY_KIND_MEMCPY", fixed: "Memcpy", isCopy: true},
	{name: "CUPTI_ACTIVITY_KIND_MEMSET", fixed: "Memset", isCopy: true},
	{name: "CUPTI_ACTIVITY_KIND_RUNTIME", nameID: "nameId", isOnHost: true},
	{name: "NVTX_EVENTS", nameID: "textId", isOnHost: true},
}

type export struct {
	db      *sql.DB
	into    *gpu.Recording
	columns map[string]bool // "table" and "table.column"
	strings map[int64][]byte
}

func (x *export) each(ctx context.Context, query string, targets []any, row func()) error {
	rows, err := x.db.QueryContext(ctx, query)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		row()
	}
	return rows.Err()
}

// readSchema lists plain tables only: a view or a virtual table may compute anything.
func (x *export) readSchema(ctx context.Context) error {
	var table, column string
	return x.each(ctx, `SELECT t.name, c.name FROM (SELECT name FROM sqlite_schema WHERE type = 'table' AND rootpage > 0) t, pragma_table_info(t.name) c`,
		[]any{&table, &column}, func() { x.columns[table], x.columns[table+"."+column] = true, true })
}

func (x *export) has(table string, columns ...string) bool {
	for _, column := range columns {
		if !x.columns[table+"."+column] {
			return false
		}
	}
	return x.columns[table]
}

// optional selects a column that some versions lack.
func (x *export) optional(table, column string) string {
	if x.has(table, column) {
		return column
	}
	return "NULL"
}

func (x *export) readTable(ctx context.Context, t table) error {
	if !x.has(t.name) || (t.isOnHost && !x.has(t.name, "start", "end")) {
		return nil
	}
	if !t.isOnHost && (!x.has(t.name, "start", "end", "deviceId") || (t.nameID != "" && !x.has(t.name, t.nameID))) {
		return errors.New("a column is missing")
	}
	nameID := x.optional(t.name, t.nameID)
	var id int64
	var value []byte
	err := x.each(ctx, fmt.Sprintf(`SELECT id, value FROM StringIds WHERE id IN (SELECT %s FROM %s)`, nameID, t.name), []any{&id, &value}, func() { x.strings[id] = value })
	if err != nil {
		return err
	}

	// A global id has its process above bit 24, and its thread below.
	const threadBits = 24
	global := x.optional(t.name, "globalPid")
	if t.isOnHost {
		global = x.optional(t.name, "globalTid")
	}
	var start, end, device, stream, owner, name sql.NullInt64
	var text sql.RawBytes
	query := fmt.Sprintf(`SELECT start, "end", %s, %s, %s, %s, %s FROM %s`,
		x.optional(t.name, "deviceId"), x.optional(t.name, "streamId"), global, nameID, x.optional(t.name, "text"), t.name)
	decode := func(raw []byte) string { return strings.ToValidUTF8(string(raw), "\uFFFD") }
	return x.each(ctx, query, []any{&start, &end, &device, &stream, &owner, &name, &text}, func() {
		span, label := gpu.Span{Start: start.Int64, End: end.Int64}, []byte(text)
		switch {
		case t.fixed != "":
			label = []byte(t.fixed)
		case name.Valid:
			label = x.strings[name.Int64]
		}
		switch timed := start.Valid && end.Valid; {
		case t.isOnHost && timed:
			x.into.AddHost(span, gpu.Thread{Process: owner.Int64 >> threadBits, ID: owner.Int64}, label, decode)
		case t.isOnHost: // a mark, which has no end
		case timed && device.Valid:
			x.into.Add(gpu.Activity{Span: span, Device: int(device.Int64), Stream: int(stream.Int64), Process: owner.Int64 >> threadBits, Name: label, IsCopy: t.isCopy}, decode)
		default:
			x.into.Dropped++
		}
	})
}

func (x *export) readDeviceNames(ctx context.Context) error {
	if !x.has("TARGET_INFO_GPU", "id", "name") {
		return nil
	}
	var id sql.NullInt64
	var name sql.NullString
	return x.each(ctx, `SELECT id, name FROM TARGET_INFO_GPU`, []any{&id, &name}, func() { x.into.DeviceNames[int(id.Int64)] = name.String })
}
