package benchtool

import (
	"math"

	"stallwatch/internal/bundle/parsed"
	"stallwatch/internal/figure"
)

// serving is a record of vLLM or SGLang, whose clients come from one script:
// a flat summary, and on request an array for each field of the requests.
type serving struct {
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

func readServing(d *valueReader) *serving {
	s := &serving{figures: figures{}}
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
		if g.sum, g.n = g.sum+gap, g.n+1; g.n == 1 {
			g.first = gap
		}
	})
	return g
}

// addTo makes the record a run. latency is the tool's word for a whole request.
func (s *serving) addTo(file *fileBuilder, latency string, failed int) {
	if math.IsNaN(s.of("completed")) {
		file.addFault(faultForeign)
		return
	}
	completed, run := count(s.of("completed")), file.newRun()
	describe := func(name string) statistics {
		of := func(statistic string) float64 { return s.of(statistic + "_" + name + "_ms") }
		return statistics{of("mean"), of("std"), s.of("median_"+name+"_ms", "p50_"+name+"_ms"), of("p95"), of("p99"), false}
	}
	run.Summary = &parsed.Summary{
		Counts:  parsed.Counts{Completed: completed, Failed: max(failed, len(s.ttfts)-completed)},
		Latency: describe(latency).inSeconds(completed, millisecond),
		TTFT:    describe("ttft").inSeconds(completed, millisecond), TPOT: describe("tpot").inSeconds(completed, millisecond),
		Duration: orNil(s.of("duration")), TokensPerS: orNil(s.of("output_throughput")),
	}
	if run.Summary.TokensPerS == nil {
		run.Summary.TokensPerS = orNil(s.of("total_output_tokens") / s.of("duration"))
	}
	n := len(s.ttfts)
	switch {
	case n == 0 || (len(s.gaps) == 0 && len(s.latencies) != n):
	case (len(s.gaps) != n && len(s.latencies) != n) || (len(s.failed) != n && completed != n):
		run.Note("the arrays for its %s differ in length, so only the summary was used", figure.Plural(n, "request"))
	default:
		s.addRows(run)
	}
}

// at is one request's value, or NaN if the array is not one for each request.
func (s *serving) at(values []float64, i int) float64 {
	if len(values) != len(s.ttfts) {
		return math.NaN()
	}
	return values[i]
}

func (s *serving) hasError(i int) bool { return len(s.failed) == len(s.ttfts) && s.failed[i] }

func (s *serving) addRows(run *runBuilder) {
	// A failure's text is the HTTP reason, which may be empty. The count shows how many of those there are.
	silent := -run.Summary.Completed
	for i := range s.ttfts {
		if !s.hasError(i) {
			silent++
		}
	}
	rows, repeats := &runBuilder{}, s.repeatsTTFT(run.Summary)
	for i, ttft := range s.ttfts {
		q := request{start: positive(s.at(s.starts, i)), latency: s.at(s.latencies, i), ttft: ttft, tokens: s.at(s.tokens, i)}
		if math.IsNaN(q.latency) && len(s.gaps) > i {
			if q.latency = positive(ttft) + s.gaps[i].sum; repeats {
				q.latency -= s.gaps[i].first
			}
		}
		q.tpot = q.perToken()
		if s.hasError(i) {
			q.outcome, q.latency = parsed.Failed, math.NaN()
		} else if silent > 0 && orNil(ttft) == nil && orNil(q.tokens) == nil {
			q.outcome, q.latency, silent = parsed.Failed, math.NaN(), silent-1
		}
		rows.add(q)
	}
	// A run that did not stream has no times for its requests, though the summary has their mean.
	if len(rows.Rows.Requests[parsed.Succeeded]) > 0 || run.Summary.Latency.Mean == nil {
		rows.Tool, rows.Summary, rows.Monotonic = run.Tool, run.Summary, true
		*run = *rows
	}
}

// repeatsTTFT detects the client of mid-2024 that also wrote the time to the first token as the first gap.
func (s *serving) repeatsTTFT(summary *parsed.Summary) bool {
	const sameInstant = 1e-4
	var streamed, repeated, oneShort, total, firsts float64
	for i, g := range s.gaps[:min(len(s.gaps), len(s.ttfts))] {
		if g.n == 0 || s.hasError(i) {
			continue
		}
		streamed, total, firsts = streamed+1, total+s.ttfts[i]+g.sum, firsts+g.first
		if math.Abs(g.first-s.ttfts[i]) < sameInstant {
			repeated++
		}
		if float64(g.n) == s.at(s.tokens, i)-1 {
			oneShort++
		}
	}
	if repeated <= 0.9*streamed {
		return false
	}
	if mean := summary.Latency.Mean; mean != nil {
		return math.Abs((total-firsts)/streamed-*mean) < math.Abs(total/streamed-*mean)
	}
	return oneShort < streamed
}
