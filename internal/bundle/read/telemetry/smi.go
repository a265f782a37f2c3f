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
	id      int            // a UUID or a bus address, where there is no index
	time    []int          // date and time, in one column or two
	ids     map[string]int // numbers the ids in order of appearance
}

// newTable finds each measure under the first of its names that the header has. It returns nil for no header of nvidia-smi's.
func newTable(names []string, split func([]byte) []string, measures [facts.Measures][]string) *table {
	find := func(wanted ...string) int {
		for _, name := range wanted {
			if at := slices.Index(names, name); at >= 0 {
				return at
			}
		}
		return -1
	}
	t := &table{
		split: split,
		width: len(names),
		index: find("index", "gpu"),
		id:    find("uuid", "gpu_uuid", "pci.bus_id", "gpu_bus_id", "serial"),
		ids:   map[string]int{},
	}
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
		cells.Comma = separator
		cells.LazyQuotes = true
		cells.TrimLeadingSpace = separator != '\t'
		record, _ := cells.Read() // a bad line has the wrong number of cells
		return record
	}
	names := split(line)
	for i, cell := range names {
		name, _, _ := strings.Cut(cell, "[")
		names[i] = strings.ToLower(strings.TrimSpace(name))
		// A script's command line has the same words, but no header has spaces or options in a name.
		if strings.ContainsAny(names[i], "=\\$") || strings.Contains(names[i], "--") {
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

func (t *table) read(p *parser, line []byte) {
	if line[0] == '#' || len(bytes.Trim(line, ",; \t\"")) == 0 {
		return // dmon's line of units, or a spreadsheet's empty row
	}
	cells := t.split(line)
	gpu, ok := t.gpuOf(cells)
	if !ok {
		p.Faults.Add(p.line, faultRow)
		return
	}
	sample := emptySample()
	for m, at := range t.measure {
		if at < 0 {
			continue
		}
		sample.Values[m], ok = parseCell(cells[at])
		if !ok {
			p.Faults.Add(p.line, faultValue)
		}
	}
	var stamp []byte
	for _, at := range t.time {
		stamp = append(append(stamp, cells[at]...), ' ')
	}
	sample.Stamp = logtime.Find(stamp)
	series := p.series(parsed.SampleSource{GPU: gpu})
	if series != nil {
		series.Samples = append(series.Samples, sample)
	}
}

// gpuOf fails if the cells are no row of this table.
func (t *table) gpuOf(cells []string) (gpu int, ok bool) {
	switch {
	case len(cells) != t.width:
		return 0, false
	case t.index >= 0:
		index, _ := parseCell(cells[t.index])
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

// parseCell decodes a cell such as "33.09 W". One that says that there is no value is NaN, and ok.
func parseCell(cell string) (value float64, ok bool) {
	cell = strings.TrimSpace(cell)
	if cell == "" || cell == "-" || cell[0] == '[' || strings.EqualFold(cell, "N/A") {
		return math.NaN(), true
	}
	digits := strings.TrimRight(cell, "%WMHz \u00a0")
	// nvidia-smi prints two decimals at most, so a spreadsheet's "1.980" or "1 980" is 1980.
	const marks = ",. \u00a0\u202f"
	if strings.IndexAny(digits, marks) == 1 && digits[0] != '0' {
		if rest := strings.TrimLeft(digits[1:], marks); len(rest) == 3 {
			digits = digits[:1] + rest
		}
	}
	value, err := strconv.ParseFloat(strings.Replace(digits, ",", ".", 1), 64)
	if err != nil || !isPlausible(value) {
		return math.NaN(), false
	}
	return value, true
}
