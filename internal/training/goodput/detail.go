package goodput

import (
	"cmp"
	"maps"
	"slices"

	"stallwatch/internal/stats"
)

// Detail is what a run's charts and lists show. Its size does not depend on the run's length.
// It is stored as JSON when a run's records expire, and cannot be made again, so its JSON names must never change.
type Detail struct {
	Steps  Curve   `json:"Steps"`  // the lowest rank's step times, in seconds
	Phases []Curve `json:"Phases"` // its seconds a step in each phase, all on the same steps
	// AttemptSteps is Steps for each of the latest attempts, if there are several.
	AttemptSteps []Curve  `json:"AttemptSteps,omitempty"`
	Metrics      []Curve  `json:"Metrics"`
	Samples      []Sample `json:"Samples"`
	Events       []Event  `json:"Events"` // the latest, oldest first
	// EventCount includes the events that are no longer listed.
	EventCount int64 `json:"EventCount"`
	// Unlisted counts the values that were left out because the run has too many kinds of metric or sample.
	Unlisted int64 `json:"Unlisted"`
}

// Curve is a figure over steps, or over nanoseconds since 1970.
type Curve struct {
	Name     string  `json:"Name"`
	Rank     int     `json:"Rank"`
	OverTime bool    `json:"OverTime"`
	Width    int64   `json:"Width"` // the steps or nanoseconds that a point covers
	Points   []Point `json:"Points"`
	Whole    Point   `json:"Whole"` // all points in one
	Last     float64 `json:"Last"`
}

// Point sums up the values from X to X plus its curve's Width.
type Point struct {
	X     int64   `json:"X"`
	Count int64   `json:"Count"`
	Mean  float64 `json:"Mean"`
	Min   float64 `json:"Min"`
	Max   float64 `json:"Max"`
}

// Sample is one figure of a GPU or a host over time.
type Sample struct {
	Curve
	Host string `json:"Host"`
	GPU  int    `json:"GPU"` // -1 for the host
	// UUID is set only where another card of the host was given the same index.
	UUID string `json:"UUID,omitempty"`
	Bits int64  `json:"Bits"` // for ThrottleReasons, every bit that was ever set
}

func (b bin) point(shift uint8) Point {
	mean := b.Max // if the sum has overflowed
	if finite := stats.Finite(b.Sum / float64(b.Count)); finite != nil {
		mean = *finite
	}
	return Point{X: b.Index << shift, Count: b.Count, Mean: mean, Min: b.Min, Max: b.Max}
}

func (s *series) curve(name string) Curve {
	c := Curve{Name: name, Width: 1 << s.Shift, Whole: s.total().point(s.Shift)}
	for _, b := range s.Bins {
		c.Points = append(c.Points, b.point(s.Shift))
	}
	return c
}

// Detail returns the run's curves and events. Later records do not change them.
func (r *Run) Detail() (*Detail, error) {
	if err := r.countAllPending(); err != nil {
		return nil, err
	}
	s := &r.state
	d := &Detail{Events: slices.Clone(s.Events), EventCount: s.EventCount, Unlisted: s.Unlisted}
	if rank := s.Ranks[s.Lowest]; rank != nil {
		d.Steps = rank.Steps.curve(Step)
		d.AttemptSteps = rank.attemptCurves()
		d.Phases = s.phaseCurves(rank)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Metrics)) {
		m := s.Metrics[name]
		c := m.ByStep.curve(name)
		if len(c.Points) == 0 {
			c = m.ByTime.curve(name)
			c.OverTime = true
		}
		c.Rank = m.Rank
		c.Last = m.Last.Value
		d.Metrics = append(d.Metrics, c)
	}
	d.Samples = s.sampleCurves()
	return d, nil
}

// phaseCurves returns a curve for each phase, the largest first. They have the same bins, so that they can be stacked.
func (s *state) phaseCurves(rank *rankAccounts) (curves []Curve) {
	ids := slices.Collect(maps.Keys(rank.Totals.Phases))
	slices.SortFunc(ids, func(a, b nameID) int {
		return cmp.Or(cmp.Compare(rank.Totals.Phases[b].InStep, rank.Totals.Phases[a].InStep), cmp.Compare(a, b))
	})
	shift := rank.Steps.Shift
	for _, p := range rank.Totals.Phases {
		shift = max(shift, p.ByStep.Shift)
	}
	steps := rank.Steps.widened(shift)
	for _, id := range ids {
		p := rank.Totals.Phases[id]
		if p.InStep == 0 || len(p.ByStep.Bins) == 0 || len(steps.Bins) == 0 {
			continue
		}
		phase := p.ByStep.widened(shift)
		c := Curve{Name: s.Names.List[id], Width: 1 << shift}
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

// sampleCurves gives all samples of one name the same bins, so that GPUs can be averaged.
func (s *state) sampleCurves() (samples []Sample) {
	shifts := map[string]uint8{}
	cards := map[sampleKey]map[string]bool{} // the UUIDs under each host and index
	for key, m := range s.Samples {
		shifts[key.Name] = max(shifts[key.Name], m.ByTime.Shift)
		index := sampleKey{Host: key.Host, GPU: m.GPU}
		if cards[index] == nil {
			cards[index] = map[string]bool{}
		}
		cards[index][key.UUID] = true
	}
	for key, m := range s.Samples {
		wide := m.ByTime.widened(shifts[key.Name])
		sample := Sample{Curve: wide.curve(key.Name), Host: key.Host, GPU: m.GPU, Bits: m.Bits}
		if len(cards[sampleKey{Host: key.Host, GPU: m.GPU}]) > 1 {
			sample.UUID = key.UUID
		}
		sample.OverTime = true
		samples = append(samples, sample)
	}
	slices.SortFunc(samples, func(a, b Sample) int {
		return cmp.Or(cmp.Compare(a.Host, b.Host), cmp.Compare(a.GPU, b.GPU), cmp.Compare(a.UUID, b.UUID), cmp.Compare(a.Name, b.Name))
	})
	return samples
}
