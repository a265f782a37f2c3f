package rundoc

import (
	"fmt"
	"slices"
	"strings"

	"stallwatch/internal/figure"
	"stallwatch/internal/present"
	"stallwatch/internal/training/goodput"
)

// Gauge is a kind of sample that has a column and a chart.
type Gauge struct {
	// Name is that of its records, and Title that of its column and its axis.
	Name, Title, Question string
	// Scale turns a record's value into the title's unit.
	Scale float64
}

// Gauges lists them.
var Gauges = []Gauge{
	{"gpu.utilization_pct", "Utilisation (%)", "How busy were the GPUs?", 1},
	{"gpu.memory_used_bytes", "Memory (GB)", "How much GPU memory was in use?", 1e-9},
	{"gpu.power_w", "Power (W)", "How much power did the GPUs draw?", 1},
	{"gpu.sm_clock_mhz", "SM clock (MHz)", "Did the GPUs' clocks hold?", 1},
	{"host.cpu_pct", "CPU (%)", "How busy were the hosts' CPUs?", 1},
	{"host.memory_used_bytes", "Memory (GB)", "How much host memory was in use?", 1e-9},
	{"host.pressure_cpu_pct", "CPU pressure (%)", "How often did tasks wait for a CPU?", 1},
	{"host.pressure_memory_pct", "Memory pressure (%)", "How often did tasks wait for memory?", 1},
	{"host.pressure_io_pct", "I/O pressure (%)", "How often did tasks wait for storage?", 1},
}

// ID is that of the section with its chart.
func (g Gauge) ID() string { return strings.NewReplacer(".", "-", "_", "-").Replace(g.Name) }

// SampleName names the GPU or the host that a sample is of.
func SampleName(s goodput.Sample, withHost bool) string {
	const shownOfUUID = len("GPU-12345678")
	name := fmt.Sprintf("GPU %d", s.GPU)
	if s.UUID != "" {
		name = fmt.Sprintf("%.*s", shownOfUUID, s.UUID)
	}
	switch {
	case s.GPU < 0 && s.Host == "":
		return "host"
	case s.GPU < 0:
		return s.Host
	case withHost && s.Host != "":
		return s.Host + " " + name
	}
	return name
}

// hardware is the means, and a section for each gauge's chart.
func hardware(detail *goodput.Detail) []present.Section {
	sections := []present.Section{{
		ID: "gpus", Title: "How did the hardware do?", Intro: "Means over the run.", In: present.Page,
		Tables: present.Tables(meansTable(detail.Samples, "gpu", "GPU"), meansTable(detail.Samples, "host", "Host")),
	}}
	for _, g := range Gauges {
		sections = append(sections, present.Section{ID: g.ID(), Title: g.Question, In: present.Page})
	}
	return sections
}

// meansTable has a row for each GPU or each host, as the first part of the samples' names says.
func meansTable(samples []goodput.Sample, part, title string) *present.Table {
	gauges := slices.DeleteFunc(slices.Clone(Gauges), func(g Gauge) bool { return !strings.HasPrefix(g.Name, part+".") })
	table := present.NewTable(part+"-means", title+" means", title)
	for _, g := range gauges {
		table.AddColumns(0, "#"+g.Title)
	}
	if part == "gpu" {
		table.AddColumns(0, "Throttled by")
	}
	rowOf := map[string][]present.Cell{}
	for _, sample := range samples {
		if !strings.HasPrefix(sample.Name, part+".") {
			continue
		}
		name := SampleName(sample, true)
		if rowOf[name] == nil {
			table.Add(present.Name(name))
			rowOf[name] = table.Rows[len(table.Rows)-1]
		}
		row := rowOf[name]
		if at := slices.IndexFunc(gauges, func(g Gauge) bool { return g.Name == sample.Name }); at >= 0 {
			row[1+at] = present.Number(figure.AsNumber, sample.Whole.Mean*gauges[at].Scale)
		} else if sample.Name == goodput.ThrottleReasons {
			row[len(row)-1] = throttling(sample.Bits)
		}
	}
	return table
}

// throttleReasons are those of NVML's bits that are not idleness or a setting. A busy GPU meets its power cap by design.
var throttleReasons = []struct {
	mask    int64
	name    string
	isFault bool
}{
	{0x4, "power cap", false},
	{0x8, "hardware slowdown", true},
	{0x10, "sync boost", false},
	{0x60, "heat", true},
	{0x80, "power brake", true},
}

func throttling(bits int64) present.Cell {
	var names []string
	var tone present.Tone
	for _, reason := range throttleReasons {
		if bits&reason.mask == 0 {
			continue
		}
		names = append(names, reason.name)
		if reason.isFault {
			tone = present.Warn
		}
	}
	if names == nil {
		return present.Name("nothing")
	}
	return present.Name(strings.Join(names, ", ")).Toned(tone)
}
