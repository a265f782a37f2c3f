package gpu

import (
	"slices"

	"stallwatch/internal/stats"
)

const listedGaps = 5

// Gap is a stretch in which a device did nothing.
type Gap struct {
	Start  int64  `json:"start_ns"` // after the device's first activity
	Length int64  `json:"length_ns"`
	HostOp string `json:"host_op"` // what the CPU was doing, if the trace says
}

// largestGaps finds the longest pauses in a device's work, and what its processes did on the CPU meanwhile.
func (r *Recording) largestGaps(busy stats.Cover[int64], processes map[int64]bool) []Gap {
	var largest []Gap // longest first
	for i := 1; i < len(busy); i++ {
		gap := Gap{Start: busy[i-1].End, Length: busy[i].Start - busy[i-1].End}
		at := len(largest)
		for at > 0 && largest[at-1].Length < gap.Length {
			at--
		}
		if at < listedGaps {
			largest = slices.Insert(largest, at, gap)
			largest = largest[:min(len(largest), listedGaps)]
		}
	}
	for i, gap := range largest {
		largest[i].HostOp = r.hostOpDuring(Span{Start: gap.Start, End: gap.Start + gap.Length}, processes)
		largest[i].Start -= busy[0].Start
	}
	return largest
}

// hostOpDuring names the innermost operation that ran for most of a gap, else the one that ran
// for longest in it, if that is over a tenth of the gap.
func (r *Recording) hostOpDuring(gap Span, processes map[int64]bool) (name string) {
	gapLength := gap.End - gap.Start
	bestOverlap := gapLength / 10
	var bestLength int64
	for _, o := range r.host {
		isOtherProcess := len(processes) > 0 && o.thread.Process != 0 && !processes[o.thread.Process]
		if isOtherProcess {
			continue
		}
		// All that cover more than half of the gap tie, so that the shortest of them wins.
		overlap := min(o.End, gap.End) - max(o.Start, gap.Start)
		overlap = min(overlap, gapLength/2+1)
		length := o.End - o.Start
		if overlap > bestOverlap || (overlap == bestOverlap && length < bestLength) {
			name = o.name
			bestOverlap = overlap
			bestLength = length
		}
	}
	return name
}
