package main

import (
	"bytes"
	"io"
	"log"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/training/span"
)

// BenchmarkTake follows 100,000 phases from the socket's buffer through the accounts to the disk.
func BenchmarkTake(b *testing.B) {
	const count = 100_000
	var lines []byte
	r := span.Record{Source: "a1f3c09e77b2", Kind: span.Phase, Name: "decoder", HasStep: true, End: time.Now().UnixNano()}
	for r.Seq = range count {
		r.Step, r.Start = r.Seq/10, r.End+r.Seq*7919%1000
		r.End = r.Start + r.Seq*r.Seq%1_000_003
		lines = r.Append(lines)
	}
	var stored int64
	for b.Loop() {
		flags, j := jobFlags{RunName: "r", spoolFlags: spoolFlags{b.TempDir()}, SpoolSize: 1e9}, newJob(0, log.New(io.Discard, "", 0))
		require.NoError(b, flags.openOutbox(j))
		for rest := lines; len(rest) > 0; {
			end := bytes.LastIndexByte(rest[:min(len(rest), 200<<10)], '\n') + 1
			j.take(rest[:end])
			rest = rest[end:]
		}
		require.Equal(b, count, j.outbox.Close(time.Minute).Spooled)
		files, _ := filepath.Glob(filepath.Join(flags.Spool, "*/*/*"))
		for _, file := range files {
			info, err := os.Stat(file)
			require.NoError(b, err)
			stored += info.Size()
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*count), "ns/record")
	b.ReportMetric(float64(stored)/float64(b.N*count), "B/record")
}
