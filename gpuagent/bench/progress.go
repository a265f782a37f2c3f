package bench

import (
	"cmp"
	"fmt"
	"sync"
	"time"

	"stallwatch/gpuagent/bench/plan"
)

// Progress says what the experiment is doing and how long it may still take. It may be read while that runs.
type Progress struct {
	mu   sync.Mutex
	plan *plan.Plan
	// left are the steps to come, from the current one on.
	left      []step
	total     int
	doing     string
	since     time.Time
	isLoading bool
	share     float64
	// The estimate rests on the latest of these: a start with its warm-up, a turn of each scenario, and a step of each kind.
	startTook time.Duration
	turnTook  map[*plan.Scenario]time.Duration
	stepTook  map[string]time.Duration
}

// String is empty before the first step.
func (p *Progress) String() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.left) == 0 || p.doing == "" {
		return ""
	}
	text := fmt.Sprintf("[%d/%d] %s", p.total-len(p.left)+1, p.total, p.doing)
	if left, isKnown := p.timeLeft(); isKnown {
		return text + "; about " + roughly(left) + " left"
	}
	return text + "; the time left is not known yet"
}

func roughly(d time.Duration) string {
	switch {
	case d < 100*time.Second:
		return fmt.Sprintf("%.0f s", max(1, d.Seconds()))
	case d < 100*time.Minute:
		return fmt.Sprintf("%.0f min", d.Minutes())
	}
	return fmt.Sprintf("%.1f h", d.Hours())
}

func (p *Progress) timeLeft() (left time.Duration, isKnown bool) {
	current, isKnown := p.estimate(p.left[0])
	elapsed := time.Since(p.since)
	switch {
	case p.isLoading:
		left = current + max(0, p.startTook-elapsed)
	case elapsed > current && p.share > 0: // the estimate was too low
		left = time.Duration(float64(elapsed) * (1 - p.share) / p.share)
	default:
		left = max(0, current-elapsed)
	}
	for i, s := range p.left[1:] {
		took, known := p.estimate(s)
		isKnown = isKnown && known
		left += took
		if s.loaded > p.left[i].loaded {
			left += p.startTook
		}
	}
	return left, isKnown
}

func (p *Progress) estimate(s step) (took time.Duration, isKnown bool) {
	if took, isKnown = p.stepTook[s.kind()]; isKnown {
		return took, true
	}
	requests := p.plan.Requests
	if s.isProfile() {
		requests = p.plan.Profile.Requests
	}
	for _, scenario := range s.work {
		turn, known := p.turnTook[scenario]
		if !known {
			return 0, false
		}
		turns := 1
		if !scenario.IsTool() {
			turns = (requests+scenario.Concurrency-1)/scenario.Concurrency + min(p.plan.Warmup, 1)
		}
		if len(s.work) > 1 {
			turns++ // the last one only keeps its instance busy
		}
		took = max(took, time.Duration(turns)*turn)
	}
	return took, true
}

// kind is the same for the repeats of a step.
func (s step) kind() string { return fmt.Sprint(s.deployment, s.scenarios(), s.isProfile()) }

func (p *Progress) update(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
}

func (p *Progress) begin(all, left []step, experiment *plan.Plan, records map[string]stepRecord) {
	p.update(func() {
		p.plan = experiment
		p.total = len(all)
		p.left = left
		p.turnTook = map[*plan.Scenario]time.Duration{}
		p.stepTook = map[string]time.Duration{}
		for _, s := range all {
			if record := records[s.folder()]; record.Complete {
				p.stepTook[s.kind()] = time.Duration(record.Seconds * float64(time.Second))
			}
		}
	})
}

func (p *Progress) beginLoading(doing string) {
	p.update(func() {
		p.doing = doing
		p.since = time.Now()
		p.isLoading = true
	})
}

func (p *Progress) setDoing(doing string) { p.update(func() { p.doing = doing }) }

func (p *Progress) beginStep() {
	p.update(func() {
		if p.isLoading {
			p.startTook = time.Since(p.since)
		}
		p.doing = p.left[0].String()
		p.since = time.Now()
		p.isLoading = false
		p.share = 0
	})
}

func (p *Progress) setShare(share float64) { p.update(func() { p.share = share }) }

// sawTurn keeps a moving mean, which soon forgets a cold start.
func (p *Progress) sawTurn(scenario *plan.Scenario, took time.Duration) {
	p.update(func() { p.turnTook[scenario] = (2*cmp.Or(p.turnTook[scenario], took) + took) / 3 })
}

func (p *Progress) endStep() {
	p.update(func() {
		p.stepTook[p.left[0].kind()] = time.Since(p.since)
		p.left = p.left[1:]
		p.doing = ""
	})
}
