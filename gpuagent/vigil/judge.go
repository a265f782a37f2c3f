package vigil

import (
	"slices"
	"time"

	"stallwatch/internal/training/trouble"
)

// An agent that has not run for this long was frozen, and perhaps its whole job with it.
const frozenAfter = 10 * time.Second

// judge decides whether the ranks under this agent are overdue. Times are the agent's.
type judge struct {
	usual *usual
	// progressAt is the last progress of any rank, and steps the most that a rank had taken then.
	progressAt, steps int64
	// awakeSince is from when the agent has been watching without a break.
	awakeSince, lastLook int64
	// dueAt is when the present pause becomes a stall. It is 0 while there is no one to watch.
	dueAt int64

	stall  *trouble.Pause // unless it is nil, the ranks are overdue
	stalls int
	// resumedAt is when that stall ended.
	resumedAt int64

	reportedAt, askedAt int64
	reportedRanks       []trouble.Rank
}

func newJudge() judge { return judge{usual: newUsual()} }

// look brings the verdict up to date. A stall that has ended stays, with Ended set, until it is reported.
func (j *judge) look(now, lastStepEnd int64, trainers []*process) {
	if time.Duration(now-j.lastLook) > frozenAfter {
		j.awakeSince = now
	}
	j.lastLook = now
	j.followProgress(trainers)

	j.dueAt = 0
	from := j.progressAt
	var quietSince int64
	var limit time.Duration
	for _, p := range trainers {
		if !p.isLive() {
			continue
		}
		limit = max(limit, j.usual.limit(&p.beat, j.steps))
		if !p.isMute(now) {
			continue
		}
		// It may have worked on until its next beat was due. Steps that it ended in that time are no part of a stall.
		quietSince = max(quietSince, p.progressAt()+int64(beatEvery))
		if !p.isMute(lastStepEnd) {
			from = max(from, lastStepEnd)
		}
	}
	if limit == 0 {
		return
	}
	j.dueAt = max(quietSince, from, j.awakeSince) + int64(limit)
	if j.stall == nil && now >= j.dueAt {
		j.stalls++
		j.stall = &trouble.Pause{Number: j.stalls, FromNS: from}
	}
}

// followProgress learns from a pause of the whole job that has just ended.
func (j *judge) followProgress(trainers []*process) {
	latest := j.progressAt
	for _, p := range trainers {
		latest = max(latest, p.progressAt())
	}
	if latest <= j.progressAt {
		return
	}
	from, to, activities := j.endedPause(trainers, latest)
	for _, doing := range activities {
		j.usual.learn(doing, time.Duration(to-from), j.steps, j.stall != nil)
	}
	if j.stall != nil && !j.stall.Ended {
		j.stall.FromNS = from
		j.stall.Ended = true
		j.resumedAt = to
	}
	j.progressAt = latest
	j.steps = slices.MaxFunc(trainers, func(a, b *process) int { return int(a.Steps - b.Steps) }).Steps
}

// endedPause is the time that the ranks' own latest long pauses have in common, and what it went to.
func (j *judge) endedPause(trainers []*process, latest int64) (from, to int64, activities []string) {
	from, to = j.progressAt, latest
	for _, p := range trainers {
		var longest pause
		for _, own := range p.Pauses {
			if own.ToNS+p.offset > j.progressAt && own.ToNS-own.FromNS > longest.ToNS-longest.FromNS {
				longest = own
			}
		}
		if longest.ToNS > 0 {
			from = max(from, longest.FromNS+p.offset)
			to = min(to, longest.ToNS+p.offset)
			activities = append(activities, longest.Doing)
		} else if p.progressAt() <= j.progressAt {
			activities = append(activities, p.Doing)
		}
	}
	slices.Sort(activities)
	activities = slices.Compact(activities)
	// While one rank saves or evaluates the others wait in their steps, which says nothing about steps.
	isRoutine := func(doing string) bool { return doing == stepping || doing == dataLoading }
	if apart := slices.DeleteFunc(slices.Clone(activities), isRoutine); len(apart) > 0 {
		activities = apart
	}
	return min(from, to), to, activities
}
