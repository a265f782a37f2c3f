package render

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"stallwatch/internal/figure"
	"stallwatch/internal/report"
)

func bucketsJSON(w io.Writer, r *report.Report, _ Attachments) error {
	var rows []report.BucketRow
	for _, b := range r.Manifests[0].Buckets {
		rows = append(rows, b.BucketRow)
	}
	return JSON(w, rows)
}

func hours(h float64) string {
	whole, tenth, _ := strings.Cut(strconv.FormatFloat(h, 'f', 1, 64), ".")
	n, _ := strconv.Atoi(whole) // it parses what it wrote
	return figure.Count(n) + "." + tenth
}

// Padding writes a padding_pct.
func Padding(pct *float64) string {
	return figure.Or(pct, func(pct float64) string { return figure.Percent(pct / 100) })
}

// bucketText has a fixed layout, which scripts may cut by column.
func bucketText(b *strings.Builder, m *report.Manifest) {
	const layout = "%10s | %12s | %7s | %10s | %7s | %6s\n"
	rule := strings.Repeat("-", 67) + "\n"
	fmt.Fprintf(b, "\nBuckets of %s\n  Total rows: %s\n", figure.Printable(m.Path), figure.Count(m.TotalRows))
	if m.Outside > 0 {
		fmt.Fprintf(b, "  Rows outside %s-%ss range (excluded): %s\n", report.Edge(m.Edges[0]), report.Edge(m.Edges[len(m.Edges)-1]), figure.Count(m.Outside))
	}
	fmt.Fprintf(b, "\n"+rule+layout+rule, "Bucket", "Count", "%", "Hours", "MaxDur", "uBatch")
	var total report.BucketRow
	sizes := table{title: "Padding and batch sizes", header: []string{"bucket", "padding", "for " + report.Edge(m.BudgetS) + " s a batch", "measured"}}
	for _, row := range m.Buckets {
		fmt.Fprintf(b, layout, row.Bucket, figure.Count(row.Count), fmt.Sprintf("%.2f%%", row.Percentage), hours(row.TotalHours), report.Edge(row.MaxDurationS)+"s", strconv.Itoa(row.FormulaSize))
		total.Count, total.Percentage, total.TotalHours = total.Count+row.Count, total.Percentage+row.Percentage, total.TotalHours+row.TotalHours
		sizes.add(row.Bucket, Padding(row.PaddingPct), figure.Count(row.BudgetSize), figure.Or(row.MeasuredSize, figure.Count))
	}
	fmt.Fprintf(b, rule+layout+rule, "TOTAL", figure.Count(total.Count), fmt.Sprintf("%.2f%%", total.Percentage), hours(total.TotalHours), "", "")
	sizes.write(b)
	if len(m.BestEdges) > 0 {
		fmt.Fprintf(b, "  --buckets %s would pad %s.\n", report.EdgeList(m.BestEdges), Padding(m.BestPaddingPct))
	}
	for _, note := range m.Notes {
		b.WriteString("  " + figure.Printable(note) + "\n")
	}
}

func markdownBuckets(b *strings.Builder, r *report.Report) {
	// Beside a benchmark, a manifest is not what the thread is about.
	if len(r.Manifests) == 0 || len(r.Groups) > 0 {
		return
	}
	m := r.Manifests[0]
	fmt.Fprintf(b, "\n| Bucket | Rows | Hours | Padding | Formula | For %s s | Measured |\n|---|--:|--:|--:|--:|--:|--:|\n", report.Edge(m.BudgetS))
	for _, row := range m.Buckets {
		fmt.Fprintf(b, "| %s | %s | %s | %s | %d | %d | %s |\n", row.Bucket, figure.Count(row.Count), hours(row.TotalHours), Padding(row.PaddingPct), row.FormulaSize, row.BudgetSize, figure.Or(row.MeasuredSize, figure.Count))
	}
	fmt.Fprintf(b, "\n%s\n", escape(strings.Join(m.Notes, " ")))
}

// Settings are a manifest's buckets as a data loader takes them.
type Settings struct{ NeMo, Lhotse, Note string }

// LoaderSettings uses the measured batch sizes if every bucket has one, else those of the budget.
func LoaderSettings(m *report.Manifest) Settings {
	measured := !slices.ContainsFunc(m.Buckets, func(b report.Bucket) bool { return b.MeasuredSize == nil })
	var ends, sizes []string
	onEdges, budget := 0, math.Inf(1)
	for _, b := range m.Buckets {
		// Lhotse, and NeMo through it, put a row on an edge in the lower bucket. A microsecond less puts it where it is here.
		end, size := b.MaxDurationS, b.BudgetSize
		if on := m.Distribution.At(end); on > 0 {
			end, onEdges = math.Round(end*1e6-1)/1e6, onEdges+on
		}
		if measured {
			size = *b.MeasuredSize
		}
		ends, sizes = append(ends, report.Edge(end)), append(sizes, strconv.Itoa(size))
		budget = min(budget, math.Floor(float64(size)*b.MaxDurationS))
	}
	s := Settings{Note: "Batch sizes are the measured ones."}
	if !measured {
		s.Note, budget = "Batch sizes are those of the budget.", m.BudgetS
	}
	if slices.Contains(sizes, "0") {
		s.Note += " A size of 0 means that not even one row fits: lower the last edge."
	}
	if onEdges > 0 {
		s.Note += fmt.Sprintf(" Lhotse puts a row that is exactly on an edge in the lower bucket, so for %s the edges are a microsecond less.", figure.Plural(onEdges, "such row"))
	}
	first, last := report.Edge(m.Edges[0]), len(ends)-1
	s.NeMo = fmt.Sprintf("use_lhotse: true\nuse_bucketing: true\nnum_buckets: %d\nbucket_duration_bins: [%s]\nbucket_batch_size: [%s]\nmin_duration: %s\nmax_duration: %s",
		len(ends), strings.Join(ends, ", "), strings.Join(sizes, ", "), first, ends[last])
	s.Lhotse = fmt.Sprintf("sampler = DynamicBucketingSampler(\n    cuts.filter(lambda cut: %s <= cut.duration < %s),\n    num_buckets=%d,\n    duration_bins=[%s],\n    max_duration=%s,\n    shuffle=True,\n)",
		first, report.Edge(m.Buckets[last].MaxDurationS), len(ends), strings.Join(ends[:last], ", "), report.Edge(budget))
	return s
}
