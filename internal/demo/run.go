package demo

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"stallwatch/internal/training/span"
)

// RunName is the sample run's name.
const RunName = "Sample: a training job with a restart (generated data)"

const (
	ranks     = 4
	slowRank  = 2 // it waits longer for its data, and the others wait for it
	saveEvery = 100
	preempted = 460 // the first attempt's last step
	lastStep  = 800
	badStep   = 611 // its first try has a non-finite loss
	runHost   = "generated-host"
)

// trainer writes the records of all ranks, which keep one clock because they step together.
type trainer struct {
	generator
	now, sampled time.Time
	seq          [ranks]int64
	lines        []byte
}

// Run returns the sample run's records. Posting them again changes nothing.
func Run() []byte {
	t := trainer{generator: generator{random: rand.New(rand.NewPCG(2, 4))}, now: time.Date(2026, time.March, 3, 9, 0, 0, 0, time.UTC)}
	t.event(0, "generated", `{"note":"Stallwatch generated every record of this run. Nothing in it was measured."}`)
	t.attempt(0, preempted, 143)
	t.now = t.now.Add(95 * time.Second)
	const lastSaved = preempted - preempted%saveEvery
	t.attempt(lastSaved, lastStep, 0)
	return t.lines
}

func (t *trainer) attempt(done, last, exitCode int) {
	for rank := range ranks {
		t.event(rank, "job_start", fmt.Sprintf(`{"timing":"events","host":%q,"device":"Generated GPU","world_size":%d}`, runHost, ranks))
		t.add(span.Record{Kind: span.Metric, Name: "params", Rank: rank, Value: 1.3e9}, t.now, t.now)
		t.add(span.Record{Kind: span.Metric, Name: "peak_tflops", Rank: rank, Value: 989}, t.now, t.now)
	}
	t.now = t.now.Add(t.about(9))
	if done > 0 {
		t.event(0, "resumed", fmt.Sprintf(`{"step":%d,"path":"ckpt_%[1]d.pt"}`, done))
	}
	t.together("compilation", 21, 0.05)
	for step := done + 1; step <= last; step++ {
		if step == badStep {
			t.step(step, true)
		}
		t.step(step, false)
		if step%saveEvery == 0 {
			t.together("checkpoint", 6, 0.05)
			t.event(0, "checkpoint_saved", fmt.Sprintf(`{"step":%d,"path":"ckpt_%[1]d.pt"}`, step))
		}
		if step%(4*saveEvery) == 0 {
			t.together("eval", 18, 0.7)
		}
	}
	for rank := range ranks {
		t.event(rank, "job_end", fmt.Sprintf(`{"exit_code":%d}`, exitCode))
	}
}

func (t *trainer) step(number int, skipped bool) {
	lag := t.about(0.2)
	met := t.now.Add(lag + t.about(0.3) + t.about(0.58)) // where the backward pass ends on every rank
	end := met.Add(t.about(0.06))
	loss := (2.1 + 8/math.Sqrt(float64(number))) * (1 + 0.012*t.random.NormFloat64())
	for rank := range ranks {
		add := func(kind span.Kind, name string, start, end time.Time, value float64) {
			t.add(span.Record{Kind: kind, Name: name, Rank: rank, Step: int64(number), HasStep: true, Value: value, Failed: skipped && name == "step"}, start, end)
		}
		begin := t.now.Add(t.about(0.012))
		if rank == slowRank {
			begin = t.now.Add(lag)
		}
		forward := begin.Add(t.about(0.3))
		add(span.Span, "data_loading", t.now, begin, 0)
		add(span.Span, "step", begin, end, 0)
		add(span.Phase, "forward", begin, forward, 0)
		add(span.Phase, "backward", forward, met, 0)
		add(span.Metric, "tokens", begin, begin, 49152)
		if skipped {
			t.event(rank, "nonfinite_skip", `{"in_a_row":1}`)
			continue
		}
		add(span.Phase, "optimizer_step", met.Add(t.about(0.008)), end, 0)
		add(span.Metric, "loss", met, met, loss)
	}
	t.advance(end, 0.82)
}

// together is a span on every rank.
func (t *trainer) together(name string, seconds, load float64) {
	end := t.now.Add(t.about(seconds))
	for rank := range ranks {
		t.add(span.Record{Kind: span.Span, Name: name, Rank: rank}, t.now, end)
	}
	t.advance(end, load)
}

// advance moves the clock, and samples GPUs that were under so much load meanwhile.
func (t *trainer) advance(to time.Time, load float64) {
	const every = 5 * time.Second
	if t.sampled.Before(t.now.Add(-every)) {
		t.sampled = t.now
	}
	t.now = to
	for !t.sampled.Add(every).After(to) {
		t.sampled = t.sampled.Add(every)
		for gpu := range ranks {
			busy := load * (1 + 0.02*t.random.NormFloat64())
			t.sample(gpu, "gpu.utilization_pct", 100*busy)
			t.sample(gpu, "gpu.power_w", 110+590*busy)
		}
	}
}

func (t *trainer) sample(gpu int, name string, value float64) {
	attrs := fmt.Appendf(nil, `{"host":%q,"gpu":%d}`, runHost, gpu)
	t.add(span.Record{Kind: span.Metric, Name: name, Value: math.Round(value), Attrs: attrs}, t.sampled, t.sampled)
}

func (t *trainer) event(rank int, name, attrs string) {
	t.add(span.Record{Kind: span.Event, Name: name, Rank: rank, Attrs: []byte(attrs)}, t.now, t.now)
}

func (t *trainer) add(r span.Record, start, end time.Time) {
	t.seq[r.Rank]++
	r.Source = fmt.Sprint("generated-", r.Rank)
	r.Seq = t.seq[r.Rank]
	r.Start = start.UnixNano()
	r.End = end.UnixNano()
	t.lines = r.Append(t.lines)
}
