package benchtool

import (
	"math"

	"stallwatch/internal/bundle/benchfile"
	"stallwatch/internal/bundle/parsed"
	"stallwatch/internal/figure"
	"stallwatch/internal/jsonscan"
	"stallwatch/internal/stats"
)

// benchRows are those of `gpuagent bench`: request rows that also have their load, token times and the client's own cost.
var benchRows = Format{
	Tool: "gpuagent bench", lines: true,
	matches: func(first outline) bool { return first[benchfile.RowMark] },
	read:    readBenchRow,
}

// benchTally is what the measured successes of a run say of the client.
type benchTally struct {
	client, latency float64
	chunksAsTokens  bool
}

func readBenchRow(d *valueReader, into *fileBuilder) {
	var (
		labels parsed.Labels
		model  string
		gaps   []float64
	)
	texts := map[string]*string{
		"deployment": &labels.Deployment, "scenario": &labels.Scenario, "instance": &labels.Instance, "repeat": &labels.Repeat, "model": &model,
	}
	flags := map[string]bool{"warmup": false, "success": false, "chunks_as_tokens": false}
	row := figures{}
	d.Object(func(key string) {
		_, isFlag := flags[key]
		switch {
		case texts[key] != nil:
			*texts[key] = jsonscan.Text(d.Scalar(maxWord))
		case isFlag:
			flags[key] = d.isSet()
		case key == "gaps_s":
			gaps = d.numbers()
		default:
			row.read(d, key)
		}
	})
	if d.Damaged() {
		return
	}
	q := unknownRequest()
	q.start = row.of("started_at_epoch")
	q.latency = row.of("latency_s")
	q.inference = row.of("inference_time_s")
	q.ttft = row.of("ttft_s")
	q.tokens = row.of("output_tokens")
	q.promptTokens = row.of("input_tokens")
	q.tpot = q.perToken()
	switch {
	case math.IsNaN(row.of(benchfile.RowMark)) || !isMeasured(q.latency):
		into.addFault(faultForeign)
		return
	case flags["warmup"]:
		q.outcome = parsed.Warmup
	case !flags["success"]:
		q.outcome = parsed.Failed
	}
	run := into.labelledRun(labels)
	run.Demand = limitedDemand(row.of("concurrency"), 0)
	run.Work.Model = model
	run.add(q)
	if q.outcome != parsed.Succeeded {
		return
	}
	run.bench.client += orZero(row.of("client_s"))
	run.bench.latency += q.latency
	run.bench.chunksAsTokens = run.bench.chunksAsTokens || flags["chunks_as_tokens"]
	for _, gap := range gaps {
		addGap(run.Gaps, gap)
	}
}

// labelledRun is the run of the rows that have these labels. A file has several if someone has joined files.
func (f *fileBuilder) labelledRun(labels parsed.Labels) *runBuilder {
	if f.byLabels == nil {
		f.byLabels = map[parsed.Labels]*runBuilder{}
	}
	if f.byLabels[labels] == nil {
		run := f.newRun()
		run.Rows = &parsed.Series{Labels: labels}
		run.KeptBusy = true
		run.Gaps = stats.Histogram{}
		f.byLabels[labels] = run
	}
	return f.byLabels[labels]
}

func (t benchTally) addNotes(run *runBuilder) {
	if t.client > benchfile.MostClientShare*t.latency {
		run.Note("the load client's own time was %s of the latency, so the figures describe it as well as the server", figure.Percent(t.client/t.latency))
	}
	if t.chunksAsTokens {
		run.Note("the server did not count its tokens, so each chunk of a stream was taken for one")
	}
}
