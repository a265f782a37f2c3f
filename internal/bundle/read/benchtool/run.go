package benchtool

import (
	"cmp"
	"math"

	"stallwatch/internal/bundle/parsed"
	"stallwatch/internal/figure"
	"stallwatch/internal/stats"
)

// request is one row, in seconds. What it lacks is NaN.
type request struct {
	outcome                            parsed.Outcome
	start, latency, ttft, tpot, tokens float64
	promptTokens, inference            float64
}

func unknownRequest() request {
	nan := math.NaN()
	return request{outcome: parsed.Succeeded, start: nan, latency: nan, ttft: nan, tpot: nan, tokens: nan, promptTokens: nan, inference: nan}
}

// perToken is the time for each output token after the first, as vLLM defines it.
func (q request) perToken() float64 { return (q.latency - positive(q.ttft)) / positive(q.tokens-1) }

// runBuilder is a run while its file is being read.
type runBuilder struct {
	parsed.Run
	// cutOff counts the requests that were still running when the run ended.
	cutOff int
	// promptLength and answerLength are of the successes that give them, in tokens.
	promptLength, answerLength average
	// k6 is set for a file of its points.
	k6    *k6Tally
	bench benchTally
}

// average is that of the values that were measured.
type average struct{ sum, n float64 }

func (a *average) add(x float64) {
	if isMeasured(x) {
		a.sum += x
		a.n++
	}
}

// value is NaN if there were none.
func (a average) value() float64 { return a.sum / a.n }

// addGap counts a time between two chunks, in seconds. Chunks may arrive together, so 0 is one too.
func addGap(to stats.Histogram, gap float64) {
	if gap == 0 || isMeasured(gap) {
		to.Add(int64(gap*1e9), 1)
	}
}

func (r *runBuilder) add(q request) {
	if r.Rows == nil {
		r.Rows = &parsed.Series{}
	}
	const latestEnd = 100 * parsed.MaxValue
	row := parsed.Request{Start: q.start, Latency: positive(q.latency), Inference: positive(q.inference)}
	row.End = row.Start + row.Latency
	hasTimes := row.Start >= 0 && row.End < latestEnd
	if !hasTimes {
		row.Start, row.End = math.NaN(), math.NaN()
	}
	if q.outcome == parsed.Succeeded {
		if math.IsNaN(row.Latency) {
			r.Unlisted.Completed++
			return
		}
		r.addTokenFigures(q)
	}
	if start := epoch(row.Start); start > 0 && !r.Monotonic && q.outcome != parsed.Warmup {
		r.Began = min(cmp.Or(r.Began, start), start)
	}
	r.Rows.Requests[q.outcome] = append(r.Rows.Requests[q.outcome], row)
}

func (r *runBuilder) addTokenFigures(q request) {
	r.promptLength.add(q.promptTokens)
	r.answerLength.add(q.tokens)
	// An answer of no tokens is a count too. A missing count makes the sum unknown.
	if q.tokens != 0 {
		r.OutputTokens += positive(q.tokens)
	}
	if isMeasured(q.ttft) {
		r.TTFT = append(r.TTFT, q.ttft)
	}
	if isMeasured(q.tpot) {
		r.TPOT = append(r.TPOT, q.tpot)
	}
}

// finish squares the rows with the summary, once all of both have been read.
func (r *runBuilder) finish() *parsed.Run {
	r.Work = r.Work.Or(work("", r.promptLength.value(), r.answerLength.value()))
	if r.k6 != nil {
		r.k6.finish(r)
	}
	r.bench.addNotes(r)
	if r.cutOff > 0 {
		r.Note("left out: %s that the end of the run cut off", figure.Plural(r.cutOff, "request"))
	}
	switch {
	case r.Rows == nil && r.Summary == nil:
		r.Rows = &parsed.Series{}
	case r.Rows == nil:
		r.Unlisted = r.Summary.Counts
		if r.Summary.Uncounted {
			r.Note("the summary does not say how many requests it describes, so they are not counted; add the file of its requests")
		}
	default:
		if r.Unlisted.Completed > 0 {
			r.Note("no latency is recorded for %s, counted as completed all the same", figure.Plural(r.Unlisted.Completed, "successful request"))
		}
		if r.Summary != nil {
			r.AttachSummary(r.Summary, "its summary")
		}
	}
	return &r.Run
}
