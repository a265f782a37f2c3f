package db

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"golang.org/x/text/cases"

	"stallwatch/internal/catalog"
	"stallwatch/internal/facts"
)

const entryColumns = `id, name, file_name, hash, size, created_ms, status, error, attempts, verdict`

func scanEntry(row interface{ Scan(...any) error }) (catalog.Entry, error) {
	var (
		e       catalog.Entry
		created int64
		verdict []byte
	)
	err := row.Scan(&e.ID, &e.Name, &e.FileName, &e.Hash, &e.Size, &created, &e.Status, &e.Error, &e.Attempts, &verdict)
	if err == nil && verdict != nil {
		err = json.Unmarshal(verdict, &e.Verdict)
	}
	e.Created = time.UnixMilli(created).UTC()
	return e, found(err)
}

func found(err error) error {
	if errors.Is(err, sql.ErrNoRows) {
		return catalog.ErrNotFound
	}
	return err
}

func fold(text string) string { return cases.Fold().String(text) }

// Entry returns one report's entry.
func (db *DB) Entry(ctx context.Context, id string) (catalog.Entry, error) {
	return scanEntry(db.read.QueryRowContext(ctx, `SELECT `+entryColumns+` FROM reports WHERE id = ?`, id))
}

// Entries returns a page of entries, and whether more follow.
func (db *DB) Entries(ctx context.Context, query catalog.Query) (entries []catalog.Entry, more bool, err error) {
	rows, err := db.read.QueryContext(ctx, `SELECT `+entryColumns+` FROM reports WHERE instr(search_text, ?) ORDER BY seq DESC LIMIT ? OFFSET ?`,
		fold(query.Text), query.Limit+1, query.Offset)
	if err != nil {
		return nil, false, err
	}
	defer rows.Close()
	for rows.Next() {
		entry, err := scanEntry(rows)
		if err != nil {
			return nil, false, err
		}
		entries = append(entries, entry)
	}
	return entries[:min(len(entries), query.Limit)], len(entries) > query.Limit, rows.Err()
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
		return nil, found(err)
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
	return packed, found(err)
}

// Delete removes a report with its facts and attachments.
func (db *DB) Delete(ctx context.Context, id string) error {
	_, err := db.write.ExecContext(ctx, `DELETE FROM reports WHERE id = ?`, id)
	return err
}
