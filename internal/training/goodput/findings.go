package goodput

import (
	"fmt"
	"slices"

	"stallwatch/internal/figure"
)

// Finding is something that the run's owner should know, in plain words.
type Finding struct {
	Kind string `json:"kind"`
	Text string `json:"text"`
	Rank *int   `json:"rank,omitempty"` // the one to blame
}

// boundShare is the share of wall time from which a run is bound by a category.
const boundShare = 0.10

func findings(s *Summary, ranks []rankView) []Finding {
	all := []Finding{}
	if len(ranks) > 0 {
		for _, find := range []func([]rankView) *Finding{nonfinite, straggler, inputBound, checkpointBound, unknownLoss, cacheInvariant, peakAssumed} {
			if found := find(ranks); found != nil {
				all = append(all, *found)
			}
		}
	}
	if s.Dropped > 0 {
		all = append(all, Finding{Kind: "dropped_records", Text: fmt.Sprintf(
			"%s had to be dropped from a full buffer or spool, so these figures may miss some of the run.", figure.Plural(int(s.Dropped), "record"))})
	}
	return all
}

// worst returns the rank with the highest score, and how many ranks reach the threshold.
func worst(ranks []rankView, threshold float64, score func(*rankView) float64) (top *rankView, count int) {
	for i := range ranks {
		if v := &ranks[i]; score(v) >= threshold {
			if count++; top == nil || score(v) > score(top) {
				top = v
			}
		}
	}
	return top, count
}

// about starts a finding with who it is about, and blames a rank only if it stands alone.
func about(kind string, ranks []rankView, top *rankView, count int, rest string) *Finding {
	switch {
	case len(ranks) == 1:
		return &Finding{kind, "The trainer " + rest, &top.Number}
	case count == 1:
		return &Finding{kind, fmt.Sprintf("Rank %d %s", top.Number, rest), &top.Number}
	}
	return &Finding{Kind: kind, Text: fmt.Sprintf("Rank %d, the worst of %d such ranks, %s", top.Number, count, rest)}
}

func bound(kind, category, format string, ranks []rankView) *Finding {
	top, count := worst(ranks, boundShare, func(v *rankView) float64 { return v.Breakdown.Share(category) })
	if top == nil {
		return nil
	}
	return about(kind, ranks, top, count, fmt.Sprintf(format, figure.Percent(top.Breakdown.Share(category))))
}

func inputBound(ranks []rankView) *Finding {
	return bound("input_bound", DataLoading, "spent %s of the wall time waiting for data. Try more loader workers, prefetching or faster storage.", ranks)
}

func checkpointBound(ranks []rankView) *Finding {
	return bound("checkpoint_bound", Checkpoint, "spent %s of the wall time saving checkpoints. Save less often, or in the background.", ranks)
}

func nonfinite(ranks []rankView) *Finding {
	top, count := worst(ranks, 1, func(v *rankView) float64 { return float64(v.of.Skips + v.of.Aborts) })
	if top == nil {
		return nil
	}
	text := fmt.Sprintf("skipped %s for a non-finite loss or gradient", figure.Plural(int(top.of.Skips), "step"))
	if top.of.Skips == 0 {
		text = "met a non-finite loss or gradient"
	}
	if top.of.Aborts > 0 {
		text += ", and gave up"
	}
	// Ranks that agree on their skips all have the same count, and none is the worst.
	differs := func(v rankView) bool { return v.of.Skips != top.of.Skips || v.of.Aborts != top.of.Aborts }
	if len(ranks) > 1 && !slices.ContainsFunc(ranks, differs) {
		return &Finding{Kind: "nonfinite", Text: "Every rank " + text + "."}
	}
	return about("nonfinite", ranks, top, count, text+".")
}

func unknownLoss(ranks []rankView) *Finding {
	unknown := slices.ContainsFunc(ranks, func(v rankView) bool { return v.unknownLoss })
	// Often one rank saves for all, and then its figures have the loss.
	known := slices.ContainsFunc(ranks, func(v rankView) bool { return v.saved && !v.unknownLoss })
	if !unknown || known {
		return nil
	}
	return &Finding{Kind: "unknown_loss", Text: "The run restarted with no step numbers of its own and no timed checkpoint before, so the work that " +
		"it lost is unknown and goodput may be too high. Pass the trainer's number to sw.step(n), or time its saves as checkpoint."}
}

func cacheInvariant(ranks []rankView) *Finding {
	top, count := worst(ranks, 1, func(v *rankView) float64 { return float64(v.of.Breaches) })
	if top == nil {
		return nil
	}
	b := top.of.Breach
	return about("cache_invariant", ranks, top, count, fmt.Sprintf("computed again what its cache should hold, %s: first at step %d, where %s was %g and %s only %g.",
		figure.Plural(int(top.of.Breaches), "time"), b.Step, b.Name, b.Value, b.Limit, b.Bound))
}

func peakAssumed(ranks []rankView) *Finding {
	at := slices.IndexFunc(ranks, func(v rankView) bool { return v.PeakAssumed })
	if at < 0 {
		return nil
	}
	return &Finding{Kind: "assumed_peak", Text: fmt.Sprintf(
		"MFU assumes a peak of %g TFLOPS, since the device's own is not known. Give it with sw.configure(peak_tflops=...).", *ranks[at].PeakTFLOPS)}
}
