package report

import (
	"fmt"
	"slices"
	"strings"

	"stallwatch/internal/figure"
	"stallwatch/internal/report/batching"
	"stallwatch/internal/stats"
)

// Loader is what a data loader would do with some edges, and the settings that make it do so.
type Loader struct {
	*batching.Epoch
	NeMo   string `json:"nemo"`
	Lhotse string `json:"lhotse"`
}

func (m *Manifest) loaderFor(edges []float64) *Loader {
	if len(edges) == 0 {
		return nil
	}
	epoch := batching.NewEpoch(m.Distribution, edges, m.sizes())
	if epoch == nil {
		return nil
	}
	return &Loader{epoch, epoch.NeMo(), epoch.Lhotse()}
}

// sizes are the calibration's if there is one, else the budget's.
func (m *Manifest) sizes() batching.Sizes {
	if m.measured != nil {
		return m.measured
	}
	return batching.Budget(m.BudgetS)
}

// advise works out the epoch with the given edges, and looks for edges that shorten it.
func (m *Manifest) advise(buckets int) {
	m.Loader = m.loaderFor(m.Edges)
	m.BestEdges = list(batching.BestEdges(m.Distribution, m.Edges, buckets, m.sizes()))
	m.BestLoader = m.loaderFor(m.BestEdges)
	// Only round edges are tried, and sizes are whole numbers, so the user's own may be as good.
	if m.Loader != nil && buckets == len(m.Buckets) && !m.BestLoader.beats(m.Loader) {
		m.BestEdges = m.Edges
		m.BestLoader = m.Loader
	}
	m.BestPaddingPct = stats.Finite(100 * m.Distribution.Padding(m.BestEdges))
	if m.Loader != nil {
		for i, pct := range m.Loader.BucketPaddingPct {
			m.Buckets[i].LoaderPaddingPct = stats.Finite(pct)
		}
	}
	m.Notes = append(m.Notes, nonEmpty(m.LeftOutNote())...)
}

// beats reports whether an epoch has fewer steps, or as many with less padded time. A nil one beats nothing.
func (l *Loader) beats(other *Loader) bool {
	return l != nil && (l.Steps < other.Steps || (l.Steps == other.Steps && l.PaddingPct <= other.PaddingPct))
}

// LeftOutNote says why the settings lack some rows that are within the edges, or is "".
func (m *Manifest) LeftOutNote() string {
	last := m.Edges[len(m.Edges)-1]
	leftOut := m.TotalRows - m.Outside
	if m.Loader != nil {
		leftOut = m.Loader.LeftOut
	}
	longest := m.sizes().Longest()
	if longest >= last {
		return ""
	}
	text := fmt.Sprintf("The settings end at %s s, and leave out %s", Edge(longest), figure.Plural(leftOut, "longer row"))
	switch {
	case leftOut == 0:
		text = fmt.Sprintf("The settings end at %s s, and no row is longer", Edge(longest))
	case m.Loader == nil:
		text = "There are no settings"
	}
	switch unfit := m.measured.Unfit(); {
	case m.measured == nil:
		return fmt.Sprintf("%s: a budget of %s s holds no longer row, which a size of 0 says.", text, Edge(m.BudgetS))
	case unfit > 0:
		return fmt.Sprintf("%s: not one row of %s s fitted, which a size of 0 says. Cut long rows shorter, or calibrate below %[2]s s.", text, Edge(unfit))
	}
	return fmt.Sprintf("%s: nothing longer was measured. Calibrate at %s s to go further.", text, Edge(last))
}

// SizesSentence gives the batch sizes to use, and where they come from. It is "" without settings.
func (m *Manifest) SizesSentence() string {
	if m.Loader == nil {
		return ""
	}
	var sizes []string
	for _, size := range m.Loader.Sizes {
		sizes = append(sizes, figure.Count(size))
	}
	if m.measured == nil {
		return fmt.Sprintf("The batch sizes %s are those of a budget of %s s, and were not measured.", strings.Join(sizes, ", "), Edge(m.BudgetS))
	}
	return fmt.Sprintf("Use the batch sizes %s: the calibration found that %s, and these keep 10%% in hand.", strings.Join(sizes, ", "), m.measured)
}

// Sentence sums a manifest up, with its path if there are others.
func (m *Manifest) Sentence(amongOthers bool) string {
	of := ""
	if amongOthers {
		of = " of " + m.Path
	}
	switch {
	case m.PaddingPct == nil:
		return fmt.Sprintf("None of the %s%s falls in a bucket.", figure.Plural(m.TotalRows, "row"), of)
	case m.Loader == nil:
		return fmt.Sprintf("None of the %s%s is known to fit in a batch.", figure.Plural(m.TotalRows, "row"), of)
	}
	text := fmt.Sprintf("With these edges, an epoch%s takes %s", of, m.Loader)
	if m.BestLoader == nil || slices.Equal(m.BestEdges, m.Edges) {
		text += ", and no others for as many buckets were found to shorten it."
	} else {
		text += fmt.Sprintf("; with the best edges for %s, %s.", figure.Plural(len(m.BestEdges)-1, "bucket"), m.BestLoader)
	}
	const worthAHeadline = 0.01
	if leftOut := m.Outside + m.Loader.LeftOut; float64(leftOut) >= worthAHeadline*float64(m.TotalRows) {
		text += fmt.Sprintf(" That leaves out %s of %s.", figure.Count(leftOut), figure.Plural(m.TotalRows, "row"))
	}
	return text
}

func (l *Loader) String() string {
	return figure.Plural(l.Steps, "step") + " with " + figure.Percent(l.PaddingPct/100) + " padding"
}
