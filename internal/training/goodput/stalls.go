package goodput

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"stallwatch/internal/training/trouble"
)

// Stall is a time in which a run made no progress.
type Stall struct {
	StartNS int64   `json:"start_ns"`
	Seconds float64 `json:"seconds"`
	trouble.Verdict
}

const listedStalls = 10

// applyStalls takes the time of the stalls out of whatever the ranks were doing. A late report can give it back.
func (r *Run) applyStalls() error {
	s := &r.state
	if s.Watch.Changed {
		s.Watch.Stalls = s.Watch.findStalls()
		s.Watch.Changed = false
	}
	ranks := s.timedRanks()
	stalled := map[*rankAccounts][]interval{}
	attempts := map[*rankAccounts]attemptList{}
	if len(s.Watch.Stalls) > 0 {
		for _, rank := range ranks {
			attempts[rank] = rank.attempts()
		}
	}
	for _, found := range s.Watch.Stalls {
		for rank, during := range takingPart(attempts, found.Time) {
			stalled[rank] = append(stalled[rank], during)
		}
	}
	for _, rank := range ranks {
		if !slices.Equal(rank.Stalls, stalled[rank]) {
			rank.Stalls = stalled[rank]
			rank.Totals.detailed = rank.Number == s.Lowest
			if err := r.recount(rank, nil); err != nil {
				return err
			}
		}
	}
	return nil
}

// takingPart gives each rank that was in the job during a stall its share of it. A rank that has exited is not,
// nor one that a restart has left behind.
func takingPart(attempts map[*rankAccounts]attemptList, during interval) map[*rankAccounts]interval {
	// A stall in start-up begins with the first of the job's processes, which may be before a rank's own start.
	middle := during.From + during.length()/2
	var restartedAt int64 = minusInf
	for rank := range attempts {
		if next, _ := slices.BinarySearch(rank.Starts, middle); next > 1 {
			restartedAt = max(restartedAt, rank.Starts[next-1])
		}
	}
	shares := map[*rankAccounts]interval{}
	for rank := range attempts {
		next, _ := slices.BinarySearch(rank.Starts, middle)
		own := during
		switch {
		case next > 0:
			own.From = max(own.From, rank.Starts[next-1])
		case len(rank.Starts) > 0 || rank.First > middle:
			continue
		}
		if next < len(rank.Starts) {
			own.To = min(own.To, rank.Starts[next])
		}
		current := attempts[rank].at(middle)
		hasExited := slices.ContainsFunc(rank.Exits, func(e exit) bool { return e.At > current.start && e.At <= middle })
		isLeftBehind := next > 0 && current.LastEnd < restartedAt && restartedAt-current.start > unheardAfter
		if !hasExited && !isLeftBehind {
			shares[rank] = own.within(rank.First, plusInf)
		}
	}
	return shares
}

// stallsIn gives the parts of a rank's stalls between two times.
func (rank *rankAccounts) stallsIn(from, to int64) (parts []interval) {
	for _, whole := range rank.Stalls {
		if part := whole.within(from, to); part.length() > 0 {
			parts = append(parts, part)
		}
	}
	return parts
}

func totalLength(intervals []interval) (sum int64) {
	for _, i := range intervals {
		sum += i.length()
	}
	return sum
}

// verdictOn adds the ranks whose agent was not heard to those that were reported.
func (s *state) verdictOn(found *stall) trouble.Verdict {
	byNumber := map[int]trouble.Rank{}
	for number, rank := range s.Ranks {
		if len(found.Ranks) > 0 && len(rank.stallsIn(found.Time.From, found.Time.To)) > 0 {
			byNumber[number] = trouble.Rank{Number: number, State: trouble.Unheard}
		}
	}
	for _, rank := range found.Ranks {
		byNumber[rank.Number] = rank
	}
	return trouble.Blame(slices.Collect(maps.Values(byNumber)))
}

// setStalls lists the latest stalls, and says whether the last goes on.
func (s *state) setStalls(summary *Summary, views []rankView) {
	stalls := s.Watch.Stalls
	summary.StallCount = len(stalls)
	summary.PastStalls = []Stall{}
	for i := max(0, len(stalls)-listedStalls); i < len(stalls); i++ {
		found := &stalls[i]
		described := Stall{StartNS: found.Time.From, Seconds: seconds(found.Time.length()), Verdict: s.verdictOn(found)}
		hasMovedOn := s.Watch.CommandStarted > found.Time.To || slices.ContainsFunc(views, func(v rankView) bool {
			return v.lastStart() > found.Time.To || v.lastStepEnd > found.Time.To
		})
		if i == len(stalls)-1 && !found.Ended && !hasMovedOn && summary.Status == Running {
			summary.Status = Stalled
			summary.Stall = &described
		} else {
			summary.PastStalls = append(summary.PastStalls, described)
		}
	}
}

// stallFinding tells of the stall that goes on, or else of the longest that is listed.
func stallFinding(run *runView) *Finding {
	shown := run.Stall
	opening := "The job has made no progress for %s. "
	if shown == nil && len(run.PastStalls) > 0 {
		longest := slices.MaxFunc(run.PastStalls, func(a, b Stall) int { return cmp.Compare(a.Seconds, b.Seconds) })
		shown = &longest
		opening = "The job stalled for %s. At that time: "
		if run.StallCount > 1 {
			opening = fmt.Sprintf("The job stalled %d times, once for %%s. At that time: ", run.StallCount)
		}
	}
	if shown == nil {
		return nil
	}
	found := &Finding{Text: fmt.Sprintf(opening, Duration(shown.Seconds)) + shown.Text}
	if len(shown.Ranks) == 1 {
		found.Rank = &shown.Ranks[0]
	}
	return found
}

// withoutStalls is a copy of a rank's accounts in which the trainer's own measures of waiting leave its stalls out.
// The trainer does not know of them, so its samples put their time down to the line that it was stuck in.
func (s *state) withoutStalls(rank *rankAccounts) *rankAccounts {
	if len(rank.Stalls) == 0 {
		return rank
	}
	attempts := rank.attempts()
	rest := *rank
	rest.IdleLines = maps.Clone(rank.IdleLines)
	for _, found := range s.Watch.Stalls {
		length := totalLength(rank.stallsIn(found.Time.From, found.Time.To))
		// The trainer reports a wait only once a step has followed it.
		if attempts.at(found.Time.From).LastStepEnd < found.Time.From+length/2 {
			continue
		}
		for _, measure := range []*int64{&rest.PeerWait, &rest.IdleForPeers} {
			if *measure >= length*9/10 {
				*measure = max(0, *measure-length)
			}
		}
		for _, reported := range found.Ranks {
			if reported.Number == rank.Number {
				takeFromLines(rest.IdleLines, reported.Where, length)
			}
		}
	}
	return &rest
}

// takeFromLines takes a stall from the lines of the function that it was in, if they can hold it.
func takeFromLines(lines map[string]int64, where string, length int64) {
	function, _, _ := strings.Cut(where, ":")
	var own []string
	var sum int64
	for line, ns := range lines {
		if strings.HasPrefix(line, function+":") {
			own = append(own, line)
			sum += ns
		}
	}
	if sum < length/2 {
		return
	}
	slices.SortFunc(own, func(a, b string) int { return cmp.Or(cmp.Compare(lines[b], lines[a]), cmp.Compare(a, b)) })
	for _, line := range append([]string{where}, own...) {
		taken := min(length, lines[line])
		lines[line] -= taken
		length -= taken
	}
}
