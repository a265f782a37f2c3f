package telemetry

import (
	"bytes"
	"encoding/csv"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"stallwatch/internal/bundle/logtime"
	"stallwatch/internal/bundle/parsed"
	"stallwatch/internal/facts"
)

// table is the layout of nvidia-smi's rows. Columns are found by name, since the user and the driver choose them.
type table struct {
	split   func(line []byte) []string
	width   int
	measure [facts.Measures]int // -1 where there is no such column
	index   int
	id      int   // a UUID or a bus address, where there is no index
	time    []int // date and time, in one column or two
	ids     map[string]int
}

func newTable(names []string, split func([]byte) []string, measures [facts.Measures][]string) *table {
	find := func(wanted ...string) int {
		for _, name := range wanted {
			if at := slices.Index(names, name); at >= 0 {
				return at
			}
		}
		return -1
	}
	t := &table{split: split, width: len(names), index: find("index", "gpu"), id: find("uuid", "gpu_uuid", "pci.bus_id", "gpu_bus_id", "serial"), ids: map[string]int{}}
	for m, wanted := range measures {
		t.measure[m] = find(wanted...)
	}
	t.time = slices.DeleteFunc([]int{find("timestamp", "date"), find("time")}, func(at int) bool { return at < 0 })
	if slices.Max(t.measure[:]) < 0 && find("memory.used", "temperature.gpu") < 0 {
		return nil
	}
	return t
}

// csvHeader recognises `nvidia-smi --query-gpu --format=csv`, also after a spreadsheet has saved it.
func csvHeader(line []byte) *table {
	if len(line) == 0 || (line[0] >= '0' && line[0] <= '9') || !bytes.Contains(line, []byte(".")) {
		return nil
	}
	separator := slices.MaxFunc([]rune{',', ';', '\t'}, func(a, b rune) int {
		return bytes.Count(line, []byte{byte(a)}) - bytes.Count(line, []byte{byte(b)})
	})
	split := func(line []byte) []string {
		if bytes.IndexByte(line, '"') < 0 {
			return strings.Split(string(line), string(separator))
		}
		cells := csv.NewReader(bytes.NewReader(line))
		cells.Comma, cells.LazyQuotes, cells.TrimLeadingSpace = separator, true, separator != '\t'
		record, _ := cells.Read() // a bad line has the wrong number of cells
		return record
	}
	names := split(line)
	for i, cell := range names {
		name, _, _ := strings.Cut(cell, "[")
		// A script's command line has the same words, but no header has spaces or options in a name.
		if names[i] = strings.ToLower(strings.TrimSpace(name)); strings.ContainsAny(names[i], "=\\$") || strings.Contains(names[i], "--") {
			return nil
		}
	}
	return newTable(names, split, [facts.Measures][]string{
		facts.Utilization: {"utilization.gpu"},
		facts.Power:       {"power.draw", "power.draw.average", "power.draw.instant"},
		facts.Clock:       {"clocks.current.sm", "clocks.sm", "clocks.current.graphics", "clocks.gr"},
	})
}

// dmonHeader recognises `nvidia-smi dmon`. Its sibling pmon has a row for each process instead.
func dmonHeader(line []byte) *table {
	rest, isComment := bytes.CutPrefix(line, []byte("#"))
	if !isComment {
		return nil
	}
	split := func(line []byte) []string {
		return strings.FieldsFunc(string(line), func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	}
	names := split(bytes.ToLower(rest))
	if at := slices.Index(names, "gpu"); at < 0 || at > 2 || slices.Contains(names, "pid") {
		return nil
	}
	return newTable(names, split, [facts.Measures][]string{facts.Utilization: {"sm"}, facts.Power: {"pwr"}, facts.Clock: {"pclk"}})
}

func (t *table) read(r *reader, line []byte) {
	if line[0] == '#' || len(bytes.Trim(line, ",; \t\"")) == 0 {
		return // dmon's line of units, or a spreadsheet's empty row
	}
	cells := t.split(line)
	gpu, ok := facts.UnknownGPU, len(cells) == t.width
	if ok {
		gpu, ok = t.gpuOf(cells)
	}
	if !ok {
		r.Faults.Add(r.line, faultRow)
		return
	}
	sample := emptySample()
	for m, at := range t.measure {
		if at < 0 {
			continue
		}
		if sample.Values[m], ok = reading(cells[at]); !ok {
			r.Faults.Add(r.line, faultValue)
		}
	}
	var stamp []byte
	for _, at := range t.time {
		stamp = append(append(stamp, cells[at]...), ' ')
	}
	sample.Stamp = logtime.Find(stamp)
	if series := r.series(parsed.SampleSource{GPU: gpu}); series != nil {
		series.Samples = append(series.Samples, sample)
	}
}

func (t *table) gpuOf(cells []string) (gpu int, ok bool) {
	switch {
	case t.index >= 0:
		index, _ := reading(cells[t.index])
		return int(index), index == math.Trunc(index)
	case t.id >= 0:
		id := strings.TrimSpace(cells[t.id])
		if _, known := t.ids[id]; !known && len(t.ids) <= maxSources {
			t.ids[id] = len(t.ids)
		}
		gpu, ok = t.ids[id]
		return gpu, ok
	}
	return facts.UnknownGPU, true
}

// reading decodes a cell such as "33.09 W". One that says that there is no value is NaN, and ok.
func reading(cell string) (value float64, ok bool) {
	cell = strings.TrimSpace(cell)
	if cell == "" || cell == "-" || cell[0] == '[' || strings.EqualFold(cell, "N/A") {
		return math.NaN(), true
	}
	digits := strings.TrimRight(cell, "%WMHz \u00a0")
	// nvidia-smi prints two decimals at most, so three digits after a mark are thousands.
	if at := strings.IndexAny(digits, ",. \u00a0\u202f"); at > 0 {
		if last := strings.TrimLeft(digits[at:], ",. \u00a0\u202f"); len(last) == 3 && at == 1 && digits[0] != '0' {
			digits = digits[:at] + last
		}
	}
	value, err := strconv.ParseFloat(strings.Replace(digits, ",", ".", 1), 64)
	if err != nil || !plausible(value) {
		return math.NaN(), false
	}
	return value, true
}
