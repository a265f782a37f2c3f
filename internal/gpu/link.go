package gpu

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
)

// Linked is a recording whose events have been put in order and tied to one another.
type Linked struct {
	*Names
	Devices []*LinkedDevice
	Steps   []Step
	// PythonCalls counts those that the profiler recorded.
	PythonCalls int
	// IsMerged says that the file was made from the traces of several ranks.
	IsMerged bool
}

// LinkedDevice is one device of a Linked.
type LinkedDevice struct {
	ID   int
	Name string
	// Span runs from its first activity to its last.
	Span

	*linker
	activities *paged[activity]
	origins    []origin  // of each activity
	threads    []*thread // those that drive it, the main one first
	steps      []Step
}

// origin is where an activity came from. Each field may be none.
type origin struct {
	launch int32 // among those of its scope
	// event is the operator, in the launching thread's stack of this role.
	event int32
	role  Role
}

// linker is what the devices of a recording share.
type linker struct {
	*Recording
	graphLabel, noLabel int32
	firstLaunch         []int32         // by scope: the number of its first launch, among all that can count as a call
	callTimes           map[int32]int64 // of the calls that have Flops
}

// Link ties the recording's events together. No event may be added afterwards.
func (r *Recording) Link() *Linked {
	l := &linker{Recording: r, graphLabel: r.names.named(GraphOperator), noLabel: r.names.named(NoOperator), callTimes: map[int32]int64{}}
	l.orderHost()
	linked := &Linked{Names: &r.names.Names, Steps: r.findSteps()}
	for _, t := range r.threads {
		linked.PythonCalls += t.stacks[Frame].count
	}
	for key := range r.devices {
		linked.IsMerged = linked.IsMerged || key.rank != ""
	}
	for _, d := range r.listDevices() {
		d.linker = l
		d.findOrigins()
		d.findThreads(linked.Steps)
		linked.Devices = append(linked.Devices, d)
	}
	return linked
}

// listDevices numbers the devices anew if ranks that were merged into one file call theirs by the same number.
func (r *Recording) listDevices() (devices []*LinkedDevice) {
	keys := slices.SortedFunc(maps.Keys(r.devices), func(a, b deviceKey) int { return cmp.Or(cmp.Compare(a.id, b.id), cmp.Compare(a.rank, b.rank)) })
	distinct := slices.CompactFunc(slices.Clone(keys), func(a, b deviceKey) bool { return a.id == b.id })
	for i, key := range keys {
		d := &LinkedDevice{ID: key.id, Name: r.DeviceNames[key.id], activities: r.devices[key]}
		if len(distinct) < len(keys) {
			d.ID = i
			d.Name = strings.TrimSpace(d.Name + " " + key.rank)
		}
		devices = append(devices, d)
	}
	return devices
}

// orderHost nests each thread's events, and sorts the launches for looking up.
func (l *linker) orderHost() {
	var calls int32
	for _, t := range l.threads {
		for role := range t.stacks {
			t.stacks[role].nest()
		}
		for _, role := range []Role{Annotation, Operator} {
			t.firstCall[role] = calls
			calls += int32(t.stacks[role].count)
		}
		l.findRanges(t)
		t.isAutograd = l.runsAutograd(t)
	}
	for i := range l.launches {
		launches := &l.launches[i]
		launches.sortStably(func(a, b *launch) bool { return a.correlation < b.correlation })
		l.firstLaunch = append(l.firstLaunch, calls)
		calls += int32(launches.count)
	}
}

func (l *linker) runsAutograd(t *thread) bool {
	for _, e := range t.stacks[Operator].all {
		if e.parent == none && strings.HasPrefix(l.names.Labels[e.label].Name, "autograd::engine::") {
			return true
		}
	}
	return false
}

// findRanges gives each annotation its place among those around it. Steps are left out, since each has a name of its own.
func (l *linker) findRanges(t *thread) {
	annotations := &t.stacks[Annotation]
	t.ranges = make([]int32, annotations.count)
	for i, e := range annotations.all {
		if e.parent != none {
			t.ranges[i] = t.ranges[e.parent]
		}
		if label := l.names.Labels[e.label]; !label.IsStep {
			t.ranges[i] = intern(&l.names.Ranges, l.names.rangeAt, Range{Label: l.names.named(label.Name), Parent: t.ranges[i]})
		}
	}
}

func (t *thread) rangeAt(moment int64) int32 {
	if at := t.stacks[Annotation].innermost(moment); at != none {
		return t.ranges[at]
	}
	return 0
}

// launchOf is the place of an activity's launch, or none. Of two with its correlation, the later in the file counts.
func (l *linker) launchOf(a *activity, near int32) int32 {
	launches := &l.launches[a.scope]
	guess := min(max(0, int(near)), launches.count)
	at := searchNear(launches.count, guess, func(i int) bool { return launches.at(i).correlation > a.correlation }) - 1
	if at < 0 || launches.at(at).correlation != a.correlation {
		return none
	}
	return int32(at)
}

// sortActivities puts them in order of their start. Of those that begin together, the one launched first ends the gap.
func (d *LinkedDevice) sortActivities() {
	asked := func(a *activity) int64 {
		if at := d.launchOf(a, 0); at != none {
			return d.launches[a.scope].at(int(at)).Start
		}
		return math.MaxInt64
	}
	d.activities.sortStably(func(a, b *activity) bool {
		if a.Start != b.Start {
			return a.Start < b.Start
		}
		return cmp.Or(cmp.Compare(asked(a), asked(b)), cmp.Compare(a.End, b.End)) < 0
	})
}

func (d *LinkedDevice) findOrigins() {
	d.sortActivities()
	d.Span = d.activities.at(0).Span
	d.origins = make([]origin, d.activities.count)
	var near int32
	for i, a := range d.activities.all {
		d.End = max(d.End, a.End)
		from := origin{launch: d.launchOf(a, near), event: none}
		if from.launch != none {
			near = from.launch
			call := d.launches[a.scope].at(int(from.launch))
			t := d.Recording.threads[call.thread]
			from.role, from.event = d.operatorAt(t, call.Start)
			if from.event != none && d.names.Labels[t.stacks[from.role].event(from.event).label].Flops > 0 {
				d.callTimes[t.firstCall[from.role]+from.event] += length(a.Span)
			}
		}
		d.origins[i] = from
	}
}

func (l *linker) operatorAt(t *thread, moment int64) (role Role, event int32) {
	if at := t.stacks[Operator].innermost(moment); at != none || !l.RangesAreOperators {
		return Operator, at
	}
	annotations := &t.stacks[Annotation]
	for at := range annotations.openAt(moment) {
		if !l.names.Labels[annotations.event(at).label].IsStep {
			return Annotation, at
		}
	}
	return Operator, none
}
