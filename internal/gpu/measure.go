package gpu

import (
	"cmp"
	"maps"
	"slices"
)

const listedGaps = 5

// BetweenOperators stands for the host operation in a gap where none was recorded but the step itself.
const BetweenOperators = "(between operators)"

// Times divide a device's span. Compute, ExposedComm, ExposedMemory and Idle add up to it.
type Times struct {
	Span          int64 `json:"span_ns"`
	Compute       int64 `json:"compute_ns"`
	Comm          int64 `json:"comm_ns"` // whether compute covers it or not
	ExposedComm   int64 `json:"exposed_comm_ns"`
	ExposedMemory int64 `json:"exposed_memory_ns"`
	Idle          int64 `json:"idle_ns"`
}

// Gap is a stretch in which a device did nothing.
type Gap struct {
	Start  int64      `json:"start_ns"` // after the device's first activity
	Length int64      `json:"length_ns"`
	HostOp string     `json:"host_op"` // what the CPU was doing, if the trace says
	Causes IdleCauses `json:"causes,omitzero"`
}

// Delay is the idle time before late launches that have one reason.
type Delay struct {
	Reason Reason `json:"reason"`
	// Total is named for the host operation with the largest part of it.
	Total
}

// Figures say where a device's time went in a window. Totals are largest first.
type Figures struct {
	Times
	KernelCount int     `json:"kernel_count"`
	Kernels     []Total `json:"kernels"`
	Families    []Total `json:"families"`
	Collectives []Total `json:"collectives"`
	Gaps        []Gap   `json:"gaps"`

	// The rest are missing from what release 0.1.0 stored.
	Operators   []Total      `json:"operators,omitempty"`
	Shapes      []ShapeTotal `json:"shapes,omitempty"`
	Annotations []Total      `json:"annotations,omitempty"`
	IdleCauses  *IdleCauses  `json:"idle_causes,omitempty"`
	// LateHostOps divide the late launches by what the host was in, and Delays by reason. Both also have the gaps
	// with no recorded launch during which the host is known to have done something. SlowLaunches divide the time in launches by call.
	LateHostOps  []Total `json:"late_host_ops,omitempty"`
	Delays       []Delay `json:"delays,omitempty"`
	SlowLaunches []Total `json:"slow_launches,omitempty"`
}

// Claims follows which kind of work has each instant, as work is added in order of its start.
type Claims [Kinds]int64

// NewClaims starts at a moment, before which nothing counts.
func NewClaims(from int64) Claims { return Claims{from, from, from} }

// Add returns, for a kind, the part of a span in which no work of that kind or an earlier one ran yet. It may have no length.
// Call it for the work's own kind and each later one.
func (c *Claims) Add(upTo Kind, s Span) Span {
	fresh := Span{Start: max(s.Start, c[upTo]), End: max(s.End, c[upTo])}
	c[upTo] = fresh.End
	return fresh
}

// Tally adds up the work in a window. What the window's ends cut counts with its part inside.
type Tally struct {
	names  *Names
	window Span
	origin int64

	claims, commClaims Claims
	upTo               [Kinds]int64 // for how long each kind, or an earlier one, ran
	comm               int64
	causes             IdleCauses
	gaps               []Gap

	kernels      []Total // by Work.Kernel
	collectives  map[string]*Total
	operators    *operatorTally
	annotations  annotationTally
	late         [Reasons]map[int32]*Total // by Work.Blame
	slowLaunches map[int32]*Total
}

// NewTally measures the part of a device's span that lies in a window.
func NewTally(names *Names, device, window Span) *Tally {
	window.Start = min(max(window.Start, device.Start), device.End)
	window.End = max(min(window.End, device.End), window.Start)
	t := &Tally{
		names: names, window: window, origin: device.Start, claims: NewClaims(window.Start), commClaims: NewClaims(window.Start),
		kernels: make([]Total, len(names.Kernels)), collectives: map[string]*Total{},
		operators: newOperatorTally(names), annotations: annotationTally{}, slowLaunches: map[int32]*Total{},
	}
	for reason := range t.late {
		t.late[reason] = map[int32]*Total{}
	}
	return t
}

// Add takes work in order of its start. Work outside the window may be among it.
func (t *Tally) Add(w *Work) {
	t.addGap(w)
	time := Overlap(w.Span, t.window)
	isInstant := w.Start == w.End && t.window.Start <= w.Start && w.End <= t.window.End
	if time == 0 && !isInstant {
		return
	}
	kernel := &t.names.Kernels[w.Kernel]
	for kind := kernel.Kind; kind < Kinds; kind++ {
		t.upTo[kind] += Overlap(t.claims.Add(kind, w.Span), t.window)
	}
	t.kernels[w.Kernel].Count++
	t.kernels[w.Kernel].note(w.Span, time)
	t.operators.add(w, time)
	t.annotations.add(w, time)
	if kernel.Kind == Communication {
		t.comm += Overlap(t.commClaims.Add(Communication, w.Span), t.window)
		series, call := t.names.collectiveCall(w)
		total := totalOf(t.collectives, series.Name)
		total.Count++
		total.note(w.Span, time)
		total.Bytes += call.Bytes
		total.addTransfer(call.BusBytes, call.Length)
	}
}

func (t *Tally) addGap(w *Work) {
	span := w.GapSpan()
	idle := Overlap(span, t.window)
	if idle == 0 {
		return
	}
	causes := w.CausesIn(t.window)
	t.causes.add(causes)
	count := func(totals map[int32]*Total, label int32, time int64) {
		if time > 0 {
			total := totalOf(totals, label)
			total.Count++
			total.note(span, time)
		}
	}
	count(t.late[w.Reason], w.Blame, causes.LateLaunch)
	if w.Blame != 0 && !t.names.Labels[w.Blame].IsStep {
		count(t.late[w.Reason], w.Blame, causes.Unknown)
	}
	count(t.slowLaunches, w.LaunchLabel, causes.InLaunch)

	at := len(t.gaps)
	for at > 0 && t.gaps[at-1].Length < idle {
		at--
	}
	if at < listedGaps {
		gap := Gap{Start: max(span.Start, t.window.Start) - t.origin, Length: idle, HostOp: t.names.Labels[w.During].Name, Causes: causes}
		t.gaps = slices.Insert(t.gaps, at, gap)
		t.gaps = t.gaps[:min(len(t.gaps), listedGaps)]
	}
}

// Figures are those of the work so far.
func (t *Tally) Figures() Figures {
	f := Figures{
		Times: Times{
			Span: length(t.window), Compute: t.upTo[Compute], Comm: t.comm, Idle: length(t.window) - t.upTo[Memory],
			ExposedComm: t.upTo[Communication] - t.upTo[Compute], ExposedMemory: t.upTo[Memory] - t.upTo[Communication],
		},
		Gaps: t.gaps, IdleCauses: new(t.causes),
		Operators: t.operators.byName(), Shapes: t.operators.byShapes(), Annotations: t.annotations.byName(t.names),
		Collectives:  sumByName(t.collectives, func(name string) string { return name }),
		SlowLaunches: sumByName(t.slowLaunches, func(label int32) string { return t.names.Labels[label].Name }),
	}
	kernels, families := Totals{}, Totals{}
	for i, total := range t.kernels {
		if k := &t.names.Kernels[i]; total.Count > 0 && k.Kind != Memory {
			f.KernelCount += total.Count
			kernels.Add(k.Name, total)
			families.Add(k.Family, total)
		}
	}
	f.Kernels = kernels.Sorted()
	f.Families = families.Sorted()
	t.addDelays(&f)
	return f
}

func (t *Tally) addDelays(f *Figures) {
	hostOp := func(at int32) string {
		if label := t.names.Labels[at]; at != 0 && !label.IsStep {
			return label.Name
		}
		return BetweenOperators
	}
	hostOps := Totals{}
	for reason, byLabel := range t.late {
		totals := sumByName(byLabel, hostOp)
		if len(totals) == 0 {
			continue
		}
		hostOps.AddAll(totals)
		sum := Totals{}
		for _, total := range totals {
			sum.Add(totals[0].Name, total)
		}
		f.Delays = append(f.Delays, Delay{Reason(reason), sum[totals[0].Name]})
	}
	f.LateHostOps = hostOps.Sorted()
	slices.SortStableFunc(f.Delays, func(a, b Delay) int { return cmp.Compare(b.Time, a.Time) })
}

func sortedKeys[K cmp.Ordered, V any](m map[K]V) []K { return slices.Sorted(maps.Keys(m)) }

// sumByName goes through the keys in order, so that ties and rounding come out the same every time.
func sumByName[K cmp.Ordered](byKey map[K]*Total, nameOf func(K) string) []Total {
	totals := Totals{}
	for _, key := range sortedKeys(byKey) {
		totals.Add(nameOf(key), *byKey[key])
	}
	return totals.Sorted()
}
