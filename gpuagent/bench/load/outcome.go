package load

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// EndsInFailure reports whether the last request of some lane failed, as it does when its server has just died.
func (o Outcome) EndsInFailure() bool {
	return slices.ContainsFunc(o.Results, func(lane []Result) bool { return len(lane) > 0 && lane[len(lane)-1].Err != nil })
}

// CutAtTrouble is for a step that did not finish. From the moment at which an instance stopped answering, the others
// were alone, so nothing counts but the failures that were running then.
func (o Outcome) CutAtTrouble() {
	cut := time.Now()
	for _, lane := range o.Results {
		for _, r := range slices.Backward(lane) {
			if r.Err == nil {
				break
			}
			if r.End.Before(cut) {
				cut = r.End
			}
		}
	}
	for _, lane := range o.Results {
		for i, r := range lane {
			isTooLate := r.Start.After(cut) || (r.Err == nil && r.End.After(cut))
			lane[i].Measured = r.Measured && !r.Cancelled && !isTooLate
		}
	}
}

// Batch makes exactly n turns of a lane that are not measured, with no regard for other lanes.
func Batch(ctx context.Context, lane Lane, n int) []Result {
	results := make([]Result, n)
	var (
		taken   atomic.Int64
		workers sync.WaitGroup
	)
	for range lane.Workers {
		workers.Go(func() {
			for i := int(taken.Add(1)) - 1; i < n; i = int(taken.Add(1)) - 1 {
				results[i] = lane.Send(ctx, Turn{Index: i, Connected: func() {}})
			}
		})
	}
	workers.Wait()
	return results
}
