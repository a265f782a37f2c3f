package gpu

import (
	"math"

	"stallwatch/internal/stats"
)

// maxBins is about twice the pixels of a wide chart, so that zooming in shows more.
const maxBins = 2400

// Bins divide a device's span into equal stretches.
type Bins struct {
	Width int64 `json:"width_ns"`
	// Shares has, for each Kind, its uncovered share of each stretch in thousandths. The rest is idle.
	Shares [kinds][]int16 `json:"shares"`
}

// newBins takes, for each kind, the time in which it or an earlier kind was running.
func newBins(whole Span, upTo [kinds]stats.Cover[int64]) *Bins {
	span := whole.End - whole.Start
	b := &Bins{Width: max(1, (span+maxBins-1)/maxBins)}
	count := (span + b.Width - 1) / b.Width
	earlierKinds := make([]int16, count)
	for kind, cover := range upTo {
		covered := make([]int64, count)
		for _, s := range cover {
			from, to := s.Start-whole.Start, s.End-whole.Start
			for bin := from / b.Width; bin*b.Width < to; bin++ {
				covered[bin] += min(to, (bin+1)*b.Width) - max(from, bin*b.Width)
			}
		}
		b.Shares[kind] = make([]int16, count)
		for bin, time := range covered {
			width := min(b.Width, span-int64(bin)*b.Width) // the last may be narrower
			share := int16(math.Round(1000 * float64(time) / float64(width)))
			b.Shares[kind][bin] = share - earlierKinds[bin]
			earlierKinds[bin] = share
		}
	}
	return b
}
