package gpu

import (
	"cmp"
	"maps"
	"slices"
)

// Total is the summed duration of a kernel, a family or a collective.
type Total struct {
	Name  string `json:"name"`
	Count int    `json:"count"`
	Time  int64  `json:"time_ns"`
	Bytes int64  `json:"bytes,omitempty"`
}

// Totals adds totals up by name.
type Totals map[string]Total

// Add counts a total under a name.
func (t Totals) Add(name string, more Total) {
	sum := t[name]
	t[name] = Total{Name: name, Count: sum.Count + more.Count, Time: sum.Time + more.Time, Bytes: sum.Bytes + more.Bytes}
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
