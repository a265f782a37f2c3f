package db

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"golang.org/x/text/cases"

	"stallwatch/internal/facts"
	"stallwatch/internal/upload/catalog"
)

const entryColumns = `id, name, named, tags, note, file_name, hash, size, created_ms, measured_ms, dated, archived_ms IS NULL, uploaded_by, status, error, attempts, duration_column, verdict`

func scanEntry(row scanner) (catalog.Entry, error) {
	var (
		e                 catalog.Entry
		created, measured int64
		tags              string
		verdict           []byte
	)
	err := row.Scan(&e.ID, &e.Name, &e.Named, &tags, &e.Note, &e.FileName, &e.Hash, &e.Size, &created, &measured, &e.Dated, &e.ArchiveExpired, &e.UploadedBy, &e.Status, &e.Error, &e.Attempts, &e.DurationColumn, &verdict)
	if err == nil && verdict != nil {
		err = json.Unmarshal(verdict, &e.Verdict)
	}
	e.Tags = splitTags(tags)
	e.Measured = time.UnixMilli(measured).UTC()
	e.Created = time.UnixMilli(created).UTC()
	return e, orNoReport(err)
}

func orNoReport(err error) error { return orMissing(err, catalog.ErrNotFound) }

// fold is for searching in any case. SQLite's own functions fold only ASCII.
func fold(text string) string { return cases.Fold().String(text) }

// joinTags puts a newline on both sides of each tag, so that a search for a whole tag is a search for a substring.
func joinTags(tags ...string) string { return "\n" + strings.Join(tags, "\n") + "\n" }

func splitTags(joined string) []string {
	return strings.FieldsFunc(joined, func(r rune) bool { return r == '\n' })
}

func searchText(a catalog.About) string { return fold(a.Name + joinTags(a.Tags...)) }

// whereMatching turns a query into an SQL condition on reports.
func whereMatching(query catalog.Query) (where string, args []any) {
	where = "true"
	add := func(condition string, value any) {
		where += " AND " + condition
		args = append(args, value)
	}
	const mostWords = 32
	words := strings.Fields(query.Text)
	for _, word := range words[:min(len(words), mostWords)] {
		add("instr(search_text, ?)", fold(word))
	}
	for _, tag := range query.Tags {
		add("instr(tags, ?)", joinTags(tag))
	}
	if !query.Until.IsZero() {
		add("measured_ms <= ?", query.Until.UnixMilli())
	}
	return where, args
}

// Describe changes what is said of a report.
func (db *DB) Describe(ctx context.Context, id string, change func(catalog.Entry) catalog.About) (entry catalog.Entry, err error) {
	err = db.transaction(ctx, func(tx *sql.Tx) error {
		entry, err = describe(ctx, tx, id, change)
		return err
	})
	return entry, err
}

func describe(ctx context.Context, tx *sql.Tx, id string, change func(catalog.Entry) catalog.About) (catalog.Entry, error) {
	entry, err := scanEntry(tx.QueryRowContext(ctx, `SELECT `+entryColumns+` FROM reports WHERE id = ?`, id))
	if err != nil {
		return entry, err
	}
	about, err := change(entry).Tidy()
	if err != nil {
		return entry, err
	}
	if about.Name != entry.Name {
		entry.Named = true
	}
	entry.About = about
	_, err = tx.ExecContext(ctx, `UPDATE reports SET name = ?, named = ?, tags = ?, note = ?, search_text = ? WHERE id = ?`,
		about.Name, entry.Named, joinTags(about.Tags...), about.Note, searchText(about), id)
	return entry, err
}

// Entry returns one report's entry.
func (db *DB) Entry(ctx context.Context, id string) (catalog.Entry, error) {
	return scanEntry(db.read.QueryRowContext(ctx, `SELECT `+entryColumns+` FROM reports WHERE id = ?`, id))
}

// Entries returns a page of entries, and whether more follow.
func (db *DB) Entries(ctx context.Context, query catalog.Query) (entries []catalog.Entry, more bool, err error) {
	where, args := whereMatching(query)
	entries, err = queryAll(ctx, db, scanEntry, `SELECT `+entryColumns+` FROM reports WHERE `+where+` ORDER BY seq DESC LIMIT ? OFFSET ?`,
		append(args, query.Limit+1, query.Offset)...)
	return entries[:min(len(entries), query.Limit)], len(entries) > query.Limit, err
}

// Counts returns how many reports are in each state.
func (db *DB) Counts(ctx context.Context) (map[catalog.Status]int, error) {
	var queued, processing, ready, failed int
	err := db.read.QueryRowContext(ctx, `SELECT
		count(*) FILTER (WHERE status = 'queued'), count(*) FILTER (WHERE status = 'processing'),
		count(*) FILTER (WHERE status = 'ready'), count(*) FILTER (WHERE status = 'failed') FROM reports`).Scan(&queued, &processing, &ready, &failed)
	return map[catalog.Status]int{catalog.Queued: queued, catalog.Processing: processing, catalog.Ready: ready, catalog.Failed: failed}, err
}

// Facts returns a ready report's facts.
func (db *DB) Facts(ctx context.Context, id string) (*facts.Facts, error) {
	var (
		version int
		packed  []byte
	)
	if err := db.read.QueryRowContext(ctx, `SELECT version, content FROM facts WHERE report_id = ?`, id).Scan(&version, &packed); err != nil {
		return nil, orNoReport(err)
	}
	if version > facts.Version {
		return nil, fmt.Errorf("a newer Stallwatch wrote the facts of report %s (version %d)", id, version)
	}
	f := &facts.Facts{}
	return f, facts.Unpack(packed, f)
}

// Attachment returns a gzipped attachment of a ready report.
func (db *DB) Attachment(ctx context.Context, id, name string) ([]byte, error) {
	var packed []byte
	err := db.read.QueryRowContext(ctx, `SELECT content FROM attachments WHERE report_id = ? AND name = ?`, id, name).Scan(&packed)
	return packed, orNoReport(err)
}

// Delete removes a report with its facts and attachments.
func (db *DB) Delete(ctx context.Context, id string) error {
	_, err := db.write.ExecContext(ctx, `DELETE FROM reports WHERE id = ?`, id)
	return err
}
