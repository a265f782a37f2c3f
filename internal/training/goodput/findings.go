package goodput

import (
	"cmp"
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

// checks lists every kind of finding, in the order in which they are shown. To add one, add a line and its function.
// The function returns nil if it has nothing to say, and leaves Kind empty. It may be given no ranks.
var checks = []struct {
	kind string
	find func(*runView) *Finding
}{
	{StallFinding, stallFinding},
	{"clock", clock},
	{"overlapping_attempts", overlappingAttempts},
	{"deleted_while_live", deletedWhileLive},
	{UnclearLoop, unclearLoop},
	{"no_resume", noResume},
	{"nonfinite", nonfinite},
	{"straggler", straggler},
	{"input_bound", inputBound},
	{"checkpoint_bound", checkpointBound},
	{"memory_growth", memoryGrowth},
	{"slowdown", slowdown},
	{"slow_steps", slowSteps},
	{"unknown_loss", unknownLoss},
	{"cache_invariant", cacheInvariant},
	{"assumed_peak", peakAssumed},
	{"doubtful_mfu", doubtfulMFU},
	{"dropped_records", droppedRecords},
}

// UnclearLoop is the kind of finding that automatic timing gives for a loop that it does not understand.
const UnclearLoop = "unclear_loop"

// StallFinding is the kind of finding that a stall leaves.
const StallFinding = "stall"

// runView is what a check can look at.
type runView struct {
	*Summary
	ranks []rankView // those that have timed something, lowest first
	state *state
}

// boundShare is the share of wall time from which a run is bound by a category.
const boundShare = 0.10

func findings(run *runView) []Finding {
	all := []Finding{}
	for _, check := range checks {
		if found := check.find(run); found != nil {
			found.Kind = check.kind
			all = append(all, *found)
		}
	}
	return all
}

// worst returns the rank with the highest score, and how many ranks reach the threshold.
func worst(ranks []rankView, threshold float64, score func(*rankView) float64) (top *rankView, count int) {
	for i := range ranks {
		v := &ranks[i]
		if score(v) >= threshold {
			count++
			if top == nil || score(v) > score(top) {
				top = v
			}
		}
	}
	return top, count
}

// blame puts the worst of count ranks before the rest of a sentence. It sets Rank only if that rank is the only one.
func blame(ranks []rankView, top *rankView, count int, rest string) *Finding {
	switch {
	case len(ranks) == 1:
		return &Finding{Text: "The trainer " + rest, Rank: &top.Number}
	case count == 1:
		return &Finding{Text: fmt.Sprintf("Rank %d %s", top.Number, rest), Rank: &top.Number}
	}
	return &Finding{Text: fmt.Sprintf("Rank %d, the worst of %d such ranks, %s", top.Number, count, rest)}
}

// boundBy finds the ranks that spend too much in a category. The format takes the worst one's share.
func boundBy(run *runView, category, format string) *Finding {
	top, count := worst(run.ranks, boundShare, func(v *rankView) float64 { return v.Breakdown.Share(category) })
	if top == nil {
		return nil
	}
	return blame(run.ranks, top, count, fmt.Sprintf(format, figure.Percent(top.Breakdown.Share(category))))
}

func inputBound(run *runView) *Finding {
	return boundBy(run, DataLoading, "spent %s of the wall time waiting for data. Try more loader workers, prefetching or faster storage.")
}

func checkpointBound(run *runView) *Finding {
	return boundBy(run, Checkpoint, "spent %s of the wall time saving checkpoints. Save less often, or in the background.")
}

func unclearLoop(run *runView) *Finding {
	at := slices.IndexFunc(run.ranks, func(v rankView) bool { return v.accounts.UnclearLoop.Value > 0 })
	if at < 0 {
		return nil
	}
	reason := cmp.Or(run.ranks[at].accounts.UnclearLoop.Note, "no reason was given")
	return &Finding{Text: "Automatic timing does not understand this loop, so its steps may be missing or wrong: " + reason + "."}
}

func noResume(run *runView) *Finding {
	top, _ := worst(run.ranks, 1, func(v *rankView) float64 { return float64(v.beganAgain) })
	if top == nil {
		return nil
	}
	return &Finding{Text: fmt.Sprintf("The job began again from nothing after %s: it had saved a checkpoint, but loaded none. "+
		"Check the path that it resumes from.", figure.Plural(top.beganAgain, "restart"))}
}

func doubtfulMFU(run *runView) *Finding {
	at := slices.IndexFunc(run.ranks, func(v rankView) bool { return v.MFUDoubt != "" })
	if at < 0 {
		return nil
	}
	return &Finding{Text: "MFU may be wrong: " + run.ranks[at].MFUDoubt + ". Give the right figures with sw.configure, or report each step's flops."}
}

func unknownLoss(run *runView) *Finding {
	unknown := slices.ContainsFunc(run.ranks, func(v rankView) bool { return v.unknownLoss })
	// Often one rank saves for all, and then that rank's figures show the lost work.
	known := slices.ContainsFunc(run.ranks, func(v rankView) bool { return v.saved && !v.unknownLoss })
	if !unknown || known {
		return nil
	}
	return &Finding{Text: "The run restarted with no step numbers of its own and no timed checkpoint before, so the work that " +
		"it lost is unknown and goodput may be too high. Pass the trainer's number to sw.step(n), or time its saves as checkpoint."}
}

func cacheInvariant(run *runView) *Finding {
	top, count := worst(run.ranks, 1, func(v *rankView) float64 { return float64(v.accounts.Breaches) })
	if top == nil {
		return nil
	}
	b := top.accounts.Breach
	return blame(run.ranks, top, count, fmt.Sprintf("computed again what its cache should hold, %s: first at step %d, where %s was %g and %s only %g. Check what its cache is keyed by, and when it is cleared.",
		figure.Plural(int(top.accounts.Breaches), "time"), b.Step, b.Name, b.Value, b.Limit, b.Bound))
}

func peakAssumed(run *runView) *Finding {
	at := slices.IndexFunc(run.ranks, func(v rankView) bool { return v.PeakAssumed })
	if at < 0 {
		return nil
	}
	return &Finding{Text: fmt.Sprintf(
		"MFU assumes a peak of %g TFLOPS, since the device's own is not known. Give it with sw.configure(peak_tflops=...).", *run.ranks[at].PeakTFLOPS)}
}

func droppedRecords(run *runView) *Finding {
	if run.Dropped <= 0 {
		return nil
	}
	return &Finding{Text: fmt.Sprintf(
		"%s had to be dropped from a full buffer or spool, or did not arrive, so these figures may miss some of the run. Check that the server can be reached, or raise --spool-size.", figure.Plural(int(run.Dropped), "record"))}
}
