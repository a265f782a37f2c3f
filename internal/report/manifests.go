package report

import (
	"fmt"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"

	"stallwatch/internal/facts"
	"stallwatch/internal/facts/durations"
	"stallwatch/internal/figure"
	"stallwatch/internal/report/batching"
	"stallwatch/internal/stats"
)

// The rule of thumb: 70% of the memory, filled with 16-bit audio at 16 kHz, within a clamp.
const (
	usableMemory   = 0.7
	bytesPerSecond = 16000 * 2
	smallestBatch  = 2
	largestBatch   = 64
)

// Manifest is a training set, divided into buckets by duration.
type Manifest struct {
	Path      string   `json:"path"`
	Shards    int      `json:"shards"`
	Column    string   `json:"column"`
	TotalRows int      `json:"total_rows"`
	Outside   int      `json:"outside"`
	Reasons   Reasons  `json:"outside_by_reason"`
	Buckets   []Bucket `json:"buckets"`
	// PaddingPct is over all buckets, if each row were padded to its bucket's edge, and BestPaddingPct what it would be with BestEdges.
	PaddingPct     *float64  `json:"padding_pct"`
	BestEdges      []float64 `json:"best_edges"`
	BestPaddingPct *float64  `json:"best_padding_pct"`
	BudgetS        float64   `json:"budget_s"`
	// Calibration is the file that the measured batch sizes come from.
	Calibration Label    `json:"calibration"`
	Notes       []string `json:"notes"`
	// Loader is for these edges, and BestLoader for BestEdges. Each is null if no row gets into a batch.
	Loader     *Loader `json:"loader"`
	BestLoader *Loader `json:"best_loader"`

	Edges        []float64               `json:"-"`
	Distribution *durations.Distribution `json:"-"`
	measured     batching.Measured
}

// Reasons say why rows are in no bucket.
type Reasons struct {
	TooShort   int `json:"too_short"`
	TooLong    int `json:"too_long"`
	Empty      int `json:"empty"`
	Unreadable int `json:"unreadable"`
}

// BucketRow is a line of bucket_batchsize_table.json.
type BucketRow struct {
	Bucket       string  `json:"bucket"`
	Count        int     `json:"count"`
	Percentage   float64 `json:"percentage"`
	TotalHours   float64 `json:"total_hours"`
	MaxDurationS float64 `json:"max_duration_s"`
	FormulaSize  int     `json:"suggested_micro_batch_size"`
}

// Bucket holds the rows from one edge up to, but not including, the next.
type Bucket struct {
	BucketRow
	IsClamp      bool     `json:"suggestion_is_clamp"`
	PaddingPct   *float64 `json:"padding_pct"`
	BudgetSize   int      `json:"budget_batch_size"`
	MeasuredSize *int     `json:"measured_batch_size"`
	// RecommendedSize is null past the calibration. IsEstimated says that its very edge was not measured.
	RecommendedSize *int `json:"recommended_batch_size"`
	IsEstimated     bool `json:"recommendation_is_estimated"`
	// LoaderPaddingPct is to each batch's longest row, as real loaders pad.
	LoaderPaddingPct *float64 `json:"loader_padding_pct"`
}

func (r *Report) addManifests(f *facts.Facts) error {
	settings, err := r.Options.parse()
	if err != nil {
		return err
	}
	r.Manifests = []Manifest{}
	var paths []string
	for _, stored := range f.Manifests {
		d, err := stored.Durations.Unpack()
		if err != nil {
			return err
		}
		m := Manifest{Path: stored.Path, Shards: stored.Shards, Column: stored.Column, BudgetS: settings.budget, Edges: settings.edges, Distribution: d}
		m.divide(settings)
		m.measure(f.Calibrations)
		if m.Calibration == "" {
			m.Notes = append(m.Notes, nonEmpty(m.clampNote())...)
		}
		m.advise(settings.suggested)
		r.Manifests = append(r.Manifests, m)
		paths = append(paths, m.Path)
	}
	if chosen := r.Options.Manifest; chosen != "" && !slices.Contains(paths, chosen) {
		return unknownName("manifest", "manifest", chosen, paths)
	}
	return nil
}

func (m *Manifest) divide(settings bucketing) {
	d, edges := m.Distribution, settings.edges
	from, to := edges[0], edges[len(edges)-1]
	m.Reasons = Reasons{
		TooShort:   d.Negative + d.Between(0, from).Count,
		TooLong:    d.TooLong + d.Between(to, durations.Longest).Count,
		Empty:      d.Empty,
		Unreadable: d.Unreadable,
	}
	m.Outside = m.Reasons.TooShort + m.Reasons.TooLong + m.Reasons.Empty + m.Reasons.Unreadable
	m.TotalRows = m.Outside + d.Between(from, to).Count
	m.PaddingPct = stats.Finite(100 * d.Padding(edges))

	for i, end := range edges[1:] {
		m.Buckets = append(m.Buckets, m.bucket(edges[i], end, settings))
	}
	m.Notes = nonEmpty(m.outsideNote())
}

func (m *Manifest) clampNote() string {
	clamped := 0
	for _, b := range m.Buckets {
		if b.IsClamp {
			clamped++
		}
	}
	if clamped == 0 {
		return ""
	}
	return fmt.Sprintf("In %d of %s the formula's batch size is only its clamp (%d to %d). It counts raw audio, not the model or its activations, so measure with stallwatch.calibrate.",
		clamped, figure.Plural(len(m.Buckets), "bucket"), smallestBatch, largestBatch)
}

func (m *Manifest) bucket(start, end float64, settings bucketing) Bucket {
	rows := m.Distribution.Between(start, end)
	gigabytesARow := end * bytesPerSecond / 1e9
	fits := math.Floor(settings.memoryGB * usableMemory / gigabytesARow)
	return Bucket{
		BucketRow: BucketRow{
			Bucket:       Edge(start) + "-" + Edge(end) + "s",
			Count:        rows.Count,
			Percentage:   round2(float64(rows.Count) / float64(m.TotalRows) * 100),
			TotalHours:   round2(rows.Seconds / 3600),
			MaxDurationS: end,
			FormulaSize:  int(max(smallestBatch, min(largestBatch, fits))),
		},
		IsClamp:    fits > largestBatch || fits < smallestBatch,
		PaddingPct: stats.Finite(100 * m.Distribution.Padding([]float64{start, end})),
		BudgetSize: batching.Budget(settings.budget).At(end),
	}
}

func round2(x float64) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'f', 2, 64), 64) // it parses what it wrote
	return rounded
}

func (m *Manifest) outsideNote() string {
	var reasons []string
	for _, reason := range []struct {
		count int
		words string
	}{
		{m.Reasons.TooShort, "under " + Edge(m.Edges[0]) + " s"}, {m.Reasons.TooLong, "of " + Edge(m.Edges[len(m.Edges)-1]) + " s or more"},
		{m.Reasons.Empty, "empty"}, {m.Reasons.Unreadable, "unreadable"},
	} {
		if reason.count > 0 {
			reasons = append(reasons, figure.Count(reason.count)+" "+reason.words)
		}
	}
	if reasons == nil {
		return ""
	}
	return "In no bucket: " + strings.Join(reasons, ", ") + "."
}

// measure reads each bucket's sizes off a calibration. The one beside the manifest goes before any other.
func (m *Manifest) measure(calibrations []facts.Calibration) {
	if len(calibrations) == 0 {
		return
	}
	beside := slices.IndexFunc(calibrations, func(c facts.Calibration) bool { return path.Dir(c.Path) == path.Dir(m.Path) })
	c := calibrations[max(0, beside)]
	m.Calibration = Label(c.Path)
	m.measured = batching.NewMeasured(c)
	for i := range m.Buckets {
		b := &m.Buckets[i]
		if m.measured.Covers(b.MaxDurationS) {
			b.MeasuredSize = new(m.measured.AtNext(b.MaxDurationS))
			b.RecommendedSize = new(m.measured.At(b.MaxDurationS))
			b.IsEstimated = !m.measured.Has(b.MaxDurationS)
		}
	}
	on := ""
	if c.Device != "" {
		on = " on " + c.Device
	}
	m.Notes = append(m.Notes, fmt.Sprintf("Measured sizes are the largest that fit%s, up to %s, from %s.", on, figure.Count(c.MaxBatch), c.Path))
}

// ShownManifest is the chosen one, else the first. It is nil if there is none.
func (r *Report) ShownManifest() *Manifest {
	if len(r.Manifests) == 0 {
		return nil
	}
	at := slices.IndexFunc(r.Manifests, func(m Manifest) bool { return m.Path == r.Options.Manifest })
	return &r.Manifests[max(0, at)]
}
