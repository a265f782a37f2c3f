// Package gpu works out where a device's time went, whichever profiler recorded it.
//
// A reader fills a Recording with events in any order. Link ties each activity to its launch, its operator
// and the gap before it, and Measure adds such Work up, for a whole trace or for a window of it.
//
// Times are integer nanoseconds: a float64 that holds epoch microseconds moves in steps of 250 ns.
package gpu

import "stallwatch/internal/stats"

// maxTime keeps the difference of any two times within an int64. It is the year 2115.
const maxTime = 4.6e18

// NoCorrelation is the Correlation of an event that has none.
const NoCorrelation = -1

// Span is a stretch of time in nanoseconds.
type Span = stats.Span[int64]

func length(s Span) int64 { return s.End - s.Start }

// Overlap is the time that two spans share.
func Overlap(a, b Span) int64 { return max(0, min(a.End, b.End)-max(a.Start, b.Start)) }

// Activity is a kernel or a copy, as a reader found it. Its slices are not kept.
type Activity struct {
	Span
	Device, Stream int
	// Rank names the rank, in a file that was merged from several. Each has devices of its own.
	Rank string
	// Correlation is shared with its launch, among the threads of the same Scope.
	Scope, Correlation int64
	Name               []byte
	IsCopy             bool
	Message            Message
}

// Thread is a thread of the host. Scope is 0 unless the file has processes that each number their launches.
type Thread struct{ Scope, Process, ID int64 }

// HostEvent is something that a thread did, as a reader found it. Its slices are not kept.
type HostEvent struct {
	Span
	Thread Thread
	Role   Role
	Name   []byte
	// Correlation is read only for a Call.
	Correlation int64
	// Shapes and Types describe an operator's inputs, as JSON lists.
	Shapes, Types []byte
	// Message is set on an operator that starts a collective.
	Message *Message
}

type activity struct {
	Span
	correlation             int64
	scope                   int32 // into Recording.scopes
	kernel, message, stream int32
}

type launch struct {
	Span
	correlation   int64
	label, thread int32
}

type deviceKey struct {
	rank string
	id   int
}

// Recording is what a reader keeps of a trace.
type Recording struct {
	Rank        *int
	DeviceNames map[int]string
	// RangesAreOperators lets an annotation stand for the operator, where none encloses a launch.
	RangesAreOperators bool
	// Dropped counts the device activities with impossible times.
	Dropped int

	names    nameIndex
	devices  map[deviceKey]*paged[activity]
	threads  []*thread
	threadAt map[Thread]int32
	latest   *thread // most events are on the thread of the one before
	scopes   map[int64]int32
	launches []paged[launch] // by scope
}

// NewRecording returns an empty recording.
func NewRecording() *Recording {
	return &Recording{
		DeviceNames: map[int]string{}, names: newNameIndex(),
		devices: map[deviceKey]*paged[activity]{}, threadAt: map[Thread]int32{}, scopes: map[int64]int32{},
	}
}

func isPossible(s Span) bool {
	return s.End >= s.Start && s != Span{} && s.Start > -maxTime && s.End < maxTime
}

// Add records a device activity. decode turns a name as it stands in the file into text.
func (r *Recording) Add(a *Activity, decode func([]byte) string) {
	if !isPossible(a.Span) {
		r.Dropped++
		return
	}
	key := deviceKey{a.Rank, a.Device}
	list := r.devices[key]
	if list == nil {
		list = &paged[activity]{}
		r.devices[key] = list
	}
	list.add(activity{
		Span: a.Span, correlation: a.Correlation, scope: r.scope(a.Scope), stream: int32(a.Stream),
		kernel: r.names.kernel(a, decode), message: r.names.message(a.Message),
	})
}

// AddHost records an event on the CPU. decode is as for Add.
func (r *Recording) AddHost(e *HostEvent, decode func([]byte) string) {
	if !isPossible(e.Span) {
		return
	}
	t := r.thread(e.Thread)
	label := r.names.label(e, decode)
	t.stacks[e.Role].add(hostEvent{Span: e.Span, label: label})
	if e.Role == Call && e.Correlation != NoCorrelation {
		r.launches[t.scope].add(launch{e.Span, e.Correlation, label, t.index})
	}
}

func (r *Recording) scope(id int64) int32 {
	index, known := r.scopes[id]
	if !known {
		index = int32(len(r.launches))
		r.scopes[id] = index
		r.launches = append(r.launches, paged[launch]{})
	}
	return index
}

func (r *Recording) thread(id Thread) *thread {
	if r.latest != nil && r.latest.Thread == id {
		return r.latest
	}
	index, known := r.threadAt[id]
	if !known {
		index = int32(len(r.threads))
		r.threadAt[id] = index
		r.threads = append(r.threads, &thread{Thread: id, index: index, scope: r.scope(id.Scope)})
	}
	r.latest = r.threads[index]
	return r.latest
}
