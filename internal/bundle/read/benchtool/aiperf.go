package benchtool

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"stallwatch/internal/bundle/parsed"
	"stallwatch/internal/jsonscan"
	"stallwatch/internal/stats"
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
	phase                                 string
	gaps                                  []float64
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
		row.phase = ""
	case row.failed:
		row.outcome = parsed.Failed
		if row.startNS > 0 {
			row.latency = float64(row.endNS-row.startNS) / 1e9
		}
	case row.cancelled:
		into.runOfPhase(row.phase).cutOff++
		return
	case row.unknownUnit:
		into.addFault(faultUnit)
		return
	}
	if math.IsNaN(row.tpot) {
		row.tpot = row.perToken()
	}
	run := into.runOfPhase(row.phase)
	run.add(row.request)
	if row.outcome == parsed.Succeeded && len(row.gaps) > 0 {
		if run.Gaps == nil {
			run.Gaps = stats.Histogram{}
		}
		for _, gap := range row.gaps {
			addGap(run.Gaps, gap)
		}
	}
}

// runOfPhase finds or starts the run of a phase that is measured. Rows of no such phase go with the first.
func (f *fileBuilder) runOfPhase(phase string) *runBuilder {
	first := f.onlyRun()
	first.Phase = cmp.Or(first.Phase, phase)
	for _, run := range slices.Backward(f.runs) {
		if run.Phase == phase {
			return run
		}
	}
	if phase == "" || len(f.runs) >= maxPhases {
		return first
	}
	run := f.newRun()
	run.Phase = phase
	return run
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
	case "phase_name":
		row.phase = jsonscan.Text(d.Scalar(maxWord))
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
	case "input_sequence_length":
		row.promptTokens = readMetric(d).of("value")
	case "inter_chunk_latency":
		row.gaps = readTimes(d)
	}
}

// readTimes reads a metric whose value is a list of times, and gives them in seconds.
func readTimes(d *valueReader) (times []float64) {
	unit := math.NaN()
	d.Object(func(key string) {
		switch key {
		case "value":
			times = d.numbers()
		case "unit":
			unit = timeUnits.of(d.text())
		}
	})
	for i := range times {
		times[i] *= unit
	}
	return times
}
