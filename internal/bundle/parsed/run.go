package parsed

import (
	"fmt"
	"math"
	"slices"

	"stallwatch/internal/facts"
	"stallwatch/internal/figure"
	"stallwatch/internal/stats"
)

const (
	// MaxValue is some thirty years in seconds, and more requests or tokens than any run has.
	MaxValue = 1e9
	// Tolerance is how far rows may be from their summary's mean. Latencies rebuilt from
	// the times between tokens are a few tenths of a percent short.
	Tolerance = 0.01
)

// Counts are numbers of requests.
type Counts struct{ Completed, Failed int }

// Summary is what a benchmark tool says of a whole run. Times are in seconds.
type Summary struct {
	Counts
	// Uncounted says that it gives figures, but not how many requests they describe.
	Uncounted            bool
	Latency, TTFT, TPOT  stats.Partial
	Duration, TokensPerS *float64
	// RequestsPerS is set only where the rows reach past the time that the tool measured, and so would give another rate.
	RequestsPerS *float64
	// ITLP99 is of the times between any two chunks of an answer.
	ITLP99 *float64
	// ClientQueueMean is how long a request waited in the client before it was sent. It is no part of the latency.
	ClientQueueMean *float64
	// FailuresUnknown says that the tool counts only successes.
	FailuresUnknown bool
}

// Run is one run of a benchmark tool: its rows, its summary, or both.
type Run struct {
	Tool string
	// Split says that the tool writes rows and summary to separate files.
	Split bool
	// Stem is the file's path, less the endings by which the tool tells those two files apart.
	Stem string
	// Name stands for the file's name, where any of several files may be the one that counts.
	Name string

	facts.Conditions
	// Repeat is the tool's own number for it among runs of the same conditions, if it gives one.
	Repeat string
	// Began is in seconds since the epoch, or 0. Where the tool gives no time zone, its time is taken as UTC.
	Began float64
	// IsWarmup says that the tool marks the whole run as warm-up.
	IsWarmup bool
	// IsRestated says that the tool writes this run to another file too, as in a sweep's summary or a phase's export.
	// It counts only if that file is missing.
	IsRestated bool
	// IsRounded says that the figures were printed for people, with two decimals. Like a restated run,
	// it counts only if no result file has the same run.
	IsRounded bool
	// IsSecondChoice says that the tool can write the same rows more exactly to another file, which then counts instead.
	IsSecondChoice bool
	// Phase is the name of the part of a longer benchmark that this run is, if the tool names its parts.
	Phase string
	// PhaseDemands is set on the summary of a whole benchmark: the load of each phase that is measured, by name.
	// A phase's rows state no load.
	PhaseDemands map[string]facts.Demand
	// WarmupPhases name its other phases.
	WarmupPhases []string

	// Rows is nil if there is only a summary.
	Rows *Series
	// Unlisted are the requests that count, but are not in Rows.
	Unlisted Counts
	// TTFT and TPOT are the time to the first token and for each later one, of the successes that give them.
	TTFT, TPOT []float64
	// Gaps are the times between the chunks of all successes, or nil. Unlike a percentile, they can be pooled.
	Gaps stats.Histogram
	// OutputTokens is the sum over the successes in Rows, or NaN if one of them gives no count.
	OutputTokens float64
	// Monotonic says that the times in Rows are not since the epoch.
	Monotonic bool
	// KeptBusy says that the instance worked, on requests marked as warm-up, for as long as any other was measured.
	KeptBusy bool

	Summary *Summary
	// Notes become warnings, if the run is counted.
	Notes []string
}

// Note adds something that a reader of the run's figures must know.
func (r *Run) Note(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

// Counts are all the requests that count, listed or not.
func (r *Run) Counts() Counts {
	counts := r.Unlisted
	if r.Rows != nil {
		counts.Completed += len(r.Rows.Requests[Succeeded])
		counts.Failed += len(r.Rows.Requests[Failed])
	}
	return counts
}

// MeanLatency is that of the rows, else that of the summary, else NaN.
func (r *Run) MeanLatency() float64 {
	if r.Rows == nil {
		if r.Summary.Latency.Mean == nil {
			return math.NaN()
		}
		return *r.Summary.Latency.Mean
	}
	sum := 0.0
	for _, row := range r.Rows.Requests[Succeeded] {
		sum += row.Latency
	}
	return sum / float64(len(r.Rows.Requests[Succeeded]))
}

// AttachSummary gives a run of rows its summary, which adds the figures that they lack. A summary that
// disagrees with the rows describes other requests: it is left out, and a note calls it by the given name.
func (r *Run) AttachSummary(s *Summary, name string) {
	r.Summary = nil
	counts, mean := r.Counts(), r.MeanLatency()
	switch {
	case !s.Uncounted && (counts.Completed != s.Completed || counts.Failed < s.Failed):
		r.Note("the rows have %s completed and %s failed, but %s has %s and %s; the rows were used",
			figure.Count(counts.Completed), figure.Count(counts.Failed), name, figure.Count(s.Completed), figure.Count(s.Failed))
	case s.Latency.Mean != nil && stats.RelativeError(mean, *s.Latency.Mean) > Tolerance:
		r.Note("the rows have a mean latency of %s, but %s has %s; the rows were used",
			figure.Seconds(mean), name, figure.Seconds(*s.Latency.Mean))
	default:
		r.Summary = s
		r.checkTTFT(name)
	}
}

// checkTTFT notes a summary whose time to the first token is not that of the rows.
// The summary is kept all the same, because tools differ in what they time.
func (r *Run) checkTTFT(name string) {
	if r.Summary.TTFT.Mean == nil || len(r.TTFT) == 0 {
		return
	}
	stated := *r.Summary.TTFT.Mean
	sum := 0.0
	for _, ttft := range r.TTFT {
		sum += ttft
	}
	mean := sum / float64(len(r.TTFT))
	if stats.RelativeError(mean, stated) <= Tolerance {
		return
	}
	why := ""
	meanWithZeros := sum / float64(len(r.TTFT)+r.Unlisted.Completed)
	if stats.RelativeError(meanWithZeros, stated) <= Tolerance {
		why = ", since it counts the requests without one as 0"
	}
	r.Note("the rows have a mean time to first token of %s, but %s has %s%s; the rows were used",
		figure.Seconds(mean), name, figure.Seconds(stated), why)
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
	for _, row := range r.Rows.Requests[Succeeded] {
		first = min(first, row.Start)
		last = max(last, row.End)
	}
	seconds := last - first
	if r.KeptBusy {
		seconds = r.measuredTime()
	}
	rate := r.OutputTokens / seconds
	if rate > 0 && rate <= MaxValue {
		return &rate
	}
	return nil
}

// measuredTime leaves out the stretches in which no request counted.
func (r *Run) measuredTime() float64 {
	var spans []stats.Span[float64]
	for _, row := range slices.Concat(r.Rows.Requests[Succeeded], r.Rows.Requests[Failed]) {
		if row.Timed() {
			spans = append(spans, stats.Span[float64]{Start: row.Start, End: row.End})
		}
	}
	return stats.Union(spans).Length()
}
