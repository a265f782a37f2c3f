package batching

import (
	"math"

	"stallwatch/internal/facts/durations"
)

// Epoch is one pass of one loader over a manifest, with some edges and sizes.
type Epoch struct {
	Steps int `json:"steps"`
	// PaddingPct is the share of the batches that is padding, where each is padded to its longest row.
	PaddingPct float64 `json:"padding_pct"`
	// Bins are the upper edges as a loader takes them, and Sizes their batch sizes.
	Bins  []float64 `json:"bins"`
	Sizes []int     `json:"batch_sizes"`
	// LeftOut counts the rows within the edges that are too long for any known size.
	LeftOut int `json:"rows_left_out"`

	// BucketPaddingPct has an entry for each bin, which is NaN if that has no rows.
	BucketPaddingPct []float64 `json:"-"`
	// OnEdges counts the rows for which a bin is a microsecond short of its edge.
	OnEdges  int `json:"-"`
	shortest float64
	// outside counts the rows that are shorter or longer than all edges.
	outside int
}

// NewEpoch is nil if no row gets into a batch. The buckets end where the sizes do.
func NewEpoch(d *durations.Distribution, edges []float64, sizes Sizes) *Epoch {
	e := &Epoch{shortest: edges[0], LeftOut: d.Between(edges[0], edges[len(edges)-1]).Count}
	e.outside = d.Between(0, durations.Longest).Count + d.TooLong - e.LeftOut
	longest := sizes.Longest()
	var content, padded float64
	for i, from := range edges[:len(edges)-1] {
		// Lhotse, and NeMo through it, put a row that is on an edge in the lower bucket. Only the last bucket wants that.
		to := min(edges[i+1], longest)
		isLast := to == longest && longest < edges[len(edges)-1]
		if from >= to {
			break
		}
		bin, onEnd := to, 0
		switch onEdge := d.At(to); {
		case isLast:
			onEnd = onEdge
		case onEdge > 0:
			bin = math.Round(to*1e6-1) / 1e6
			e.OnEdges += onEdge
		}
		size := sizes.At(to)
		rows := d.Between(from, to)
		rows.Count += onEnd
		rows.Seconds += float64(onEnd) * to
		withPadding := d.Padded(from, to, onEnd, size)
		e.Bins = append(e.Bins, bin)
		e.Sizes = append(e.Sizes, size)
		e.BucketPaddingPct = append(e.BucketPaddingPct, paddingPct(rows.Seconds, withPadding))
		e.Steps += (rows.Count + size - 1) / size
		e.LeftOut -= rows.Count
		content += rows.Seconds
		padded += withPadding
	}
	if padded == 0 {
		return nil
	}
	e.PaddingPct = paddingPct(content, padded)
	return e
}

func paddingPct(content, padded float64) float64 { return max(0, 100*(1-content/padded)) }

// BestEdges gives the edges for so many buckets with which an epoch has the fewest steps. They hold the same rows as the given ones.
// It is nil if there is no row to batch.
func BestEdges(d *durations.Distribution, given []float64, buckets int, sizes Sizes) []float64 {
	from, to := given[0], given[len(given)-1]
	if _, isBudget := sizes.(Budget); isBudget {
		// A row's share of a budget is its bucket's edge, whatever the budget is.
		return d.BestEdges(from, to, buckets, func(edge float64) float64 { return edge })
	}
	longest := min(to, sizes.Longest())
	if longest <= from {
		return nil
	}
	// Of edges with the same steps, those with less padding win.
	const tieBreak = 1e-12
	best := d.BestEdges(from, longest, buckets, func(edge float64) float64 { return 1/float64(sizes.At(edge)) + tieBreak*edge })
	if best != nil && (d.Between(longest, to).Count > 0 || !durations.OnGrid(best[len(best)-1])) {
		best[len(best)-1] = to
	}
	return best
}
