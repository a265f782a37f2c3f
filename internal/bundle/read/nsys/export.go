package nsys

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"stallwatch/internal/bundle/database"
	"stallwatch/internal/gpu"
)

// errOtherDatabase means that an SQLite file is not an export.
var errOtherDatabase = errors.New("not an Nsight Systems export")

// parseExport reads the SQLite export at path.
func parseExport(ctx context.Context, path string, into *gpu.Recording) error {
	db, err := database.Open(path)
	if err != nil {
		return err
	}
	defer db.Close()
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()

	x := &export{db: db, into: into, columns: map[string]bool{}, names: map[int64][]byte{}, gpuIDs: map[visibleDevice]int64{}}
	if err := x.readSchema(ctx); err != nil {
		return err
	}
	if !x.has("StringIds", "id", "value") {
		return errOtherDatabase
	}
	if err := x.readDevices(ctx); err != nil {
		return err
	}
	for _, t := range tables {
		if err := x.readTable(ctx, t); err != nil {
			return fmt.Errorf("%s: %w", t.name, err)
		}
	}
	return nil
}

// table is one that holds timed work. A table without rows is usually missing.
type table struct {
	name       string
	nameColumn string // refers to StringIds
	fixedName  string // what its rows are called, if it has no nameColumn
	isCopy     bool
	isOnHost   bool
	isRanges   bool
}

// tables has those of the device first, since they show whether processes can be told apart.
var tables = []table{
	{name: "CUPTI_ACTIVITY_KIND_KERNEL", nameColumn: "demangledName"},
	{name: "CUPTI_ACTIVITY_KIND_GRAPH_TRACE", fixedName: gpu.GraphName},
	{name: "CUPTI_ACTIVITY_KIND_MEMCPY", fixedName: "Memcpy", isCopy: true},
	{name: "CUPTI_ACTIVITY_KIND_MEMSET", fixedName: "Memset", isCopy: true},
	{name: "CUPTI_ACTIVITY_KIND_RUNTIME", nameColumn: "nameId", isOnHost: true},
	{name: "NVTX_EVENTS", nameColumn: "textId", isOnHost: true, isRanges: true},
}

type export struct {
	db      *sql.DB
	into    *gpu.Recording
	columns map[string]bool  // "table" and "table.column"
	names   map[int64][]byte // by their id in StringIds
	gpuIDs  map[visibleDevice]int64
	// knowsProcesses says that some activity names its process. Each process numbers its own launches.
	knowsProcesses bool
}

func (x *export) eachRow(ctx context.Context, query string, targets []any, row func()) error {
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
	const query = `SELECT t.name, c.name
		FROM (SELECT name FROM sqlite_schema WHERE type = 'table' AND rootpage > 0) t, pragma_table_info(t.name) c`
	var table, column string
	return x.eachRow(ctx, query, []any{&table, &column}, func() {
		x.columns[table] = true
		x.columns[table+"."+column] = true
	})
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
	hasNames := t.nameColumn == "" || x.has(t.name, t.nameColumn)
	if !t.isOnHost && (!hasNames || !x.has(t.name, "start", "end", "deviceId")) {
		return errors.New("a column is missing")
	}
	nameColumn := x.optional(t.name, t.nameColumn)
	if err := x.readNames(ctx, t.name, nameColumn); err != nil {
		return err
	}
	globalID := x.optional(t.name, "globalPid")
	if t.isOnHost {
		globalID = x.optional(t.name, "globalTid")
	}
	query := fmt.Sprintf(`SELECT start, "end", %s, %s, %s, %s, %s, %s FROM %s`,
		x.optional(t.name, "deviceId"), x.optional(t.name, "streamId"), globalID, nameColumn, x.optional(t.name, "text"), x.optional(t.name, "correlationId"), t.name)
	var e event
	return x.eachRow(ctx, query, []any{&e.start, &e.end, &e.device, &e.stream, &e.globalID, &e.nameID, &e.text, &e.correlation}, func() { x.add(t, &e) })
}

// readNames loads only the strings that a table refers to: the others include the process's environment.
func (x *export) readNames(ctx context.Context, table, nameColumn string) error {
	query := fmt.Sprintf(`SELECT id, value FROM StringIds WHERE id IN (SELECT %s FROM %s)`, nameColumn, table)
	var id int64
	var value []byte
	return x.eachRow(ctx, query, []any{&id, &value}, func() { x.names[id] = value })
}

// event is a row of any of the tables.
type event struct {
	start, end, device, stream, nameID, globalID, correlation sql.NullInt64
	text                                                      sql.RawBytes
}

func (e *event) process() int64 { return e.globalID.Int64 >> idBits }

func (x *export) add(t table, e *event) {
	name := []byte(e.text)
	switch {
	case t.fixedName != "":
		name = []byte(t.fixedName)
	case e.nameID.Valid:
		name = x.names[e.nameID.Int64]
	}
	span := gpu.Span{Start: e.start.Int64, End: e.end.Int64}
	isTimed := e.start.Valid && e.end.Valid
	correlation := int64(gpu.NoCorrelation)
	if e.correlation.Valid {
		correlation = e.correlation.Int64
	}
	switch {
	case t.isOnHost && isTimed:
		host := gpu.HostEvent{Span: span, Thread: gpu.Thread{Process: e.process(), ID: e.globalID.Int64}, Role: gpu.Call, Name: name, Correlation: correlation}
		if x.knowsProcesses {
			host.Thread.Scope = e.process()
		}
		if t.isRanges {
			describeRange(name, &host)
		}
		x.into.AddHost(&host, validText)
	case t.isOnHost: // a mark, which has no end
	case isTimed && e.device.Valid:
		x.knowsProcesses = x.knowsProcesses || e.globalID.Valid
		activity := gpu.Activity{Span: span, Device: x.gpuOf(e), Stream: int(e.stream.Int64), Scope: e.process(), Correlation: correlation, Name: name, IsCopy: t.isCopy}
		x.into.Add(&activity, validText)
	default:
		x.into.Dropped++
	}
}

func validText(raw []byte) string { return strings.ToValidUTF8(string(raw), "\uFFFD") }
