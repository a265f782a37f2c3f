package goodput

import "slices"

// Job is the figures of the rank that holds the others up: of the last attempt's ranks, the one with the lowest goodput.
// Its peers wait for it inside their steps, so their own goodput counts that waiting as training.
type Job struct {
	Rank      int       `json:"rank"`
	Goodput   float64   `json:"goodput"`
	Breakdown Breakdown `json:"breakdown"`
}

func jobOf(ranks []Rank) Job {
	if len(ranks) == 0 {
		return Job{Breakdown: newBreakdown()}
	}
	worst := &ranks[0]
	for i := range ranks {
		if ranks[i].Goodput < worst.Goodput {
			worst = &ranks[i]
		}
	}
	return Job{Rank: worst.Number, Goodput: worst.Goodput, Breakdown: worst.Breakdown}
}

// lastAttempt leaves out the ranks that a restart left behind, as when a job goes on with fewer.
func lastAttempt(views []rankView) (ranks []Rank) {
	var restarts int
	var restartedAt int64 = minusInf
	for i := range views {
		v := &views[i]
		if v.Restarts > restarts || (v.Restarts == restarts && v.lastStart() < restartedAt) {
			restarts = v.Restarts
			restartedAt = v.lastStart()
		}
	}
	for i := range views {
		if v := &views[i]; v.lastStart() >= restartedAt || v.lastStepEnd > restartedAt {
			ranks = append(ranks, v.Rank)
		}
	}
	return ranks
}

func (v *rankView) lastStart() int64 { return v.attempts[len(v.attempts)-1].StartNS }

// JobRank is all the figures of the job's rank.
func (s *Summary) JobRank() *Rank {
	if at := slices.IndexFunc(s.Ranks, func(k Rank) bool { return k.Number == s.Job.Rank }); at >= 0 {
		return &s.Ranks[at]
	}
	return &s.Rank
}

// Names reports whether a rank is the job's, or is blamed for something.
func (s *Summary) Names(rank int) bool {
	blames := func(f Finding) bool { return f.Rank != nil && *f.Rank == rank }
	return rank == s.Job.Rank || (s.Failure != nil && s.Failure.Rank == rank) || slices.ContainsFunc(s.Findings, blames)
}

// FillNewerFields completes a summary that an earlier release stored, as far as its figures allow.
func (s *Summary) FillNewerFields() {
	s.fillAbout()
	if s.PastStalls == nil {
		s.PastStalls = []Stall{}
	}
	if s.Job.Breakdown == nil {
		s.Job = jobOf(s.Ranks)
		s.IdleSources = []IdleSource{}
	}
}
