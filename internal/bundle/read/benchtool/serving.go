package benchtool

import (
	"cmp"
	"math"

	"stallwatch/internal/bundle/parsed"
	"stallwatch/internal/figure"
	"stallwatch/internal/stats"
)

// servingRecord is a record of vLLM or SGLang, whose clients come from one script:
// a flat summary, and on request an array for each field of the requests.
type servingRecord struct {
	figures
	config                                   settings
	ttfts, latencies, starts, tokens, queued []float64
	// allGaps counts those of every request, since which of them failed is told only later.
	allGaps stats.Histogram
	gaps    []gaps
	failed  []bool
}

// gaps is what matters of the times between one request's chunks.
type gaps struct {
	first, sum float64
	n          int
}

var (
	servingModel    = []string{"model_id", "server_info.served_model_name", "server_info.model_path"}
	servingSettings = append([]string{"date", "request_rate", "ramp_up_strategy"}, servingModel...)
)

func newServingRecord() *servingRecord {
	return &servingRecord{figures: figures{}, config: settings{}, allGaps: stats.Histogram{}}
}

func readServing(d *valueReader) *servingRecord {
	s := newServingRecord()
	d.Object(func(key string) {
		switch key {
		case "date", "request_rate", "ramp_up_strategy", "model_id", "server_info":
			s.config.pick(d, key, servingSettings)
		case "queue_times":
			s.queued = d.numbers()
		case "ttfts":
			s.ttfts = d.numbers()
		case "latencies":
			s.latencies = d.numbers()
		case "start_times":
			s.starts = d.numbers()
		case "output_lens":
			s.tokens = d.numbers()
		case "itls":
			d.Array(func() { s.gaps = append(s.gaps, readGaps(d, s.allGaps)) })
		case "errors":
			d.Array(func() { s.failed = append(s.failed, d.isSet()) })
		default:
			s.read(d, key)
		}
	})
	return s
}

func readGaps(d *valueReader, all stats.Histogram) (g gaps) {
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
		addGap(all, gap)
	})
	return g
}

// listed is how many requests the arrays describe. Without --save-detailed, vLLM keeps only their latencies.
func (s *servingRecord) listed() int { return cmp.Or(len(s.ttfts), len(s.latencies)) }

// addTo makes the record a run, or gives nil if it is none. latencyName is the tool's word for a whole request's time.
func (s *servingRecord) addTo(file *fileBuilder, latencyName string, failed int) *runBuilder {
	completed := s.of("completed")
	if math.IsNaN(completed) {
		file.addFault(faultForeign)
		return nil
	}
	run := file.newRun()
	run.Summary = s.summary(latencyName, failed)
	run.Work = work(s.config.text(servingModel...), s.of("total_input_tokens")/completed, s.of("total_output_tokens")/completed)
	// A rate that is replayed from a trace, or that ramps up, is no one load.
	if rate := s.config.number("request_rate"); !math.IsNaN(rate) && s.config["ramp_up_strategy"] == "" {
		run.Demand = demand(s.of("max_concurrency"), rate)
	}

	n := s.listed()
	hasLatencies := len(s.latencies) == n
	switch {
	case n == 0 || (len(s.gaps) == 0 && !hasLatencies): // the run was saved without its details
	case !hasLatencies && len(s.gaps) != n:
		run.Note("the arrays for its %s differ in length, so only the summary was used", figure.Plural(n, "request"))
	case !s.knowsFailures(run.Summary.Completed):
		run.Note("it does not say which of its %s failed, so only the summary was used", figure.Plural(n, "request"))
	default:
		s.addRows(run)
	}
	return run
}

// knowsFailures reports whether the failed requests can be told from the others, if only by having no latency.
func (s *servingRecord) knowsFailures(completed int) bool {
	var timed average
	for _, latency := range s.latencies {
		timed.add(latency)
	}
	return len(s.failed) == s.listed() || completed == s.listed() || (len(s.ttfts) == 0 && int(timed.n) == completed)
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
		Counts:          parsed.Counts{Completed: completed, Failed: max(failed, s.listed()-completed)},
		Latency:         describe(latencyName),
		TTFT:            describe("ttft"),
		TPOT:            describe("tpot"),
		Duration:        orNil(s.of("duration")),
		TokensPerS:      orNil(s.of("output_throughput")),
		ITLP99:          orNil(s.of("p99_itl_ms") * millisecond),
		ClientQueueMean: orNil(s.of("mean_client_queue_time_ms") * millisecond),
	}
	if summary.TokensPerS == nil {
		summary.TokensPerS = orNil(s.of("total_output_tokens") / s.of("duration"))
	}
	return summary
}

// at is one request's value, or NaN if the array is not one for each request.
func (s *servingRecord) at(values []float64, i int) float64 {
	if len(values) != s.listed() {
		return math.NaN()
	}
	return values[i]
}

func (s *servingRecord) hasError(i int) bool { return len(s.failed) == s.listed() && s.failed[i] }

// countSilentFailures counts the failures with no error text: that is the HTTP reason, which may be empty.
func (s *servingRecord) countSilentFailures(completed int) int {
	withoutError := 0
	for i := range s.listed() {
		if !s.hasError(i) {
			withoutError++
		}
	}
	return withoutError - completed
}

// request is the one at an index. Where the tool gives no latency, that is rebuilt from the times of the chunks.
func (s *servingRecord) request(i int, firstGapIsTTFT bool) request {
	q := unknownRequest()
	q.start = positive(s.at(s.starts, i))
	q.latency = s.at(s.latencies, i)
	q.ttft = s.at(s.ttfts, i)
	q.tokens = s.at(s.tokens, i)
	if math.IsNaN(q.latency) && i < len(s.gaps) {
		q.latency = positive(q.ttft) + s.gaps[i].sum
		if firstGapIsTTFT {
			q.latency -= s.gaps[i].first
		}
	}
	q.tpot = q.perToken()
	return q
}

func (s *servingRecord) addRows(run *runBuilder) {
	silentFailures := s.countSilentFailures(run.Summary.Completed)
	firstGapIsTTFT := s.firstGapIsTTFT(run.Summary)
	withRows := *run
	withRows.Monotonic = true
	if len(s.allGaps) > 0 && !firstGapIsTTFT {
		withRows.Gaps = s.allGaps
	}
	var queued average
	for i := range s.listed() {
		q := s.request(i, firstGapIsTTFT)
		failed := s.hasError(i)
		if !failed && silentFailures > 0 && !isMeasured(q.ttft) && !isMeasured(q.tokens) && (len(s.ttfts) > 0 || !isMeasured(q.latency)) {
			failed = true
			silentFailures--
		}
		if failed {
			q.outcome = parsed.Failed
			q.latency = math.NaN()
			if i < len(s.gaps) && s.gaps[i].n > 0 {
				withRows.Gaps = nil // they are not the successes' alone
			}
		} else {
			queued.add(s.at(s.queued, i))
		}
		withRows.add(q)
	}
	withRows.Unlisted.Failed = max(0, run.Summary.Failed-withRows.Counts().Failed)
	// At an unlimited rate all requests are due at once, so their wait says only how many there were.
	if run.Summary.ClientQueueMean == nil && run.Demand.Rate > 0 {
		run.Summary.ClientQueueMean = orNil(queued.value())
	}

	stated, fromRows := run.Summary.Latency.Mean, withRows.MeanLatency()
	switch {
	case stated != nil && math.IsNaN(fromRows): // a run that did not stream has no times for its requests
	case stated != nil && len(s.latencies) != s.listed() && stats.RelativeError(fromRows, *stated) > parsed.Tolerance:
		// The chunks of a tool call, for one, are not timed.
		run.Note("the times of its tokens add up to a mean latency of %s, but its summary has %s; the summary was used",
			figure.Seconds(fromRows), figure.Seconds(*stated))
	default:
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
