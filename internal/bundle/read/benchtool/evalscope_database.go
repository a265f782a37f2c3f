package benchtool

import (
	"bytes"
	"context"
	"database/sql"
	"math"
	"time"

	"stallwatch/internal/bundle/database"
	"stallwatch/internal/bundle/input"
	"stallwatch/internal/bundle/parsed"
	"stallwatch/internal/facts"
	"stallwatch/internal/jsonscan"
	"stallwatch/internal/stats"
)

// ReadDatabase is the input.Reader of EvalScope's benchmark_data.db, which has a row for each request.
func ReadDatabase(ctx context.Context, file *input.File, into *parsed.Part) error {
	// SQLite keeps the text of a small schema on its first page.
	if !database.IsSQLite(file.Magic()) || !bytes.Contains(file.Head(), []byte("first_chunk_latency")) {
		return input.ErrNotMine
	}
	into.Kind = facts.KindBenchmark
	into.Tool = evalscopeSummary.Tool
	return file.OnDisk("benchmark_data.db", func(path string) error {
		builder := &fileBuilder{format: &evalscopeSummary}
		if err := readEvalScopeRows(ctx, path, builder); err != nil {
			return err // some of the rows would displace the summary of all
		}
		keep(builder.finish(), file.Path, into)
		return nil
	})
}

func readEvalScopeRows(ctx context.Context, path string, into *fileBuilder) error {
	const timeout = 5 * time.Minute
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	db, err := database.Open(path)
	if err != nil {
		return err
	}
	defer db.Close()
	query, err := evalscopeQuery(ctx, db)
	if err != nil {
		return err
	}
	rows, err := db.QueryContext(ctx, query)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var success, start, latency, ttft, promptTokens, tokens sql.NullFloat64
		var gaps sql.RawBytes
		if err := rows.Scan(&success, &start, &latency, &ttft, &promptTokens, &tokens, &gaps); err != nil {
			return err
		}
		// A null is 0, which counts as not measured.
		q := request{start: positiveOrEpoch(start.Float64), latency: latency.Float64, ttft: ttft.Float64, tokens: math.NaN(), promptTokens: promptTokens.Float64}
		if tokens.Valid {
			q.tokens = tokens.Float64
		}
		q.tpot = q.perToken()
		run := into.onlyRun()
		run.Monotonic = run.Monotonic || (q.start > 0 && epoch(q.start) == 0)
		if success.Float64 == 0 {
			q.outcome = parsed.Failed
		} else {
			run.addListedGaps(gaps)
		}
		run.add(q)
	}
	return rows.Err()
}

// positiveOrEpoch is a time on any clock, or NaN.
func positiveOrEpoch(seconds float64) float64 {
	if epoch(seconds) > 0 {
		return seconds
	}
	return positive(seconds)
}

// evalscopeQuery selects nothing unless result is a real table: a view could give rows without end.
func evalscopeQuery(ctx context.Context, db *sql.DB) (string, error) {
	const columns = `SELECT success, start_time, latency, first_chunk_latency, prompt_tokens, completion_tokens, `
	var hasGaps bool
	err := db.QueryRowContext(ctx, `SELECT instr(sql, 'inter_token_latencies') > 0 FROM sqlite_master WHERE type = 'table' AND name = 'result'`).Scan(&hasGaps)
	if hasGaps {
		return columns + `inter_token_latencies FROM result`, err
	}
	return columns + `NULL FROM result`, err
}

// addListedGaps counts a JSON list of times between chunks, in seconds.
func (r *runBuilder) addListedGaps(list []byte) {
	d := &valueReader{jsonscan.StreamOf(list)}
	if d.Peek() != '[' {
		return
	}
	if r.Gaps == nil {
		r.Gaps = stats.Histogram{}
	}
	d.Array(func() { addGap(r.Gaps, d.number()) })
}
