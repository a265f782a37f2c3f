package handlers_test

import (
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/testkit"
	"stallwatch/internal/training/runs"
)

// BenchmarkLargeRun posts a run of 64 ranks on 8 hosts, over HTTP and to disk, and times reads as it grows.
func BenchmarkLargeRun(b *testing.B) {
	for _, c := range []struct {
		name           string
		steps, perPost int
	}{{"10M_records_5000_a_post", 19_750, 79}, {"1M_records_64_a_post", 2000, 1}} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				measureRun(b, c.steps, c.perPost)
			}
		})
	}
}

func milliseconds(do func()) float64 {
	began := time.Now()
	do()
	return time.Since(began).Seconds() * 1000
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func measureRun(b *testing.B, steps, perPost int) {
	const hosts, gpus = 8, 8
	s, senders := newIdleSite(b), make([]testkit.Sender, hosts*gpus)
	for rank := range senders {
		senders[rank] = testkit.Sender{Source: "5f1c09a7d2e4" + strconv.Itoa(rank), Rank: rank}
		senders[rank].Event("job_start", 0, "")
	}
	var posting, records, sent float64
	round := func(first, count int, at float64) {
		for host := range slices.Chunk(senders, gpus) {
			var body []byte
			for i := range host {
				host[i].Train(first, count, at, 0.02)
				records += float64(len(host[i].Records))
				body = append(body, host[i].Take()...)
			}
			packed := testkit.Gzip(b, body)
			sent += float64(len(body))
			posting += milliseconds(func() { s.json(http.StatusOK, http.MethodPost, "/api/v1/runs/r/spans", packed) })
		}
	}
	read := func() { s.get("/api/v1/runs/r") }
	var reads []float64
	for step := 0; step < steps; step += perPost {
		round(step, perPost, float64(step))
		if step/perPost%max(1, steps/perPost/100) == 0 {
			reads = append(reads, milliseconds(read))
		}
	}
	tenth := len(reads) / 10
	b.ReportMetric(records/posting*1000, "records/s")
	b.ReportMetric(median(reads[tenth/2:tenth/2+tenth]), "ms/read-at-a-tenth")
	b.ReportMetric(median(reads[len(reads)-tenth:]), "ms/read-at-the-end")
	b.ReportMetric(milliseconds(func() { s.get("/runs/r") }), "ms/page")
	b.ReportMetric(float64(len(s.get("/runs/r")))/1000, "kB/page")
	b.ReportMetric(milliseconds(func() { s.get("/runs/r/trace.json?from=1000&to=1009") }), "ms/trace")

	s.app.Runs.Tidy(b.Context())
	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	b.ReportMetric(float64(memory.HeapAlloc)/1e6, "MB-heap")
	file, err := os.Stat(filepath.Join(s.data, "s.db"))
	require.NoError(b, err)
	b.ReportMetric(float64(file.Size())/records, "B/record-stored")
	b.ReportMetric(sent/records, "B/record-as-JSON")

	s.app.Runs = runs.New(s.app.DB, s.app.Log)
	b.ReportMetric(milliseconds(read), "ms/cold-read")
	for rank := range senders {
		senders[rank].Event("job_start", float64(steps+60), "")
	}
	round(steps-500, 1, float64(steps+60))
	b.ReportMetric(milliseconds(read), "ms/read-after-restart")
	require.EqualValues(b, 500, s.json(http.StatusOK, http.MethodGet, "/api/v1/runs/r", nil)["lost_steps"])
}
