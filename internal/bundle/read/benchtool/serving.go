package benchtool

import (
	"math"

	"stallwatch/internal/bundle/parsed"
	"stallwatch/internal/figure"
	"stallwatch/internal/stats"
)

// servingRecord is a record of vLLM or SGLang, whose clients come from one script:
// a flat summary, and on request an array for each field of the requests.
type servingRecord struct {
	figures
	ttfts, latencies, starts, tokens []float64
	gaps                             []gaps
	failed                           []bool
}

// gaps is what matters of the times between one request's chunks.
type gaps struct {
	first, sum float64
	n          int
}

func readServing(d *valueReader) *servingRecord {
	s := &servingRecord{figures: figures{}}
	d.Object(func(key string) {
		switch key {
		case "ttfts":
			s.ttfts = d.numbers()
		case "latencies":
			s.latencies = d.numbers()
		case "start_times":
			s.starts = d.numbers()
		case "output_lens":
			s.tokens = d.numbers()
		case "itls":
			d.Array(func() { s.gaps = append(s.gaps, readGaps(d)) })
		case "errors":
			d.Array(func() { s.failed = append(s.failed, d.isSet()) })
		default:
			s.read(d, key)
		}
	})
	return s
}

func readGaps(d *valueReader) (g gaps) {
	if d.Peek() != '[' {
		return gaps{sum: math.NaN()}
	}
	d.Array(func() {
		gap := d.number()
		if g.n == 0 {
			g.first = gap
		}
		g.sum += gap
		g.n++
	})
	return g
}

// addTo makes the record a run. latencyName is the tool's word for a whole request's time.
func (s *servingRecord) addTo(file *fileBuilder, latencyName string, failed int) {
	if math.IsNaN(s.of("completed")) {
		file.addFault(faultForeign)
		return
	}
	run := file.newRun()
	run.Summary = s.summary(latencyName, failed)

	n := len(s.ttfts)
	hasLatencies := len(s.latencies) == n
	if n == 0 || (len(s.gaps) == 0 && !hasLatencies) {
		return // the run was saved without its details
	}
	knowsTimes := hasLatencies || len(s.gaps) == n
	knowsFailures := len(s.failed) == n || run.Summary.Completed == n
	if !knowsTimes || !knowsFailures {
		run.Note("the arrays for its %s differ in length, so only the summary was used", figure.Plural(n, "request"))
		return
	}
	s.addRows(run)
}

func (s *servingRecord) summary(latencyName string, failed int) *parsed.Summary {
	completed := count(s.of("completed"))
	describe := func(name string) stats.Partial {
		key := func(statistic string) string { return statistic + "_" + name + "_ms" }
		inMilliseconds := statistics{
			mean:      s.of(key("mean")),
			deviation: s.of(key("std")),
			p50:       s.of(key("median"), key("p50")),
			p95:       s.of(key("p95")),
			p99:       s.of(key("p99")),
		}
		return inMilliseconds.inSeconds(completed, millisecond)
	}
	summary := &parsed.Summary{
		Counts:     parsed.Counts{Completed: completed, Failed: max(failed, len(s.ttfts)-completed)},
		Latency:    describe(latencyName),
		TTFT:       describe("ttft"),
		TPOT:       describe("tpot"),
		Duration:   orNil(s.of("duration")),
		TokensPerS: orNil(s.of("output_throughput")),
	}
	if summary.TokensPerS == nil {
		summary.TokensPerS = orNil(s.of("total_output_tokens") / s.of("duration"))
	}
	return summary
}

// at is one request's value, or NaN if the array is not one for each request.
func (s *servingRecord) at(values []float64, i int) float64 {
	if len(values) != len(s.ttfts) {
		return math.NaN()
	}
	return values[i]
}

func (s *servingRecord) hasError(i int) bool { return len(s.failed) == len(s.ttfts) && s.failed[i] }

// countSilentFailures counts the failures with no error text: that is the HTTP reason, which may be empty.
func (s *servingRecord) countSilentFailures(completed int) int {
	withoutError := 0
	for i := range s.ttfts {
		if !s.hasError(i) {
			withoutError++
		}
	}
	return withoutError - completed
}

func (s *servingRecord) addRows(run *runBuilder) {
	silentFailures := s.countSilentFailures(run.Summary.Completed)
	firstGapIsTTFT := s.firstGapIsTTFT(run.Summary)
	withRows := *run
	withRows.Monotonic = true
	for i, ttft := range s.ttfts {
		q := request{start: positive(s.at(s.starts, i)), latency: s.at(s.latencies, i), ttft: ttft, tokens: s.at(s.tokens, i)}
		if math.IsNaN(q.latency) && i < len(s.gaps) {
			q.latency = positive(ttft) + s.gaps[i].sum
			if firstGapIsTTFT {
				q.latency -= s.gaps[i].first
			}
		}
		q.tpot = q.perToken()
		failed := s.hasError(i)
		if !failed && silentFailures > 0 && !isMeasured(ttft) && !isMeasured(q.tokens) {
			failed = true
			silentFailures--
		}
		if failed {
			q.outcome = parsed.Failed
			q.latency = math.NaN()
		}
		withRows.add(q)
	}
	// A run that did not stream has no times for its requests, though the summary has their mean.
	if len(withRows.Rows.Requests[parsed.Succeeded]) > 0 || run.Summary.Latency.Mean == nil {
		*run = withRows
	}
}

// firstGapIsTTFT detects the client of mid-2024 that also wrote the time to the first token as the first gap.
func (s *servingRecord) firstGapIsTTFT(summary *parsed.Summary) bool {
	const sameInstant = 1e-4
	// These count the streamed successes, those whose first gap equals their TTFT, and those with a gap for each later token.
	var streamed, repeating, complete float64
	var sumOfTimes, sumOfFirstGaps float64
	for i, g := range s.gaps[:min(len(s.gaps), len(s.ttfts))] {
		if g.n == 0 || s.hasError(i) {
			continue
		}
		streamed++
		sumOfTimes += s.ttfts[i] + g.sum
		sumOfFirstGaps += g.first
		if math.Abs(g.first-s.ttfts[i]) < sameInstant {
			repeating++
		}
		if float64(g.n) == s.at(s.tokens, i)-1 {
			complete++
		}
	}
	if repeating <= 0.9*streamed {
		return false
	}
	// Equal times may be chance, so the summary's mean decides if there is one, and else the number of gaps.
	if stated := summary.Latency.Mean; stated != nil {
		withFirst := sumOfTimes / streamed
		withoutFirst := (sumOfTimes - sumOfFirstGaps) / streamed
		return math.Abs(withoutFirst-*stated) < math.Abs(withFirst-*stated)
	}
	return complete < streamed
}
