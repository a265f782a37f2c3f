package goodput

import (
	"cmp"
	"maps"
	"slices"

	"stallwatch/internal/stats"
)

// Detail is what a run's charts and lists show. Its size does not depend on the run's length.
type Detail struct {
	Steps   Curve   // the lowest rank's step times, in seconds
	Phases  []Curve // its seconds a step in each phase, on the same steps as one another
	Metrics []Curve
	Samples []Sample
	Events  []Event // the latest, oldest first
	// EventCount counts them all. Unlisted counts the values of metrics and samples that had no room.
	EventCount, Unlisted int64
}

// Curve is a figure over steps, or over nanoseconds since 1970.
type Curve struct {
	Name     string
	Rank     int
	OverTime bool
	Width    int64 // of the stretch that a point stands for
	Points   []Point
	Whole    Point
	Last     float64
}

// Point sums up the values from X on.
type Point struct {
	X, Count       int64
	Mean, Min, Max float64
}

// Sample is one figure of a GPU or a host over time.
type Sample struct {
	Curve
	Host string
	GPU  int   // -1 for the host
	Bits int64 // every one that was set, for ThrottleReasons
}

func (b bin) point(shift uint8) Point {
	mean := b.Max // if the sum has overflowed
	if finite := stats.Finite(b.Sum / float64(b.Count)); finite != nil {
		mean = *finite
	}
	return Point{b.Index << shift, b.Count, mean, b.Min, b.Max}
}

func (s *series) curve(name string) Curve {
	c := Curve{Name: name, Width: 1 << s.Shift, Whole: s.total().point(s.Shift)}
	for _, b := range s.Bins {
		c.Points = append(c.Points, b.point(s.Shift))
	}
	return c
}

// Detail returns the run's curves and events, which share nothing with it that changes.
func (r *Run) Detail() (*Detail, error) {
	if err := r.settleAll(); err != nil {
		return nil, err
	}
	s := &r.state
	d := &Detail{Events: slices.Clone(s.Events), EventCount: s.EventCount, Unlisted: s.Unlisted}
	if k := s.Ranks[s.Lowest]; k != nil {
		d.Steps, d.Phases = k.Steps.curve(Step), s.phaseCurves(k)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Metrics)) {
		m := s.Metrics[name]
		c := m.ByStep.curve(name)
		if len(c.Points) == 0 {
			c = m.ByTime.curve(name)
			c.OverTime = true
		}
		c.Rank, c.Last = m.Rank, m.Last.Value
		d.Metrics = append(d.Metrics, c)
	}
	d.Samples = s.sampleCurves()
	return d, nil
}

// phaseCurves come largest first.
func (s *state) phaseCurves(k *rank) (curves []Curve) {
	ids, shift := slices.Collect(maps.Keys(k.Totals.Phases)), k.Steps.Shift
	slices.SortFunc(ids, func(a, b nameID) int {
		return cmp.Or(cmp.Compare(k.Totals.Phases[b].InStep, k.Totals.Phases[a].InStep), cmp.Compare(a, b))
	})
	for _, p := range k.Totals.Phases {
		shift = max(shift, p.ByStep.Shift)
	}
	steps := k.Steps.widened(shift)
	for _, id := range ids {
		p := k.Totals.Phases[id]
		if p.InStep == 0 || len(p.ByStep.Bins) == 0 || len(steps.Bins) == 0 {
			continue
		}
		phase, c := p.ByStep.widened(shift), Curve{Name: s.Names.List[id], Width: 1 << shift}
		for _, b := range steps.Bins {
			point := Point{X: b.Index << shift, Count: b.Count}
			if at, found := phase.find(b.Index); found {
				point.Mean = max(0, phase.Bins[at].Sum/float64(b.Count))
			}
			c.Points = append(c.Points, point)
		}
		curves = append(curves, c)
	}
	return curves
}

// sampleCurves of one name share their bins, so that GPUs can be averaged.
func (s *state) sampleCurves() (samples []Sample) {
	shifts := map[string]uint8{}
	for key, m := range s.Samples {
		shifts[key.Name] = max(shifts[key.Name], m.ByTime.Shift)
	}
	for key, m := range s.Samples {
		wide := m.ByTime.widened(shifts[key.Name])
		sample := Sample{wide.curve(key.Name), key.Host, key.GPU, m.Bits}
		sample.OverTime = true
		samples = append(samples, sample)
	}
	slices.SortFunc(samples, func(a, b Sample) int {
		return cmp.Or(cmp.Compare(a.Host, b.Host), cmp.Compare(a.GPU, b.GPU), cmp.Compare(a.Name, b.Name))
	})
	return samples
}
