package gpu

import (
	"cmp"
	"maps"
	"slices"
)

// Total is the summed duration of whatever has one name: a kernel, an operator, a collective, some gaps.
type Total struct {
	Name  string `json:"name"`
	Count int    `json:"count"`
	Time  int64  `json:"time_ns"`
	// Longest is the longest of what was summed, so that a reader can be taken there.
	Longest Span `json:"longest,omitzero"`
	Arithmetic
	Traffic
}

// Arithmetic is that of the calls whose shapes give it.
type Arithmetic struct {
	Flops    float64 `json:"flops,omitempty"`
	FlopTime int64   `json:"flop_time_ns,omitempty"`
	// OtherFlops is the part that is not known to be in 16 bits.
	OtherFlops float64 `json:"other_flops,omitempty"`
}

// Traffic is that of the collectives whose sizes were recorded.
type Traffic struct {
	Bytes int64 `json:"bytes,omitempty"`
	// BusBytes is what crossed each rank's link in BusTime.
	BusBytes float64 `json:"bus_bytes,omitempty"`
	BusTime  int64   `json:"bus_time_ns,omitempty"`
	// Wait is the part of Time that was spent waiting for peers, which BusTime then leaves out. It is nil unless ranks were matched.
	Wait *int64 `json:"wait_ns,omitempty"`
}

// note counts one more stretch.
func (t *Total) note(whole Span, time int64) {
	t.Time += time
	if t.Longest == (Span{}) || length(whole) > length(t.Longest) {
		t.Longest = whole
	}
}

// Totals adds totals up by name.
type Totals map[string]Total

// Add counts a total under a name.
func (t Totals) Add(name string, more Total) {
	sum := t[name]
	sum.Name = name
	sum.Count += more.Count
	sum.note(more.Longest, more.Time)
	sum.Flops += more.Flops
	sum.FlopTime += more.FlopTime
	sum.OtherFlops += more.OtherFlops
	sum.Bytes += more.Bytes
	sum.BusBytes += more.BusBytes
	sum.BusTime += more.BusTime
	t[name] = sum
}

// AddAll counts each total under its own name.
func (t Totals) AddAll(totals []Total) {
	for _, total := range totals {
		t.Add(total.Name, total)
	}
}

// Sorted returns the totals, largest first, and by name where they are equal.
func (t Totals) Sorted() []Total {
	return slices.SortedFunc(maps.Values(t), largestFirst)
}

func largestFirst(a, b Total) int {
	return cmp.Or(cmp.Compare(b.Time, a.Time), cmp.Compare(a.Name, b.Name))
}
