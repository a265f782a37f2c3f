package reportdoc

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"stallwatch/internal/figure"
	"stallwatch/internal/report"
)

// LoaderSettings are a manifest's buckets as a data loader takes them.
type LoaderSettings struct{ NeMo, Lhotse, Note string }

const nemoSettings = `use_lhotse: true
use_bucketing: true
num_buckets: %d
bucket_duration_bins: [%s]
bucket_batch_size: [%s]
min_duration: %s
max_duration: %s`

const lhotseSettings = `sampler = DynamicBucketingSampler(
    cuts.filter(lambda cut: %s <= cut.duration < %s),
    num_buckets=%d,
    duration_bins=[%s],
    max_duration=%s,
    shuffle=True,
)`

// NewLoaderSettings uses the measured batch sizes if every bucket has one, else those of the budget.
func NewLoaderSettings(m *report.Manifest) LoaderSettings {
	isMeasured := !slices.ContainsFunc(m.Buckets, func(b report.Bucket) bool { return b.MeasuredSize == nil })
	var ends, sizes []string
	rowsOnEdges := 0
	budget := math.Inf(1)
	for _, b := range m.Buckets {
		// Lhotse, and NeMo through it, put a row on an edge in the lower bucket. A microsecond less puts it where it is here.
		end := b.MaxDurationS
		if rows := m.Distribution.At(end); rows > 0 {
			end = math.Round(end*1e6-1) / 1e6
			rowsOnEdges += rows
		}
		size := b.BudgetSize
		if isMeasured {
			size = *b.MeasuredSize
		}
		ends = append(ends, report.Edge(end))
		sizes = append(sizes, strconv.Itoa(size))
		budget = min(budget, math.Floor(float64(size)*b.MaxDurationS))
	}
	note := "Batch sizes are the measured ones."
	if !isMeasured {
		note = "Batch sizes are those of the budget."
		budget = m.BudgetS
	}
	if slices.Contains(sizes, "0") {
		note += " A size of 0 means that not even one row fits: lower the last edge."
	}
	if rowsOnEdges > 0 {
		note += fmt.Sprintf(" Lhotse puts a row that is exactly on an edge in the lower bucket, so for %s the edges are a microsecond less.", figure.Plural(rowsOnEdges, "such row"))
	}
	shortest := report.Edge(m.Edges[0])
	last := len(ends) - 1
	return LoaderSettings{
		NeMo:   fmt.Sprintf(nemoSettings, len(ends), strings.Join(ends, ", "), strings.Join(sizes, ", "), shortest, ends[last]),
		Lhotse: fmt.Sprintf(lhotseSettings, shortest, report.Edge(m.Buckets[last].MaxDurationS), len(ends), strings.Join(ends[:last], ", "), report.Edge(budget)),
		Note:   note,
	}
}
