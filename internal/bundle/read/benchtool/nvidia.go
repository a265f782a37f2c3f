package benchtool

import (
	"math"

	"stallwatch/internal/bundle/parsed"
	"stallwatch/internal/stats"
)

// nvidiaSummary is the summary of AIPerf, and that of GenAI-Perf from which it
// descends: an object of metrics, each with its statistics and their unit.
var nvidiaSummary = Format{
	Tool: genaiPerfRows.Tool, split: true,
	matches: func(first outline) bool {
		return first.any("records.request_latency", "records.error_request_count") ||
			first.all("request_latency.avg", "request_latency.unit") || first.all("error_request_count.avg", "error_request_count.unit")
	},
	read: readNVIDIASummary,
}

// metric is a set of numbers, with the length of their unit in seconds if they are times.
type metric struct {
	figures
	unit float64
}

var timeUnits = figures{"ns": 1e-9, "us": 1e-6, "ms": millisecond, "s": 1, "sec": 1, "seconds": 1}

func readMetric(d *valueReader) metric {
	m := metric{figures: figures{}, unit: math.NaN()}
	d.Object(func(key string) {
		if key == "unit" {
			m.unit = timeUnits.of(d.text())
		} else {
			m.read(d, key)
		}
	})
	return m
}

func (m metric) seconds(key string) float64 { return m.of(key) * m.unit }

func (m metric) describe(n int) stats.Partial {
	if own := count(m.of("count")); own > 0 {
		n = own
	}
	s := statistics{mean: m.of("avg"), deviation: m.of("std"), p50: m.of("p50"), p95: m.of("p95"), p99: m.of("p99")}
	return s.inSeconds(n, m.unit)
}

const noteMixedPhases = "the summary pools phases of different loads; add its phases folder or its rows to tell them apart"

func readNVIDIASummary(d *valueReader, into *fileBuilder) {
	metrics := map[string]metric{}
	isAIPerf := false
	var config nvidiaConfig
	about := settings{}
	var member func(key string)
	member = func(key string) {
		switch key {
		case "records":
			isAIPerf = true
			d.Object(member)
		case "was_cancelled", "error_summary", "aiperf_version":
			isAIPerf = true
		case "input_config":
			config = readNVIDIAConfig(d)
		case "start_time", "run_info":
			about.pick(d, key, []string{"start_time", "run_info.trial"})
		case "ttft":
			metrics["time_to_first_token"] = readMetric(d)
		case "request_latency", "time_to_first_token", "inter_token_latency", "request_count", "error_request_count",
			"output_token_throughput", "request_throughput", "benchmark_duration", "inter_chunk_latency", "input_sequence_length", "output_sequence_length":
			metrics[key] = readMetric(d)
		}
	}
	d.Object(member)
	if d.Damaged() {
		return
	}
	if len(metrics) == 0 {
		into.addFault(faultForeign)
		return
	}
	completed := count(metrics["request_count"].of("avg"))
	s := &parsed.Summary{
		Counts:     parsed.Counts{Completed: completed, Failed: count(metrics["error_request_count"].of("avg"))},
		Latency:    metrics["request_latency"].describe(completed),
		TTFT:       metrics["time_to_first_token"].describe(completed),
		TPOT:       metrics["inter_token_latency"].describe(completed),
		Duration:   orNil(metrics["benchmark_duration"].seconds("avg")),
		TokensPerS: orNil(metrics["output_token_throughput"].of("avg")),
		ITLP99:     orNil(metrics["inter_chunk_latency"].seconds("p99")),
	}
	if s.Duration == nil {
		s.Duration = orNil(float64(completed) / metrics["request_throughput"].of("avg"))
	}
	s.Uncounted = completed == 0 && s.Latency.Mean != nil
	run := into.newRun()
	run.Summary = s
	run.Work = work(config.text(nvidiaModel...), metrics["input_sequence_length"].of("avg"), metrics["output_sequence_length"].of("avg"))
	run.Began = epoch(parseDate(about["start_time"]))
	// A run that is not repeated is trial 0 too.
	if about.number("run_info.trial") > 0 {
		run.Repeat = about["run_info.trial"]
	}
	run.PhaseDemands = config.phases
	run.WarmupPhases = config.warmups
	var isMixed bool
	run.Demand, isMixed = config.demand()
	if isMixed {
		run.Note(noteMixedPhases)
	}
	if isAIPerf {
		run.Tool = aiperfRows.Tool
	}
}
