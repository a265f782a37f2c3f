package benchtool

import (
	"math"
	"strings"

	"stallwatch/internal/bundle/parsed"
)

// aiperfRows is AIPerf's profile_export.jsonl, with a request on each line.
var aiperfRows = Format{
	Tool: "AIPerf", lines: true, split: true,
	matches: func(first outline) bool {
		if !first.all("metadata", "metrics") {
			return false
		}
		return first.any("metadata.request_start_ns", "metadata.benchmark_phase", "metadata.credit_phase") ||
			first.all("metadata.timestamp_ns", "metrics.request_latency")
	},
	read: readAIPerfRow,
}

const faultUnit = "skipped: the request's latency has an unknown unit"

type aiperfRow struct {
	request
	startNS, endNS                        int64
	hasMetrics, failed, cancelled, warmup bool
	unknownUnit                           bool
}

func readAIPerfRow(d *valueReader, into *fileBuilder) {
	row := aiperfRow{request: unknownRequest()}
	d.Object(func(key string) {
		switch key {
		case "metadata":
			d.Object(func(key string) { row.readMetadata(d, key) })
		case "metrics":
			row.hasMetrics = true
			d.Object(func(key string) { row.readMetric(d, key) })
		case "error":
			row.failed = d.isSet()
		}
	})
	if row.startNS > 0 {
		row.start = float64(row.startNS) / 1e9
	}
	switch {
	case d.Damaged():
		return
	case !row.hasMetrics && !row.failed:
		into.addFault(faultForeign)
		return
	case row.warmup:
		row.outcome = parsed.Warmup
	case row.failed:
		row.outcome = parsed.Failed
		if row.startNS > 0 {
			row.latency = float64(row.endNS-row.startNS) / 1e9
		}
	case row.cancelled:
		into.onlyRun().cutOff++
		return
	case row.unknownUnit:
		into.addFault(faultUnit)
		return
	}
	if math.IsNaN(row.tpot) {
		row.tpot = row.perToken()
	}
	into.onlyRun().add(row.request)
}

// The second name of each pair is that of the releases before November 2025.
func (row *aiperfRow) readMetadata(d *valueReader, key string) {
	switch key {
	case "request_start_ns", "timestamp_ns":
		row.startNS = d.nanoseconds()
	case "request_end_ns":
		row.endNS = d.nanoseconds()
	case "benchmark_phase", "credit_phase":
		phase := d.text()
		row.warmup = phase != "" && phase != "null" && !strings.EqualFold(phase, "profiling")
	case "was_cancelled":
		row.cancelled = d.isSet()
	}
}

func (row *aiperfRow) readMetric(d *valueReader, key string) {
	switch key {
	case "request_latency":
		m := readMetric(d)
		row.latency = m.seconds("value")
		row.unknownUnit = isMeasured(m.of("value")) && math.IsNaN(m.unit)
	case "time_to_first_token", "ttft":
		row.ttft = readMetric(d).seconds("value")
	case "inter_token_latency":
		row.tpot = readMetric(d).seconds("value")
	case "output_sequence_length":
		row.tokens = readMetric(d).of("value")
	}
}
