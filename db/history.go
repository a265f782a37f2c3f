package db

import (
	"context"
	"database/sql"
	"encoding/json"
	"slices"
	"time"

	"stallwatch/internal/report"
	"stallwatch/internal/report/history"
	"stallwatch/internal/upload/catalog"
)

// maxReadings bounds a history whose reports have very many groups.
const maxReadings = 200_000

func saveGroups(ctx context.Context, tx *sql.Tx, id string, groups []history.Group) error {
	if _, err := tx.ExecContext(ctx, `DELETE FROM figures WHERE report_id = ?; DELETE FROM report_groups WHERE report_id = ?`, id, id); err != nil {
		return err
	}
	insert, err := tx.PrepareContext(ctx, `INSERT INTO figures VALUES (?, ?, ?, ?, ?)`)
	if err != nil {
		return err
	}
	defer insert.Close()
	for _, g := range groups {
		conditions, err := json.Marshal(g.Conditions)
		if err != nil {
			return err
		}
		_, err = tx.ExecContext(ctx, `INSERT INTO report_groups VALUES (?, ?, ?, ?, ?, ?)`, id, g.Deployment, g.Scenario, g.Name, string(conditions), g.AllFailed)
		if err != nil {
			return err
		}
		for figure, value := range g.Figures {
			if _, err := insert.ExecContext(ctx, id, figure, g.Deployment, g.Scenario, value); err != nil {
				return err
			}
		}
	}
	return nil
}

// History returns one figure of the last measured reports that match, oldest first.
func (db *DB) History(ctx context.Context, query catalog.Query, figure string) ([]history.Reading, error) {
	where, args := whereMatching(query)
	newest := `SELECT seq, id, name, tags, measured_ms FROM reports WHERE ` + where + ` ORDER BY measured_ms DESC, seq DESC LIMIT ?`
	args = append(args, query.Limit)
	runs, err := queryAll(ctx, db, scanHistoryRun, `SELECT id, name, tags, measured_ms FROM (`+newest+`)`, args...)
	if err != nil {
		return nil, err
	}
	byID := map[string]*history.Run{}
	for _, run := range runs {
		byID[run.ReportID] = run
	}
	scanReading := func(row scanner) (r history.Reading, err error) {
		var id string
		var conditions []byte
		if err := row.Scan(&id, &r.Group.Deployment, &r.Group.Scenario, &r.Group.Name, &conditions, &r.Group.AllFailed, &r.Value); err != nil {
			return r, err
		}
		r.Run = byID[id]
		err = json.Unmarshal(conditions, &r.Group.Conditions)
		return r, err
	}
	readings, err := queryAll(ctx, db, scanReading, `
		SELECT id, g.deployment, g.scenario, g.name, conditions, all_failed, value
		FROM (`+newest+`) JOIN report_groups g ON g.report_id = id
		LEFT JOIN figures f ON f.report_id = id AND figure = ? AND f.deployment = g.deployment AND f.scenario = g.scenario
		ORDER BY measured_ms DESC, seq DESC, g.deployment, g.name LIMIT ?`, append(args, figure, maxReadings)...)
	// A report may have come between the two queries.
	readings = slices.DeleteFunc(readings, func(r history.Reading) bool { return r.Run == nil })
	slices.Reverse(readings)
	return readings, err
}

func scanHistoryRun(row scanner) (*history.Run, error) {
	var (
		run      history.Run
		tags     string
		measured int64
	)
	err := row.Scan(&run.ReportID, &run.Name, &tags, &measured)
	run.Measured = time.UnixMilli(measured).UTC()
	run.Commit = report.Label(catalog.TagValue(splitTags(tags), "commit"))
	return &run, err
}

// Lineage selects the history that a report belongs to: the reports that have as many of its tags
// as at least so many others do, the commonest tags first. It is false if no tag is that common.
func (db *DB) Lineage(ctx context.Context, entry catalog.Entry, least int) (query catalog.Query, found bool, err error) {
	count := func(tags ...string) (n int) {
		where, args := whereMatching(catalog.Query{Tags: tags})
		if err == nil {
			err = db.read.QueryRowContext(ctx, `SELECT count(*) FROM reports WHERE status = 'ready' AND `+where, args...).Scan(&n)
		}
		return n
	}
	counts := map[string]int{}
	for _, tag := range entry.Tags {
		counts[tag] = count(tag)
	}
	for _, tag := range slices.SortedStableFunc(slices.Values(entry.Tags), func(a, b string) int { return counts[b] - counts[a] }) {
		if narrower := append(slices.Clone(query.Tags), tag); counts[tag] >= least && count(narrower...) >= least {
			query.Tags = narrower
		}
	}
	return query, len(query.Tags) > 0, err
}

// Base returns the ready report, other than head, that has the id, or else the last measured one with that tag.
func (db *DB) Base(ctx context.Context, head, idOrTag string) (catalog.Entry, error) {
	return scanEntry(db.read.QueryRowContext(ctx, `
		SELECT `+entryColumns+` FROM reports WHERE status = 'ready' AND id != ?1 AND (id = ?2 OR instr(tags, ?3))
		ORDER BY id = ?2 DESC, measured_ms DESC, seq DESC LIMIT 1`, head, idOrTag, joinTags(idOrTag)))
}
