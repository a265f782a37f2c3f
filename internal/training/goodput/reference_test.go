package goodput

import (
	"cmp"
	"slices"

	"stallwatch/internal/training/span"
)

// reference is one rank's accounts done the slow way: it asks of every nanosecond whose it is.
type reference struct {
	records []span.Record
	starts  []int64
}

func (r reference) where(keep func(span.Record) bool) []span.Record {
	return slices.DeleteFunc(slices.Clone(r.records), func(x span.Record) bool { return !keep(x) })
}

func isStep(x span.Record) bool { return x.Kind == span.Span && x.Name == Step && !x.Background }

func (r reference) lost(step span.Record) bool {
	for i, restart := range r.starts {
		after := r.where(func(x span.Record) bool { return isStep(x) && x.Start >= restart })
		if i == 0 || step.Start >= restart || len(after) == 0 {
			continue
		}
		first := slices.MinFunc(after, func(a, b span.Record) int {
			return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.End, b.End), cmp.Compare(a.Seq, b.Seq))
		})
		saves := r.where(func(x span.Record) bool { return x.Kind == span.Span && x.Name == Checkpoint && x.Start < restart })
		savedSince := slices.ContainsFunc(saves, func(x span.Record) bool { return x.Start > step.Start })
		if (first.Counted && len(saves) > 0 && !savedSince) || (!first.Counted && step.Step >= first.Step) {
			return true
		}
	}
	return step.Failed
}

func (r reference) innermost(kind span.Kind, at int64) (inner *span.Record) {
	for i := range r.records {
		x := &r.records[i]
		if x.Kind == kind && !x.Background && !x.Recorded && x.Start <= at && at < x.End &&
			(inner == nil || cmp.Or(cmp.Compare(x.Start, inner.Start), cmp.Compare(inner.End, x.End), cmp.Compare(inner.Seq, x.Seq)) > 0) {
			inner = x
		}
	}
	return inner
}

func (r reference) restarting(at int64) bool {
	next := slices.IndexFunc(r.starts, func(start int64) bool { return start > at })
	return next > 0 && !slices.ContainsFunc(r.records, func(x span.Record) bool {
		return x.Kind != span.Metric && x.Start < r.starts[next] && x.End > at
	})
}

type accounts struct {
	breakdown map[string]int64
	kept      int64
	phases    map[string][]float64 // each one's nanoseconds
}

func account(records []span.Record) accounts {
	r, a := reference{records: records}, accounts{breakdown: map[string]int64{}, phases: map[string][]float64{}}
	begin, end := int64(plusInf), int64(0)
	for _, x := range records {
		if begin = min(begin, x.Start); x.Kind != span.Metric {
			end = max(end, x.End)
		}
		if x.Kind == span.Event && x.Name == "job_start" {
			r.starts = append(r.starts, x.Start)
		}
	}
	if slices.Sort(r.starts); len(r.starts) > 0 {
		begin = r.starts[0]
	}
	lostSteps := map[int64]bool{}
	for _, step := range r.where(isStep) {
		if lostSteps[step.Seq] = r.lost(step); !lostSteps[step.Seq] {
			a.kept++
		}
	}
	self := map[int64]int64{}
	for at := range end {
		if phase := r.innermost(span.Phase, at); phase != nil {
			self[phase.Seq]++
		}
		if at < begin {
			continue
		}
		a.breakdown[WallTime]++
		switch inner := r.innermost(span.Span, at); {
		case inner == nil && r.restarting(at):
			a.breakdown[Restart]++
		case inner == nil:
			a.breakdown[Idle]++
		case lostSteps[inner.Seq]:
			a.breakdown[LostProgress]++
		default:
			a.breakdown[inner.Name]++
		}
	}
	for _, x := range r.where(func(x span.Record) bool { return x.Kind == span.Phase }) {
		if x.Recorded {
			self[x.Seq] = x.End - x.Start
		}
		a.phases[x.Name] = append(a.phases[x.Name], float64(self[x.Seq]))
	}
	return a
}
