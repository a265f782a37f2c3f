package report

import (
	"path"

	"stallwatch/internal/facts"
	"stallwatch/internal/gpu"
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
	Steps      *Steps     `json:"steps"`
	Devices    []Device   `json:"devices"`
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
}

// Total is the summed duration of a kernel, a family or a collective.
type Total struct {
	Name    string  `json:"name"`
	Count   int     `json:"count"`
	TotalUS float64 `json:"total_us"`
	Bytes   *int64  `json:"bytes"`
}

// Gap is a stretch in which a GPU did nothing.
type Gap struct {
	StartUS    float64 `json:"start_us"`
	DurationUS float64 `json:"duration_us"`
	HostOp     Label   `json:"host_op"`
}

func micros(ns int64) float64 { return float64(ns) / 1000 }

// NewDevice puts a device's analysis into the report's terms.
func NewDevice(d gpu.Device) Device {
	totals := func(from []gpu.Total) []Total {
		all := []Total{}
		for _, t := range from {
			total := Total{Name: t.Name, Count: t.Count, TotalUS: micros(t.Time)}
			if t.Bytes > 0 {
				total.Bytes = &t.Bytes
			}
			all = append(all, total)
		}
		return all
	}
	device := Device{
		Device: d.ID, Name: Label(d.Name), KernelCount: d.KernelCount,
		SpanUS: micros(d.Span), BusyUS: micros(d.Span - d.Idle), IdleUS: micros(d.Idle),
		ComputeUS: micros(d.Compute), CommUS: micros(d.Comm), ExposedCommUS: micros(d.ExposedComm), ExposedMemoryUS: micros(d.ExposedMemory),
		TopKernels: totals(d.Kernels), Families: totals(d.Families), Collectives: totals(d.Collectives), Gaps: []Gap{},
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

	profiles := map[facts.Owner]*profile{}
	for o, traces := range byOwner {
		profiles[o] = newProfile(traces, r.waitsByPath)
	}
	for _, k := range f.Kernels {
		if profiles[k.Owner] != nil {
			profiles[k.Owner].kernels = k.Totals
		}
	}
	for i, g := range r.Groups {
		r.Groups[i].profile = forGroup(profiles, &g)
	}
}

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
