package db

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"time"

	"github.com/mattn/go-sqlite3"

	"stallwatch/internal/training/profiles"
	"stallwatch/internal/training/runs"
	"stallwatch/internal/training/span"
)

const selectProfiles = `SELECT p.id, runs.name, status, steps, ranks, asked_by, asked_ms, round, round_ms, first_step, allowed_ms, problem,
	coalesce(report_id, ''), (SELECT count(*) FROM profile_answers WHERE profile_id = p.id AND outcome = 'traced')
	FROM profiles AS p JOIN runs ON runs.id = run_id `

// isOpenProfile is spelled as in the index one_open_profile, which SQLite uses only then.
const isOpenProfile = `status IN ('waiting', 'packing')`

func scanProfile(row scanner) (p profiles.Profile, err error) {
	var (
		ranks                 []byte
		asked, began, allowed int64
	)
	err = row.Scan(&p.ID, &p.Run, &p.Status, &p.Steps, &ranks, &p.AskedBy, &asked, &p.Round, &began, &p.FirstStep, &allowed, &p.Problem, &p.ReportID, &p.Traces)
	if err != nil {
		return p, orMissing(err, profiles.ErrNotFound)
	}
	p.Asked = time.UnixMilli(asked).UTC()
	p.RoundBegan = time.UnixMilli(began).UTC()
	p.Allowed = time.Duration(allowed) * time.Millisecond
	err = json.Unmarshal(ranks, &p.Ranks)
	return p, err
}

func rankList(p profiles.Profile) string {
	list, _ := json.Marshal(p.Ranks) // integers cannot fail
	return string(list)
}

// AddProfile stores a request, unless the run has an open one.
func (db *DB) AddProfile(ctx context.Context, p profiles.Profile) (id int64, err error) {
	err = db.transaction(ctx, func(tx *sql.Tx) error {
		return tx.QueryRowContext(ctx, `INSERT INTO profiles (run_id, status, steps, ranks, asked_by, asked_ms, round, round_ms, first_step, allowed_ms)
			SELECT id, ?, ?, ?, ?, ?, ?, ?, ?, ? FROM runs WHERE name = ? RETURNING id`, p.Status, p.Steps, rankList(p), p.AskedBy, p.Asked.UnixMilli(),
			p.Round, p.RoundBegan.UnixMilli(), p.FirstStep, p.Allowed.Milliseconds(), p.Run).Scan(&id)
	})
	if violates(err, sqlite3.ErrConstraintUnique) {
		return 0, profiles.ErrBusy
	}
	return id, orMissing(err, runs.ErrNotFound)
}

// Profile returns one profile.
func (db *DB) Profile(ctx context.Context, id int64) (profiles.Profile, error) {
	return scanProfile(db.read.QueryRowContext(ctx, selectProfiles+`WHERE p.id = ?`, id))
}

// OpenProfiles lists those of all runs that have yet to end.
func (db *DB) OpenProfiles(ctx context.Context) ([]profiles.Profile, error) {
	return queryAll(ctx, db, scanProfile, selectProfiles+`WHERE `+isOpenProfile)
}

// ProfilesOfRun lists a run's latest profiles, newest first.
func (db *DB) ProfilesOfRun(ctx context.Context, run int64, limit int) ([]profiles.Profile, error) {
	return queryAll(ctx, db, scanProfile, selectProfiles+`WHERE run_id = ? ORDER BY p.id DESC LIMIT ?`, run, limit)
}

// ProfileOfReport returns the profile that made a report, or nil.
func (db *DB) ProfileOfReport(ctx context.Context, report string) (*profiles.Profile, error) {
	found, err := queryAll(ctx, db, scanProfile, selectProfiles+`WHERE report_id = ? LIMIT 1`, report)
	if len(found) == 0 {
		return nil, err
	}
	return &found[0], err
}

// ProfileRequest returns what a run's ranks are being asked to trace, or nil.
func (db *DB) ProfileRequest(ctx context.Context, run string) (*span.ProfileRequest, error) {
	var r span.ProfileRequest
	err := db.read.QueryRowContext(ctx, `SELECT p.id, round, first_step, steps FROM profiles AS p JOIN runs ON runs.id = run_id
		WHERE name = ? AND `+isOpenProfile+` AND status = 'waiting'`, run).Scan(&r.ID, &r.Round, &r.FirstStep, &r.Steps)
	if err != nil {
		return nil, orMissing(err, nil)
	}
	return &r, nil
}

// BeginRound stores a profile's new round, and drops the answers of the last.
func (db *DB) BeginRound(ctx context.Context, p profiles.Profile) error {
	return db.transaction(ctx, func(tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, `DELETE FROM profile_answers WHERE profile_id = ?`, p.ID); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, `UPDATE profiles SET ranks = ?, round = ?, round_ms = ?, first_step = ?, allowed_ms = ? WHERE id = ?`,
			rankList(p), p.Round, p.RoundBegan.UnixMilli(), p.FirstStep, p.Allowed.Milliseconds(), p.ID)
		return err
	})
}

// SetProfileStatus stores a profile's status, problem and report. One that has ended loses its traces.
func (db *DB) SetProfileStatus(ctx context.Context, p profiles.Profile) error {
	return db.transaction(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `UPDATE profiles SET status = ?, problem = ?, report_id = (SELECT id FROM reports WHERE id = ?) WHERE id = ?`,
			p.Status, p.Problem, p.ReportID, p.ID)
		if err != nil || p.IsOpen() {
			return err
		}
		_, err = tx.ExecContext(ctx, `UPDATE profile_answers SET trace = NULL WHERE profile_id = ?`, p.ID)
		return err
	})
}

// SaveAnswer stores a rank's answer, unless it has already said more than that it heard.
func (db *DB) SaveAnswer(ctx context.Context, answer span.ProfileAnswer, trace []byte) error {
	_, err := db.write.ExecContext(ctx, `INSERT INTO profile_answers (profile_id, rank, outcome, detail, trace) VALUES (?1, ?2, ?3, ?4, ?5)
		ON CONFLICT DO UPDATE SET outcome = ?3, detail = ?4, trace = ?5 WHERE outcome = ?6`, answer.ID, answer.Rank, answer.Outcome, answer.Detail, trace, span.Heard)
	if violates(err, sqlite3.ErrConstraintForeignKey) {
		return errors.Join(profiles.ErrNotFound, err)
	}
	return err
}

// Answers lists those of a profile's present round, by rank.
func (db *DB) Answers(ctx context.Context, id int64) ([]span.ProfileAnswer, error) {
	return queryAll(ctx, db, func(row scanner) (a span.ProfileAnswer, err error) {
		err = row.Scan(&a.ID, &a.Rank, &a.Outcome, &a.Detail)
		return a, err
	}, `SELECT profile_id, rank, outcome, detail FROM profile_answers WHERE profile_id = ? ORDER BY rank`, id)
}

// ProfileTrace returns one rank's gzipped trace.
func (db *DB) ProfileTrace(ctx context.Context, id int64, rank int) (trace []byte, err error) {
	err = db.read.QueryRowContext(ctx, `SELECT trace FROM profile_answers WHERE profile_id = ? AND rank = ?`, id, rank).Scan(&trace)
	return trace, orMissing(err, runs.ErrNotFound)
}

// TraceBytes is the size of a profile's traces, without one rank's.
func (db *DB) TraceBytes(ctx context.Context, id int64, exceptRank int) (size int64, err error) {
	err = db.read.QueryRowContext(ctx, `SELECT coalesce(sum(length(trace)), 0) FROM profile_answers WHERE profile_id = ? AND rank != ?`, id, exceptRank).Scan(&size)
	return size, err
}
