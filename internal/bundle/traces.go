package bundle

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"stallwatch/internal/bundle/nsysrep"
	"stallwatch/internal/bundle/read/nsys"
	"stallwatch/internal/bundle/read/torchtrace"
	"stallwatch/internal/bundle/sniff"
	"stallwatch/internal/facts"
	"stallwatch/internal/facts/label"
	"stallwatch/internal/figure"
	"stallwatch/internal/gpu"
	"stallwatch/internal/stats"
)

const (
	topKernels = 10
	// ownerKernels is how many of an owner's kernels can be compared, and detailRows how many a trace's page lists.
	ownerKernels, detailRows = 200, 5000
	day                      = 24 * 3600e9
)

func isTrace(kind facts.Kind) bool {
	return kind == facts.KindTorchTrace || kind == facts.KindNsysReport || kind == facts.KindNsysExport
}

// traceFile is what is kept of a trace until it has an owner.
type traceFile struct {
	facts.Trace
	kernels []gpu.Total
	detail  []byte
}

// record reads any kind of trace. With an error, what came before it is there.
func (o Options) record(ctx context.Context, e *entry, file sniff.File, into *gpu.Recording) error {
	if file.Kind != facts.KindTorchTrace {
		return o.recordNsys(ctx, file, into)
	}
	damage, err := torchtrace.Read(file, into)
	if damage.Skipped > 0 {
		e.warn("skipped %s of damaged JSON, %d of them known to be GPU work; the rest was read", figure.Plural(damage.Skipped, "piece"), damage.SkippedGPU)
	}
	if damage.CutShort && err == nil {
		e.warn("the trace is cut short; the events before the cut were read")
	}
	return err
}

func (o Options) recordNsys(ctx context.Context, file sniff.File, into *gpu.Recording) error {
	program, name := "", "export.sqlite"
	if file.Kind == facts.KindNsysReport {
		var err error
		if program, err = nsysrep.Find(o.Nsys); err != nil {
			return err
		}
		name = "report.nsys-rep"
	}
	return o.onDisk(file, name, func(stored, scratch string) error {
		if program != "" {
			export := path.Join(scratch, "export.sqlite")
			converting, cancel := context.WithTimeout(ctx, nsys.Patience)
			defer cancel()
			if err := nsysrep.Convert(converting, program, stored, export); err != nil {
				return err
			}
			stored = export
		}
		return nsys.ReadExport(ctx, stored, into)
	})
}

func (o Options) readTrace(ctx context.Context, e *entry, file sniff.File) error {
	recording := gpu.NewRecording()
	err := o.record(ctx, e, file, recording)
	switch {
	case errors.Is(err, nsys.ErrOtherDatabase):
		e.Kind = facts.KindOther
		return nil
	case e.Kind == facts.KindSQLite:
		e.Kind = facts.KindNsysExport
	}
	e.trace = &traceFile{Trace: facts.Trace{Path: e.Path, Kind: e.Kind, Rank: cmp.Or(recording.Rank, label.Rank(e.Path))}}
	if e.Kind == facts.KindNsysReport && err != nil && !isOurs(err) {
		e.warn("was not opened: %v. Add its export to the bundle: nsys export --type sqlite %s", err, shellWord(path.Base(e.Path)))
		return nil
	}
	// Tables are read one after another, so half an export would show false idle time.
	if e.Kind != facts.KindTorchTrace && err != nil {
		return err
	}

	profile := recording.Profile(o.Attachments)
	warnOfOddTimes(e, recording.Dropped, profile.Devices)
	return cmp.Or(e.trace.keep(profile, o.Attachments), err)
}

// shellWord quotes a name in a command that someone may paste.
func shellWord(name string) string {
	return "'./" + strings.ReplaceAll(name, "'", `'\''`) + "'"
}

func warnOfOddTimes(e *entry, dropped int, devices []gpu.Device) {
	if dropped > 0 {
		e.warn("dropped %s with an impossible time, such as a start of 0 or a negative duration", figure.Plural(dropped, "GPU event"))
	}
	for _, d := range devices {
		if d.Overruns > 0 {
			e.warn("on GPU %d, a kernel outlasts later ones on its own stream (%s); durations were not clipped, so busy time may be too high", d.ID, figure.Plural(d.Overruns, "time"))
		}
		if d.Span > day {
			e.warn("the events of GPU %d span %s days, so some of their times must be wrong", d.ID, figure.Number(float64(d.Span)/day))
		}
	}
}

func (t *traceFile) keep(profile gpu.Profile, detail bool) (err error) {
	t.Opened = true
	var steps []float64
	for _, step := range profile.Steps {
		steps = append(steps, float64(step.Length)/1e9)
	}
	t.Steps, profile.Steps = stats.Summarise(steps), first(profile.Steps, detailRows)

	kernels := gpu.Totals{}
	for i, d := range profile.Devices {
		for _, kernel := range d.Kernels {
			kernels.Add(kernel.Name, kernel)
		}
		profile.Devices[i].Kernels = first(d.Kernels, detailRows)
		d.Kernels, d.Bins = first(d.Kernels, topKernels), nil
		t.Devices = append(t.Devices, d)
	}
	t.kernels = first(kernels.Sorted(), 2*ownerKernels)
	if detail {
		t.detail, err = facts.Pack(profile)
	}
	return err
}

// first copies, so that the rest can be freed.
func first[T any](items []T, n int) []T { return slices.Clone(items[:min(len(items), n)]) }

func (a *analysis) addTraces(entries []*entry, owners owners) {
	stem := func(file string) string {
		file = strings.TrimSuffix(file, ".gz")
		return strings.TrimSuffix(file, path.Ext(file))
	}
	exported := map[string]bool{}
	for _, e := range entries {
		if e.Kind == facts.KindNsysExport && e.trace.Opened {
			exported[stem(e.Path)] = true
		}
	}
	kernels := map[facts.Owner]gpu.Totals{}
	for _, e := range entries {
		t := e.trace
		if t == nil {
			continue
		}
		if e.Kind == facts.KindNsysReport && exported[stem(e.Path)] {
			t, e.warnings = &traceFile{Trace: facts.Trace{Path: e.Path, Kind: e.Kind}}, nil
		}
		claim := owners.Of(e.Path)
		t.Owner, t.Instance, t.Idle = claim.Owner, claim.Instance, claim.Idle
		if t.detail != nil {
			a.Attachments[facts.TraceName(len(a.Traces))] = t.detail
		}
		a.Traces = append(a.Traces, t.Trace)
		if t.Idle || len(t.kernels) == 0 {
			continue
		}
		if kernels[t.Owner] == nil {
			kernels[t.Owner] = gpu.Totals{}
		}
		for _, kernel := range t.kernels {
			kernels[t.Owner].Add(kernel.Name, kernel)
		}
	}
	for _, o := range slices.SortedFunc(maps.Keys(kernels), facts.CompareOwners) {
		a.Kernels = append(a.Kernels, facts.Kernels{Owner: o, Totals: first(kernels[o].Sorted(), ownerKernels)})
	}
}
