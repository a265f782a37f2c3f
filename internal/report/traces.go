package report

import (
	"cmp"
	"path"
	"slices"

	"stallwatch/internal/facts"
	"stallwatch/internal/facts/label"
	"stallwatch/internal/gpu"
	"stallwatch/internal/stats"
)

// Trace is a profile in the bundle.
type Trace struct {
	Path       string     `json:"path"`
	Kind       facts.Kind `json:"kind"`
	Deployment Label      `json:"deployment"`
	Scenario   Label      `json:"scenario"`
	Instance   Label      `json:"instance"`
	Idle       bool       `json:"idle_instance"`
	Rank       *int       `json:"rank"`
	Opened     bool       `json:"opened"`
	// Unread says why the file may hold GPU work that was not counted.
	Unread    Label      `json:"unread"`
	Steps     *Steps     `json:"steps"`
	Operators []Operator `json:"operators"`
	Devices   []Device   `json:"devices"`

	facts *facts.Trace
	index int
}

// Steps are the times of a trace's marked iterations.
type Steps struct {
	Count int     `json:"count"`
	MeanS float64 `json:"mean_s"`
	P50S  float64 `json:"p50_s"`
	MaxS  float64 `json:"max_s"`
}

// Device is where one GPU's time went, in microseconds.
type Device struct {
	Device          int     `json:"device"`
	Name            Label   `json:"name"`
	KernelCount     int     `json:"kernel_count"`
	SpanUS          float64 `json:"span_us"`
	BusyUS          float64 `json:"busy_us"`
	IdleUS          float64 `json:"idle_us"`
	ComputeUS       float64 `json:"compute_us"`
	CommUS          float64 `json:"comm_us"`
	ExposedCommUS   float64 `json:"exposed_comm_us"`
	ExposedMemoryUS float64 `json:"exposed_memory_us"`
	TopKernels      []Total `json:"top_kernels"`
	Families        []Total `json:"families"`
	Collectives     []Total `json:"collectives"`
	Gaps            []Gap   `json:"gaps"`
	// IdleCauses is null in a report that release 0.1.0 read, and CommWaitUS where ranks cannot be matched.
	IdleCauses *IdleCauses `json:"idle_causes"`
	CommWaitUS *float64    `json:"comm_wait_us"`
	// IdleHostOps and IdleReasons both divide the time for which the GPU waited for the host.
	IdleHostOps []Total    `json:"idle_host_ops"`
	IdleReasons []Total    `json:"idle_reasons"`
	Shapes      []Operator `json:"shapes"`
	Annotations []Total    `json:"annotations"`
	PeakTFLOPS  *float64   `json:"peak_tflops"`
}

// IdleCauses add up to a device's idle time.
type IdleCauses struct {
	LateLaunchUS float64 `json:"late_launch_us"`
	InLaunchUS   float64 `json:"in_launch_us"`
	QueuedUS     float64 `json:"queued_us"`
	UnknownUS    float64 `json:"unknown_us"`
}

// Total is the summed duration of whatever has one name.
type Total struct {
	Name    string  `json:"name"`
	Count   int     `json:"count"`
	TotalUS float64 `json:"total_us"`
	Bytes   *int64  `json:"bytes"`
	// These are of a collective. Unless WaitUS is known, the bandwidth is a lower bound, since its time includes waiting.
	WaitUS  *float64 `json:"wait_us,omitempty"`
	BusGBps *float64 `json:"bus_gb_per_s,omitempty"`
}

// NewTotal puts a total into the report's terms.
func NewTotal(t gpu.Total) Total {
	total := Total{Name: t.Name, Count: t.Count, TotalUS: micros(t.Time), WaitUS: optionalMicros(t.Wait), BusGBps: stats.Finite(t.BusBytes / float64(t.BusTime))}
	if t.Bytes > 0 {
		total.Bytes = &t.Bytes
	}
	return total
}

// Gap is a stretch in which a GPU did nothing.
type Gap struct {
	StartUS    float64 `json:"start_us"`
	DurationUS float64 `json:"duration_us"`
	HostOp     Label   `json:"host_op"`
}

func micros(ns int64) float64 { return float64(ns) / 1000 }

func optionalMicros(ns *int64) *float64 {
	if ns == nil {
		return nil
	}
	return new(micros(*ns))
}

// NewDevice puts a device's analysis into the report's terms.
func NewDevice(d gpu.Device) Device {
	totals := func(from []gpu.Total) []Total {
		all := []Total{}
		for _, t := range from {
			all = append(all, NewTotal(t))
		}
		return all
	}
	device := Device{
		Device: d.ID, Name: Label(d.Name), KernelCount: d.KernelCount,
		SpanUS: micros(d.Span), BusyUS: micros(d.Span - d.Idle), IdleUS: micros(d.Idle),
		ComputeUS: micros(d.Compute), CommUS: micros(d.Comm), ExposedCommUS: micros(d.ExposedComm), ExposedMemoryUS: micros(d.ExposedMemory),
		TopKernels: totals(d.Kernels), Families: totals(d.Families), Collectives: totals(d.Collectives), Gaps: []Gap{},
		CommWaitUS: optionalMicros(d.CommWait), IdleHostOps: totals(d.LateHostOps), IdleReasons: []Total{}, Shapes: []Operator{}, Annotations: totals(d.Annotations),
	}
	if c := d.IdleCauses; c != nil {
		device.IdleCauses = &IdleCauses{micros(c.LateLaunch), micros(c.InLaunch), micros(c.Queued), micros(c.Unknown)}
	}
	for _, delay := range d.Delays {
		device.IdleReasons = append(device.IdleReasons, Total{Name: reasons[delay.Reason].key, Count: delay.Count, TotalUS: micros(delay.Time)})
	}
	peak := gpu.PeakTFLOPS(d.Name)
	if peak > 0 {
		device.PeakTFLOPS = &peak
	}
	for _, shape := range d.Shapes {
		device.Shapes = append(device.Shapes, NewOperator(shape.Total, shape.Shapes, peak))
	}
	for _, gap := range d.Gaps {
		device.Gaps = append(device.Gaps, Gap{micros(gap.Start), micros(gap.Length), Label(gap.HostOp)})
	}
	return device
}

// GPUCauses are the four parts of a device's span, in the order of Shares.
var GPUCauses = [4]CauseKind{Compute, Communication, Memory, Host}

func (d Device) parts() [4]float64 {
	return [4]float64{d.ComputeUS, d.ExposedCommUS, d.ExposedMemoryUS, d.IdleUS}
}

// Shares divide the span into GPUCauses. They are all 0 for a span of no length.
func (d Device) Shares() [4]float64 { return sharesOf(d.parts()) }

func sharesOf(parts [4]float64) [4]float64 {
	span := parts[0] + parts[1] + parts[2] + parts[3]
	for i := 0; i < len(parts) && span > 0; i++ {
		parts[i] /= span
	}
	return parts
}

func (r *Report) addTraces(f *facts.Facts) {
	r.Traces = make([]Trace, len(f.Traces))
	byOwner := map[facts.Owner][]*Trace{}
	for i, t := range f.Traces {
		trace := &r.Traces[i]
		*trace = Trace{
			Path: t.Path, Kind: t.Kind, Deployment: Label(t.Deployment), Scenario: Label(t.Scenario), Instance: Label(t.Instance),
			Idle: t.Idle, Rank: t.Rank, Opened: t.Opened, Devices: []Device{},
			Unread: Label(t.Unread), Operators: []Operator{}, facts: &f.Traces[i], index: i,
		}
		peak := commonPeak(t.Devices)
		for _, operator := range t.Operators {
			trace.Operators = append(trace.Operators, NewOperator(operator, "", peak))
		}
		if t.Steps != nil {
			trace.Steps = &Steps{Count: t.Steps.N, MeanS: t.Steps.Mean, P50S: t.Steps.P50, MaxS: t.Steps.Max}
		}
		for _, d := range t.Devices {
			trace.Devices = append(trace.Devices, NewDevice(d))
		}
		if !t.Idle {
			byOwner[t.Owner] = append(byOwner[t.Owner], trace)
		}
	}
	r.Waits = findWaits(r.Traces)
	r.waitsByPath = map[string][]Wait{}
	for _, w := range r.Waits {
		r.waitsByPath[w.Path] = append(r.waitsByPath[w.Path], w)
	}

	r.addProfiles(f, byOwner)
}

func (r *Report) addProfiles(f *facts.Facts, byOwner map[facts.Owner][]*Trace) {
	r.hostLoads = hostLoads(f)
	r.profiles = map[facts.Owner]*profile{}
	for o, traces := range byOwner {
		if p := newProfile(traces, r.waitsByPath); p != nil {
			p.hostLoad = cmp.Or(r.hostLoads[o], r.hostLoads[facts.Owner{Deployment: o.Deployment}])
			r.profiles[o] = p
		}
	}
	for _, k := range f.Kernels {
		if p := r.profiles[k.Owner]; p != nil {
			p.kernels = k.Totals
		}
	}
	for i, operators := range f.Operators {
		if p := r.profiles[operators.Owner]; p != nil {
			p.operators = &f.Operators[i]
		}
	}
	for i, g := range r.Groups {
		r.Groups[i].profile = forGroup(r.profiles, &g)
		r.Groups[i].hostLoad = forGroup(r.hostLoads, &g)
	}
}

// TracedDeployments are those that have traces with GPU work, in the order of their names.
func (r *Report) TracedDeployments() (names []string) {
	for o := range r.profiles {
		if o.Deployment != "" {
			names = append(names, o.Deployment)
		}
	}
	slices.SortFunc(names, label.Natural)
	return slices.Compact(names)
}

// Index is the trace's place in the report.
func (t *Trace) Index() int { return t.index }

// StoredDevice is what the facts have of Devices[at].
func (t *Trace) StoredDevice(at int) *gpu.Device { return &t.facts.Devices[at] }

// forGroup finds what belongs to a group's scenario, else what belongs to its deployment and no scenario.
func forGroup[T any](byOwner map[facts.Owner]*T, g *Group) *T {
	if own := byOwner[g.facts.Owner]; own != nil {
		return own
	}
	return byOwner[facts.Owner{Deployment: g.Deployment}]
}

// DeviceName tells a traced device from the others in a chart's row.
func (r *Report) DeviceName(t *Trace, d Device) string {
	name := r.Short(string(t.Deployment))
	if name == "" {
		return peer{t, d}.name() + " · " + path.Base(t.Path)
	}
	if t.Instance != "" {
		name += " · instance " + string(t.Instance)
	}
	return name + " · " + peer{t, d}.name()
}
