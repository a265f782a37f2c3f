package gpu

import (
	"cmp"
	"maps"
	"slices"

	"stallwatch/internal/stats"
)

const (
	listedGaps = 5
	// overrunBy allows for kernels that may start before the one ahead of them has quite ended.
	overrunBy = 5000
)

// Times divide a device's span. Compute, ExposedComm, ExposedMemory and Idle add up to it.
type Times struct {
	Span          int64 `json:"span_ns"`
	Compute       int64 `json:"compute_ns"`
	Comm          int64 `json:"comm_ns"` // whether compute covers it or not
	ExposedComm   int64 `json:"exposed_comm_ns"`
	ExposedMemory int64 `json:"exposed_memory_ns"`
	Idle          int64 `json:"idle_ns"`
}

// Total is the summed duration of a kernel, a family or a collective.
type Total struct {
	Name  string `json:"name"`
	Count int    `json:"count"`
	Time  int64  `json:"time_ns"`
	Bytes int64  `json:"bytes,omitempty"`
}

// Gap is a stretch in which a device did nothing.
type Gap struct {
	Start  int64  `json:"start_ns"` // after the device's first activity
	Length int64  `json:"length_ns"`
	HostOp string `json:"host_op"` // what the CPU was doing, if the trace says
}

// Step is a marked iteration, timed on the host.
type Step struct {
	Name   string `json:"name"`
	Start  int64  `json:"start_ns"`
	Length int64  `json:"length_ns"`
}

// Device is where one device's time went. Totals are largest first.
type Device struct {
	ID   int    `json:"id"`
	Name string `json:"name"`
	Times
	KernelCount int     `json:"kernel_count"`
	Kernels     []Total `json:"kernels"`
	Families    []Total `json:"families"`
	Collectives []Total `json:"collectives"`
	Gaps        []Gap   `json:"gaps"`
	// Overruns counts the kernels that outlast a later one on their stream, which a stream does not allow.
	Overruns int `json:"overruns"`
	// Bins is the timeline. It is nil in a report's facts.
	Bins *Bins `json:"bins,omitempty"`
}

// Profile is the analysis of a recording.
type Profile struct {
	Devices []Device `json:"devices"`
	Steps   []Step   `json:"steps"`
}

// Profile analyses the recording, with a timeline for each device if asked.
func (r *Recording) Profile(timeline bool) Profile {
	p := Profile{Steps: slices.SortedStableFunc(slices.Values(r.steps), func(a, b Step) int { return cmp.Compare(a.Start, b.Start) })}
	for _, id := range slices.Sorted(maps.Keys(r.devices)) {
		p.Devices = append(p.Devices, r.analyse(id, timeline))
	}
	return p
}

func (r *Recording) analyse(id int, timeline bool) Device {
	activities := r.devices[id].activities
	slices.SortFunc(activities, func(a, b activity) int { return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.End, b.End)) })
	cover := func(keep func(Kind) bool) stats.Cover[int64] {
		spans := make([]Span, 0, len(activities))
		for _, a := range activities {
			if keep(r.ops[a.op].kind) {
				spans = append(spans, a.Span)
			}
		}
		return stats.Union(spans)
	}
	// upTo[k] is when kind k or an earlier one was running.
	var upTo [kinds]stats.Cover[int64]
	for k := range kinds {
		upTo[k] = cover(func(other Kind) bool { return other <= k })
	}
	busy := upTo[Memory]
	whole := Span{Start: busy[0].Start, End: busy[len(busy)-1].End}

	d := Device{ID: id, Name: r.DeviceNames[id], Gaps: r.gaps(busy, r.devices[id].processes), Overruns: r.overruns(activities)}
	d.Span, d.Compute = whole.End-whole.Start, upTo[Compute].Length()
	d.Comm = cover(func(k Kind) bool { return k == Communication }).Length()
	d.ExposedComm = upTo[Communication].Length() - d.Compute
	d.ExposedMemory = busy.Length() - upTo[Communication].Length()
	d.Idle = d.Span - busy.Length()
	r.addTotals(&d)
	if timeline {
		d.Bins = newBins(whole, upTo)
	}
	return d
}

func (r *Recording) addTotals(d *Device) {
	byOp := make([]Total, len(r.ops))
	for _, a := range r.devices[d.ID].activities {
		byOp[a.op].Count++
		byOp[a.op].Time += a.End - a.Start
	}
	kernels, families, collectives := Totals{}, Totals{}, Totals{}
	for i, total := range byOp {
		o := r.ops[i]
		if total.Count == 0 || o.kind == Memory {
			continue
		}
		d.KernelCount += total.Count
		kernels.Add(o.name, total)
		families.Add(Family(o.name, o.kind), total)
		if total.Bytes = r.devices[d.ID].bytes[int32(i)]; o.kind == Communication {
			collectives.Add(o.collective, total)
		}
	}
	d.Kernels, d.Families, d.Collectives = kernels.Sorted(), families.Sorted(), collectives.Sorted()
}

// Totals adds totals up by name.
type Totals map[string]Total

// Add counts a total under a name.
func (t Totals) Add(name string, more Total) {
	sum := t[name]
	t[name] = Total{name, sum.Count + more.Count, sum.Time + more.Time, sum.Bytes + more.Bytes}
}

// AddAll counts each total under its own name.
func (t Totals) AddAll(totals []Total) {
	for _, total := range totals {
		t.Add(total.Name, total)
	}
}

// Sorted returns the totals, largest first, and by name where they are equal.
func (t Totals) Sorted() []Total {
	return slices.SortedFunc(maps.Values(t), func(a, b Total) int { return cmp.Or(cmp.Compare(b.Time, a.Time), cmp.Compare(a.Name, b.Name)) })
}

func (r *Recording) gaps(busy stats.Cover[int64], processes map[int64]bool) []Gap {
	var largest []Gap
	for i := 1; i < len(busy); i++ {
		gap := Gap{Start: busy[i-1].End, Length: busy[i].Start - busy[i-1].End}
		at := len(largest)
		for at > 0 && largest[at-1].Length < gap.Length {
			at--
		}
		if at < listedGaps {
			largest = slices.Insert(largest, at, gap)[:min(len(largest)+1, listedGaps)]
		}
	}
	for i, gap := range largest {
		largest[i] = Gap{gap.Start - busy[0].Start, gap.Length, r.hostOpDuring(Span{Start: gap.Start, End: gap.Start + gap.Length}, processes)}
	}
	return largest
}

// hostOpDuring names the innermost operation that ran for most of a gap, else the one that ran
// for longest in it, if that is a tenth.
func (r *Recording) hostOpDuring(gap Span, processes map[int64]bool) (name string) {
	most := (gap.End-gap.Start)/2 + 1
	bestOverlap, bestLength := (gap.End-gap.Start)/10, int64(0)
	for _, o := range r.host {
		if len(processes) > 0 && o.thread.Process != 0 && !processes[o.thread.Process] {
			continue
		}
		overlap, length := min(most, min(o.End, gap.End)-max(o.Start, gap.Start)), o.End-o.Start
		if overlap > bestOverlap || (overlap == bestOverlap && length < bestLength) {
			name, bestOverlap, bestLength = o.name, overlap, length
		}
	}
	return name
}

func (r *Recording) overruns(activities []activity) (count int) {
	type open struct {
		Span
		counted bool
	}
	latest := map[int32]*open{}
	for _, a := range activities {
		ahead := latest[a.stream]
		switch {
		case r.ops[a.op].kind == Memory || r.ops[a.op].name == GraphName:
		case ahead == nil:
			latest[a.stream] = &open{Span: a.Span}
		case a.End > ahead.End:
			*ahead = open{Span: a.Span}
		case !ahead.counted && a.Start > ahead.Start && a.End+overrunBy < ahead.End:
			count, ahead.counted = count+1, true
		}
	}
	return count
}
