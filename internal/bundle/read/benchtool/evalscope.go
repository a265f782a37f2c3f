package benchtool

import (
	"math"

	"stallwatch/internal/bundle/parsed"
	"stallwatch/internal/stats"
)

// `evalscope perf` writes a folder for each run. It has a summary, its percentiles, its arguments, and a database of its requests.
// Several names for one figure are those of different releases, the newest first.

var evalscopeSummary = Format{
	Tool: "EvalScope", split: true,
	matches: func(first outline) bool {
		return first.any("Success Requests", "Succeed requests") && first.any("Test Duration (s)", "Time taken for tests (s)")
	},
	read: readEvalScopeSummary,
}

func readEvalScopeSummary(d *valueReader, into *fileBuilder) {
	all := d.figures()
	if d.Damaged() {
		return
	}
	successes := all.of("Success Requests", "Succeed requests")
	if math.IsNaN(successes) {
		into.addFault(faultForeign)
		return
	}
	completed := count(successes)
	unfinished := count(all.of("Total Requests", "Total requests") - successes)
	mean := func(names ...string) stats.Partial {
		return stats.Partial{N: completed, Mean: orNil(all.seconds(names...))}
	}
	run := into.newRun()
	run.Summary = &parsed.Summary{
		Counts:     parsed.Counts{Completed: completed, Failed: max(count(all.of("Failed Requests", "Failed requests")), unfinished)},
		Latency:    mean("Avg Latency", "Average latency"),
		TTFT:       mean("Avg TTFT", "TTFT", "Average time to first token"),
		Duration:   orNil(all.seconds("Test Duration", "Time taken for tests")),
		TokensPerS: orNil(all.of("Output Throughput (tok/s)", "Output token throughput (tok/s)", oldestThroughput)),
	}
	// The oldest releases' time for a token is not known to leave out the first token, or the other requests.
	if math.IsNaN(all.of(oldestThroughput)) {
		run.Summary.TPOT = mean("Avg TPOT", "TPOT", "Average time per output token")
	}
	run.Demand = limitedDemand(all.of("Concurrency", "Number of concurrency"), all.of("Request Rate (req/s)", "Request rate (req/s)"))
	run.Work = work("", all.of("Avg Input Tokens", "Average input tokens per request"), all.of("Avg Output Tokens", "Average output tokens per request"))
}

const oldestThroughput = "Throughput(average tokens/s)"

// seconds is the time under the first of the names that is present with a unit, as in "TTFT (ms)". It is NaN if none is.
func (f figures) seconds(names ...string) float64 {
	for _, name := range names {
		if value, ok := f[name+" (s)"]; ok {
			return value
		}
		if value, ok := f[name+" (ms)"]; ok {
			return value * millisecond
		}
	}
	return math.NaN()
}

// evalscopePercentiles has a record for each percentile.
var evalscopePercentiles = Format{
	Tool: evalscopeSummary.Tool,
	matches: func(first outline) bool {
		return first.any("Percentiles", "Percentile") && first.all("Latency (s)", "Input tokens")
	},
	read: readEvalScopePercentile,
}

func readEvalScopePercentile(d *valueReader, into *fileBuilder) {
	all := figures{}
	which := ""
	d.Object(func(key string) {
		if key == "Percentiles" || key == "Percentile" {
			which = d.text()
		} else {
			all.read(d, key)
		}
	})
	if d.Damaged() {
		return
	}
	s := into.onlySupplement()
	for name, of := range map[string]*stats.Partial{"Latency": &s.Latency, "TTFT": &s.TTFT, "TPOT": &s.TPOT, "ITL": &s.ITL} {
		value := orNil(all.seconds(name))
		switch which {
		case "50%":
			of.P50 = value
		case "95%":
			of.P95 = value
		case "99%":
			of.P99 = value
		}
	}
}

// evalscopeArguments alone name the model. They also hold the API key.
var evalscopeArguments = Format{
	Tool:    evalscopeSummary.Tool,
	matches: func(first outline) bool { return first.all("model", "api", "parallel", "outputs_dir") },
	read: func(d *valueReader, into *fileBuilder) {
		arguments := d.settings("model", "parallel", "rate")
		if d.Damaged() {
			return
		}
		s := into.onlySupplement()
		s.Work.Model = arguments["model"]
		s.Demand = limitedDemand(arguments.number("parallel"), arguments.number("rate"))
	},
}
