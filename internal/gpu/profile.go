package gpu

// overrunBy, in nanoseconds, allows for kernels that may start before the one ahead of them has quite ended.
const overrunBy = 5000

// Device is where one device's time went, over its whole span.
type Device struct {
	ID   int    `json:"id"`
	Name string `json:"name"`
	// Start is that of its first activity, on the trace's clock.
	Start int64 `json:"start_ns,omitempty"`
	Figures
	// Overruns counts the kernels that outlast a later one on their stream, which a stream does not allow.
	Overruns int `json:"overruns"`
	// Outlier is its longest activity, unless others of that name take nearly as long.
	Outlier *Outlier `json:"outlier,omitempty"`
	// CommWait is the part of its collectives that was spent waiting for peers, or nil if they were not matched.
	CommWait *int64 `json:"comm_wait_ns,omitempty"`
	// StepCount counts the steps of its process, and WorkingSteps those that gave it work.
	StepCount    int `json:"step_count,omitempty"`
	WorkingSteps int `json:"working_steps,omitempty"`
	// WorkingStepTime sums the windows of those steps. EmptyStepTime is the part of its span in the others.
	WorkingStepTime int64 `json:"working_step_ns,omitempty"`
	EmptyStepTime   int64 `json:"empty_step_ns,omitempty"`

	// Steps and Bins are nil in a report's facts.
	Steps []DeviceStep `json:"steps,omitempty"`
	Bins  *Bins        `json:"bins,omitempty"`
	// StepOperators are those of the work that was launched in steps. Neither they nor Calls are stored.
	StepOperators []Total                     `json:"-"`
	Calls         map[Series][]CollectiveCall `json:"-"`
}

// Whole is the device's span on the trace's clock.
func (d *Device) Whole() Span { return Span{Start: d.Start, End: d.Start + d.Span} }

// Outlier is one activity that takes far longer than the rest.
type Outlier struct {
	Name string `json:"name"`
	Kind Kind   `json:"kind"`
	// Start is after the device's first activity.
	Start  int64 `json:"start_ns"`
	Length int64 `json:"length_ns"`
}

// Profile is the analysis of a recording.
type Profile struct {
	Devices []Device `json:"devices"`
	Steps   []Step   `json:"steps"`
	// Operators are those of all devices together. They are not stored here.
	Operators []Total `json:"-"`
}

// Profile measures each device.
func (l *Linked) Profile() Profile {
	var p Profile
	for _, step := range l.Steps {
		step.thread = nil // it would keep all the events alive
		p.Steps = append(p.Steps, step)
	}
	// One call may give work to several devices, so their operators cannot just be added up.
	operators := newOperatorTally(l.Names)
	for _, d := range l.Devices {
		p.Devices = append(p.Devices, l.measure(d, operators))
	}
	p.Operators = operators.byName()
	return p
}

func (l *Linked) measure(from *LinkedDevice, allOperators *operatorTally) Device {
	d := Device{ID: from.ID, Name: from.Name, Start: from.Start, StepCount: len(from.steps)}
	tally := NewTally(l.Names, from.Span, from.Span)
	steps := newStepTally(from.steps)
	stepOperators := newOperatorTally(l.Names)
	overruns := overrunCounter{endsLast: map[int32]*runningKernel{}}
	var calls callLog
	for w := range from.Works {
		tally.Add(w)
		allOperators.add(w, length(w.Span))
		if w.step != none {
			steps.add(w)
			stepOperators.add(w, length(w.Span))
		}
		kernel := &l.Kernels[w.Kernel]
		if kernel.Kind == Communication {
			calls.add(l.Names, w)
		}
		if kernel.Kind != Memory && kernel.Name != GraphName {
			overruns.add(w)
		}
	}
	d.Figures = tally.Figures()
	d.Outlier = tally.outlier()
	d.Overruns = overruns.count
	d.Steps = steps.done()
	d.StepOperators = stepOperators.byName()
	for _, step := range d.Steps {
		if step.Activities > 0 {
			d.WorkingSteps++
			d.WorkingStepTime += length(step.Window)
		} else {
			d.EmptyStepTime += Overlap(step.Window, from.Span)
		}
	}
	// The device may be working through its queue while the host is in an empty step.
	d.EmptyStepTime = min(d.EmptyStepTime, d.Idle)
	d.Calls = calls.bySeries()
	return d
}

func (t *Tally) outlier() *Outlier {
	const timesTheOthers = 3
	at := 0
	for i, total := range t.kernels {
		if length(total.Longest) > length(t.kernels[at].Longest) {
			at = i
		}
	}
	total := t.kernels[at]
	longest := length(total.Longest)
	if longest == 0 || (total.Count > 1 && longest/timesTheOthers < (total.Time-longest)/int64(total.Count-1)) {
		return nil
	}
	kernel := t.names.Kernels[at]
	return &Outlier{Name: kernel.Name, Kind: kernel.Kind, Start: total.Longest.Start - t.origin, Length: longest}
}

type runningKernel struct {
	Span
	counted bool
}

// overrunCounter counts the kernels that end well after one that began later on their stream.
type overrunCounter struct {
	endsLast map[int32]*runningKernel // by stream
	count    int
}

func (c *overrunCounter) add(w *Work) {
	ahead := c.endsLast[w.Stream]
	switch {
	case ahead == nil:
		c.endsLast[w.Stream] = &runningKernel{Span: w.Span}
	case w.End > ahead.End:
		*ahead = runningKernel{Span: w.Span}
	case !ahead.counted && w.Start > ahead.Start && w.End+overrunBy < ahead.End:
		ahead.counted = true
		c.count++
	}
}
