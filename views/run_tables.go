package views

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"stallwatch/internal/figure"
	"stallwatch/internal/training/goodput"
	"stallwatch/internal/training/runs"
	"stallwatch/views/chart"
)

// A table shows this many ranks before it scrolls. A straggler beyond them is moved to its top.
const ranksInView = 10

// figureTable takes a header and rows, each a name and then figures.
func figureTable(label string, rows [][]string) *table {
	t := &table{label: label}
	for i, row := range rows {
		var cells []cell
		for j, value := range row {
			if cells = append(cells, text(value)); i == 0 {
				t.columns = append(t.columns, column{title: value, isNumber: j > 0})
			}
		}
		if i > 0 {
			t.add(cells...)
		}
	}
	return t
}

func breakdownTable(s *goodput.Summary) *table {
	t := figureTable("Wall time by category", s.BreakdownTable())
	for i, category := range s.Breakdown.Categories()[:len(t.rows)] {
		t.rows[i][0].swatch = chart.CategoryClass(category)
	}
	return t
}

func instant(ns int64) string { return time.Unix(0, ns).UTC().Format("2 Jan 15:04:05") }

func exitCell(code *int) cell {
	c := text(figure.Or(code, strconv.Itoa))
	if code != nil && *code != 0 {
		c.tone = "bad"
	}
	return c
}

func attemptTable(attempts []goodput.Attempt) *table {
	t := newTable("Attempts", "Attempt", "Started (UTC)", "#Ran for", "#Steps", "#Exit code")
	for i, a := range attempts {
		steps := figure.Absent
		if a.FirstStep != nil {
			steps = fmt.Sprintf("%d to %d", *a.FirstStep, *a.LastStep)
		}
		t.add(count(i+1), text(instant(a.StartNS)), text(goodput.Duration(float64(a.EndNS-a.StartNS)/1e9)), text(steps), exitCell(a.ExitCode))
	}
	return t
}

func rankTable(s *goodput.Summary) *table {
	t := newTable("Ranks", "Rank", "Host", "#Goodput", "#Steps kept", "#Mean step", "#Data loading", "#Tokens a second", "#MFU", "#Restarts", "#Exit code")
	straggles := func(k goodput.Rank) bool {
		return slices.ContainsFunc(s.Findings, func(f goodput.Finding) bool { return f.Kind == "straggler" && *f.Rank == k.Number })
	}
	ranks := s.Ranks
	if at := slices.IndexFunc(ranks, straggles); at >= ranksInView {
		ranks = slices.Concat(ranks[at:at+1], ranks[:at], ranks[at+1:])
	}
	for _, k := range ranks {
		number := text(strconv.Itoa(k.Number))
		if straggles(k) {
			number.text, number.tone = number.text+" (straggler)", "warn"
		}
		t.add(number, text(k.Host), text(figure.Percent(k.Goodput)), count(int(k.StepCount)), text(meanStep(k.StepCount, k.AvgStepS)),
			text(figure.Percent(k.Breakdown.Share(goodput.DataLoading))), text(figure.Or(k.TokensPerS, figure.Number)), text(k.MFUText()), count(k.Restarts), exitCell(k.ExitCode))
	}
	return t.withoutEmptyColumns()
}

func metricTable(metrics []goodput.Curve) *table {
	t := newTable("Metrics", "Metric", "#Rank", "#Values", "#Latest", "#Mean", "#Lowest", "#Highest")
	for _, m := range metrics {
		t.add(text(m.Name), count(m.Rank), count(int(m.Whole.Count)),
			text(figure.Number(m.Last)), text(figure.Number(m.Whole.Mean)), text(figure.Number(m.Whole.Min)), text(figure.Number(m.Whole.Max)))
	}
	return t
}

// sampleTable has a row of means for each GPU, or with the prefix "host." for each host.
func sampleTable(samples []goodput.Sample, prefix, label string) *table {
	titles := []string{label}
	own := slices.DeleteFunc(slices.Clone(gauges), func(g gauge) bool { return !strings.HasPrefix(g.name, prefix) })
	for _, g := range own {
		titles = append(titles, "#"+g.title())
	}
	if prefix == "gpu." {
		titles = append(titles, "Throttled by")
	}
	t, rows := newTable(label+" means", titles...), map[string][]cell{}
	for _, sample := range samples {
		if !strings.HasPrefix(sample.Name, prefix) {
			continue
		}
		name := chart.SampleName(sample, true)
		if rows[name] == nil {
			rows[name] = append([]cell{text(name)}, slices.Repeat([]cell{text("")}, len(titles)-1)...)
			t.add(rows[name]...)
		}
		if at := slices.IndexFunc(own, func(g gauge) bool { return g.name == sample.Name }); at >= 0 {
			rows[name][at+1] = text(figure.Number(sample.Whole.Mean * own[at].scale))
		} else if sample.Name == goodput.ThrottleReasons {
			rows[name][len(titles)-1] = throttleCell(sample.Bits)
		}
	}
	return t.withoutEmptyColumns()
}

// throttleCell names those of NVML's reasons that are not idleness or a setting.
func throttleCell(bits int64) cell {
	var names []string
	for _, reason := range []struct {
		mask int64
		name string
	}{{0x4, "power cap"}, {0x8, "hardware slowdown"}, {0x10, "sync boost"}, {0x60, "heat"}, {0x80, "power brake"}} {
		if bits&reason.mask != 0 {
			names = append(names, reason.name)
		}
	}
	if names == nil {
		return text("nothing")
	}
	c := text(strings.Join(names, ", "))
	if bits&0xe8 != 0 {
		c.tone = "warn"
	}
	return c
}

func runTable(entries []runs.Entry) *table {
	t := newTable("Runs", "Run", "Status", "#Goodput", "#Wall time", "#Steps kept", "#Mean step", "#Ranks", "#Restarts", "Last contact", "Findings")
	for _, e := range entries {
		h, share, wall := e.Headline, figure.Absent, figure.Absent
		if h.WallTimeS > 0 {
			share, wall = figure.Percent(h.Goodput), goodput.Duration(h.WallTimeS)
		}
		t.add(cell{text: e.Name, href: RunPath(e.Name)}, cell{text: string(h.Status), tone: statusTone(h.Status)}, text(share), text(wall),
			count(int(h.StepCount)), text(meanStep(h.StepCount, h.AvgStepS)), count(h.RankCount), count(h.Restarts),
			text(moment(e.Contact)), text(findingWord(strings.Join(h.Findings, ", "))))
	}
	return t
}
