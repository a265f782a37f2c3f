package goodput

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"stallwatch/internal/figure"
	"stallwatch/internal/training/span"
)

// namedSteps is how many steps a finding names. One more is kept, to tell that there were others.
const namedSteps = 5

func (rank *rankAccounts) noteNonfinite(record *span.Record) {
	at, isKnown := slices.BinarySearch(rank.NonfiniteSteps, record.Step)
	if record.HasStep && !isKnown && at <= namedSteps {
		rank.NonfiniteSteps = slices.Insert(rank.NonfiniteSteps, at, record.Step)
		rank.NonfiniteSteps = rank.NonfiniteSteps[:min(len(rank.NonfiniteSteps), namedSteps+1)]
	}
}

func nonfinite(run *runView) *Finding {
	counts := func(v *rankView) [3]int64 {
		return [...]int64{v.accounts.Skips, v.accounts.Aborts, v.accounts.NonfiniteLosses}
	}
	top, count := worst(run.ranks, 1, func(v *rankView) float64 {
		return float64(v.accounts.Skips + v.accounts.Aborts + v.accounts.NonfiniteLosses)
	})
	if top == nil {
		return nil
	}
	text := fmt.Sprintf("skipped %s for a non-finite loss or gradient", figure.Plural(int(top.accounts.Skips), "step"))
	if top.accounts.Skips == 0 {
		text = "met a non-finite loss or gradient"
	}
	text += atSteps(top.accounts.NonfiniteSteps)
	if top.accounts.Aborts > 0 {
		text += ", and gave up"
	}
	text += ". Look at the first such batch and at the learning rate there; with fp16, try bf16."
	// Ranks that decide together whether to skip all have the same counts, so none is to blame.
	if len(run.ranks) > 1 && !slices.ContainsFunc(run.ranks, func(v rankView) bool { return counts(&v) != counts(top) }) {
		return &Finding{Text: "Every rank " + text}
	}
	return blame(run.ranks, top, count, text)
}

// atSteps is a clause that starts with a comma, or "".
func atSteps(steps []int64) string {
	var numbers []string
	for _, step := range steps {
		numbers = append(numbers, strconv.FormatInt(step, 10))
	}
	last := len(numbers) - 1
	switch {
	case last < 0:
		return ""
	case last == 0:
		return ", at step " + numbers[0]
	case last == namedSteps:
		numbers[last] = "later ones"
	}
	return ", at steps " + strings.Join(numbers[:last], ", ") + " and " + numbers[last]
}
