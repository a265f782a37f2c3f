package batching

import (
	"fmt"
	"strconv"
	"strings"

	"stallwatch/internal/figure"
)

const nemoSettings = `use_lhotse: true
use_bucketing: true
num_buckets: %d
bucket_duration_bins: [%s]
bucket_batch_size: [%s]
min_duration: %s
max_duration: %s`

// A sampler's max_duration would not do: it lets a batch's last row take the batch over the limit.
const lhotseSettings = `from lhotse.dataset.sampling.dynamic_bucketing import (
    DynamicBucketingSampler,
    FixedBucketBatchSizeConstraint,
)

bins = [%s]
sampler = DynamicBucketingSampler(
    cuts.filter(lambda cut: %s <= cut.duration <= bins[-1]),
    constraint=FixedBucketBatchSizeConstraint(bins, [%s]),
    duration_bins=bins,
    shuffle=True,
)`

// NeMo is the YAML for a model's train_ds.
func (e *Epoch) NeMo() string {
	last := e.Bins[len(e.Bins)-1]
	return e.warning() + fmt.Sprintf(nemoSettings, len(e.Bins), list(e.Bins...), list(e.Sizes...), list(e.shortest), list(last))
}

// Lhotse is Python that makes a sampler of the CutSet cuts.
func (e *Epoch) Lhotse() string {
	return e.warning() + fmt.Sprintf(lhotseSettings, list(e.Bins...), list(e.shortest), list(e.Sizes...))
}

// warning is a comment in both languages, so that it is copied with the settings.
func (e *Epoch) warning() string {
	leftOut := e.LeftOut + e.outside
	if leftOut == 0 {
		return ""
	}
	return fmt.Sprintf("# This leaves out %s outside %s to %s s.\n", figure.Plural(leftOut, "row"), list(e.shortest), list(e.Bins[len(e.Bins)-1]))
}

func list[T int | float64](numbers ...T) string {
	texts := make([]string, len(numbers))
	for i, n := range numbers {
		texts[i] = strconv.FormatFloat(float64(n), 'f', -1, 64)
	}
	return strings.Join(texts, ", ")
}
