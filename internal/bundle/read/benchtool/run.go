package benchtool

import (
	"cmp"
	"fmt"
	"math"

	"stallwatch/internal/bundle/read/results"
	"stallwatch/internal/figure"
	"stallwatch/internal/stats"
)

const (
	// maxValue is some thirty years in seconds, and more requests or tokens than any run has.
	maxValue = 1e9
	// tolerance is how far rows may be from their summary's mean. Latencies rebuilt from
	// the times between tokens are a few tenths of a percent short.
	tolerance = 0.01
)

// Counts are numbers of requests.
type Counts struct{ Completed, Failed int }

// Summary is what a tool says of a whole run. Times are in seconds.
type Summary struct {
	Counts
	// Uncounted says that it gives figures, but not how many requests they describe.
	Uncounted            bool
	Latency, TTFT, TPOT  stats.Partial
	Duration, TokensPerS *float64
}

// Run is one run of a tool: its rows, its summary, or both.
type Run struct {
	Tool string
	// Split says that the tool writes rows and summary to separate files.
	Split bool
	// Rows is nil if there is only a summary.
	Rows *results.Series
	// Unlisted are the requests that count, but are not in Rows.
	Unlisted Counts
	// TTFT and TPOT are the time to the first token and for each later one, of the successes that give them.
	TTFT, TPOT []float64
	// Monotonic says that the times in Rows are not since the epoch.
	Monotonic bool
	Summary   *Summary
	// Notes say what a reader of the figures must know.
	Notes []string

	tokens float64 // of the successes, or NaN if one does not say
	cutOff int
}

// request is one row, in seconds. What it lacks is NaN.
type request struct {
	outcome                            results.Outcome
	start, latency, ttft, tpot, tokens float64
}

func unknownRequest() request {
	nan := math.NaN()
	return request{results.Succeeded, nan, nan, nan, nan, nan}
}

// positive is x, or NaN where a tool wrote 0 or worse for something that it did not measure.
func positive(x float64) float64 {
	if x > 0 && x <= maxValue {
		return x
	}
	return math.NaN()
}

func known(x float64) *float64 { return stats.Finite(positive(x)) }

func orZero(x float64) float64 { return *cmp.Or(known(x), new(0.0)) }

// count is x, or 0 if it is no number of requests.
func count(x float64) int { return int(math.Round(orZero(x))) }

// perToken is the time for each output token after the first, as vLLM defines it.
func (q request) perToken() float64 { return (q.latency - positive(q.ttft)) / positive(q.tokens-1) }

func (r *Run) add(q request) {
	if r.Rows == nil {
		r.Rows = &results.Series{}
	}
	row := results.Request{Start: q.start, Latency: positive(q.latency), Inference: math.NaN()}
	if row.End = row.Start + row.Latency; !(row.Start >= 0 && row.End < 100*maxValue) {
		row.Start, row.End = math.NaN(), math.NaN()
	}
	if q.outcome == results.Succeeded {
		if math.IsNaN(row.Latency) {
			r.Unlisted.Completed++
			return
		}
		r.tokens += positive(q.tokens+1) - 1 // none is a count too
		if known(q.ttft) != nil {
			r.TTFT = append(r.TTFT, q.ttft)
		}
		if known(q.tpot) != nil {
			r.TPOT = append(r.TPOT, q.tpot)
		}
	}
	r.Rows.Requests[q.outcome] = append(r.Rows.Requests[q.outcome], row)
}

func (r *Run) note(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

func (r *Run) finish() {
	if r.cutOff > 0 {
		r.note("left out: %s that the end of the run cut off", figure.Plural(r.cutOff, "request"))
	}
	switch {
	case r.Rows == nil && r.Summary == nil:
		r.Rows = &results.Series{}
	case r.Rows == nil:
		if r.Unlisted = r.Summary.Counts; r.Summary.Uncounted {
			r.note("the summary does not say how many requests it describes, so they are not counted; add the file of its requests")
		}
	default:
		if r.Unlisted.Completed > 0 {
			r.note("no latency is recorded for %s, counted as completed all the same", figure.Plural(r.Unlisted.Completed, "successful request"))
		}
		if r.Summary != nil {
			r.Adopt(r.Summary, "its summary")
		}
	}
}

// Counts are all the requests that count.
func (r *Run) Counts() Counts {
	if r.Rows == nil {
		return r.Unlisted
	}
	return Counts{r.Unlisted.Completed + len(r.Rows.Requests[results.Succeeded]), r.Unlisted.Failed + len(r.Rows.Requests[results.Failed])}
}

// Mean is the mean latency, or NaN.
func (r *Run) Mean() float64 {
	if r.Rows == nil {
		return *cmp.Or(r.Summary.Latency.Mean, new(math.NaN()))
	}
	sum := 0.0
	for _, row := range r.Rows.Requests[results.Succeeded] {
		sum += row.Latency
	}
	return sum / float64(len(r.Rows.Requests[results.Succeeded]))
}

// Adopt gives a run of rows its summary, which adds what they lack. One that disagrees with
// them describes other requests: it adds nothing, and gets a note under its name.
func (r *Run) Adopt(s *Summary, name string) {
	r.Summary = nil
	have, mean := r.Counts(), r.Mean()
	switch {
	case !s.Uncounted && (have.Completed != s.Completed || have.Failed < s.Failed):
		r.note("the rows have %s completed and %s failed, but %s has %s and %s; the rows were used",
			figure.Count(have.Completed), figure.Count(have.Failed), name, figure.Count(s.Completed), figure.Count(s.Failed))
	case s.Latency.Mean != nil && math.Abs(mean / *s.Latency.Mean - 1) > tolerance:
		r.note("the rows have a mean latency of %s, but %s has %s; the rows were used", figure.Seconds(mean), name, figure.Seconds(*s.Latency.Mean))
	default:
		r.Summary = s
		r.checkTTFT(name)
	}
}

// checkTTFT is the only check where a summary has no whole latency. Tools differ
// in what they time, so a difference does not show that it describes other requests.
func (r *Run) checkTTFT(name string) {
	stated, sum := r.Summary.TTFT.Mean, 0.0
	for _, ttft := range r.TTFT {
		sum += ttft
	}
	if mean := sum / float64(len(r.TTFT)); stated != nil && math.Abs(mean / *stated - 1) > tolerance {
		why := ""
		if n := len(r.TTFT) + r.Unlisted.Completed; math.Abs(sum/float64(n) / *stated - 1) <= tolerance {
			why = ", since it counts the requests without one as 0"
		}
		r.note("the rows have a mean time to first token of %s, but %s has %s%s; the rows were used", figure.Seconds(mean), name, figure.Seconds(*stated), why)
	}
}

// TokensPerS is the output of the whole run: the tool's own figure, else the
// successes' tokens over the time from the first one's start to the last one's end.
func (r *Run) TokensPerS() *float64 {
	if r.Summary != nil && r.Summary.TokensPerS != nil {
		return r.Summary.TokensPerS
	}
	if r.Rows == nil || r.Unlisted.Completed > 0 {
		return nil
	}
	first, last := math.Inf(1), math.Inf(-1)
	for _, row := range r.Rows.Requests[results.Succeeded] {
		first, last = min(first, row.Start), max(last, row.End)
	}
	return known(r.tokens / (last - first))
}

// spread says how a tool's standard deviation was computed.
type spread int

const (
	ofPopulation spread = iota // NumPy's default
	ofSample                   // pandas'
)

// described holds a tool's figures for one quantity, in its own unit. What it lacks is NaN.
type described struct {
	mean, deviation, p50, p95, p99 float64
	spread                         spread
}

// inSeconds converts the figures of n requests, given the length of their unit.
func (d described) inSeconds(n int, unit float64) stats.Partial {
	p := stats.Partial{N: n, Mean: known(d.mean * unit), P50: known(d.p50 * unit), P95: known(d.p95 * unit), P99: known(d.p99 * unit)}
	if deviation := positive(d.deviation * unit); n > 1 && p.Mean != nil {
		correction := 1.0
		if d.spread == ofPopulation {
			correction = float64(n) / float64(n-1)
		}
		p.Variance = stats.Finite(deviation * deviation * correction)
	}
	return p
}

const millisecond = 1e-3
