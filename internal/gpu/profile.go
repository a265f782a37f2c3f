package gpu

import (
	"cmp"
	"maps"
	"slices"

	"stallwatch/internal/stats"
)

// overrunBy, in nanoseconds, allows for kernels that may start before the one ahead of them has quite ended.
const overrunBy = 5000

// Times divide a device's span. Compute, ExposedComm, ExposedMemory and Idle add up to it.
type Times struct {
	Span          int64 `json:"span_ns"`
	Compute       int64 `json:"compute_ns"`
	Comm          int64 `json:"comm_ns"` // whether compute covers it or not
	ExposedComm   int64 `json:"exposed_comm_ns"`
	ExposedMemory int64 `json:"exposed_memory_ns"`
	Idle          int64 `json:"idle_ns"`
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
	byStart := func(a, b Step) int { return cmp.Compare(a.Start, b.Start) }
	p := Profile{Steps: slices.SortedStableFunc(slices.Values(r.steps), byStart)}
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

	d := Device{ID: id, Name: r.DeviceNames[id], Gaps: r.largestGaps(busy, r.devices[id].processes), Overruns: r.countOverruns(activities)}
	d.Span = whole.End - whole.Start
	d.Compute = upTo[Compute].Length()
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
		if o.kind == Communication {
			total.Bytes = r.devices[d.ID].bytes[int32(i)]
			collectives.Add(o.collective, total)
		}
	}
	d.Kernels = kernels.Sorted()
	d.Families = families.Sorted()
	d.Collectives = collectives.Sorted()
}

// countOverruns counts the kernels that end well after one that began later on their stream. activities are sorted by start.
func (r *Recording) countOverruns(activities []activity) (count int) {
	type runningKernel struct {
		Span
		counted bool
	}
	endsLast := map[int32]*runningKernel{} // by stream
	for _, a := range activities {
		if r.ops[a.op].kind == Memory || r.ops[a.op].name == GraphName {
			continue
		}
		ahead := endsLast[a.stream]
		switch {
		case ahead == nil:
			endsLast[a.stream] = &runningKernel{Span: a.Span}
		case a.End > ahead.End:
			*ahead = runningKernel{Span: a.Span}
		case !ahead.counted && a.Start > ahead.Start && a.End+overrunBy < ahead.End:
			ahead.counted = true
			count++
		}
	}
	return count
}
