package goodput

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"stallwatch/internal/jsonscan"
	"stallwatch/internal/training/span"
	"stallwatch/internal/training/trouble"
)

// Failure says which rank failed first, and why.
type Failure struct {
	Rank   int           `json:"rank"`
	Cause  trouble.Cause `json:"cause"`
	Text   string        `json:"text"`
	Frames []string      `json:"frames"` // an exception's last, the innermost first
	// AtNS is when the rank's attempt ended, and StartNS when it had begun.
	AtNS    int64 `json:"at_ns"`
	StartNS int64 `json:"attempt_start_ns"`
}

// failedExit is an attempt of one rank that ended badly.
type failedExit struct {
	rank  *rankAccounts
	start int64
	exit
	// isExplained is set if the death is its agent's account, and no guess from the exit code.
	isExplained bool
}

func (rank *rankAccounts) failedExits() (failed []failedExit) {
	for _, e := range rank.Exits {
		if e.Code == 0 {
			continue
		}
		f := failedExit{rank: rank, start: rank.First, exit: e, isExplained: e.Death.Cause != ""}
		if next, _ := slices.BinarySearch(rank.Starts, e.At); next > 0 {
			f.start = rank.Starts[next-1]
		}
		if !f.isExplained {
			f.Death = trouble.DeathByStatus(e.Code, e.At)
		}
		failed = append(failed, f)
	}
	return failed
}

// lastFailure is that of the latest attempt that failed, or nil.
func (s *state) lastFailure(views []rankView) *Failure {
	var all []failedExit
	var lastStart int64 = minusInf
	for i := range views {
		for _, f := range views[i].accounts.failedExits() {
			all = append(all, f)
			lastStart = max(lastStart, f.start)
		}
	}
	var first *failedExit
	for i := range all {
		f := &all[i]
		isOfLast := f.At > lastStart || f.start == lastStart
		if isOfLast && (first == nil || f.precedes(first)) {
			first = f
		}
	}
	if first == nil {
		return nil
	}
	subject := fmt.Sprintf("Rank %d", first.rank.Number)
	endedAlike := func(f failedExit) bool {
		return f.rank != first.rank && f.Code == first.Code && time.Duration(f.At-first.At).Abs() < time.Second
	}
	switch {
	case len(views) == 1:
		subject = "The trainer"
	case !first.isExplained && slices.ContainsFunc(all, endedAlike): // the code is then the launcher's
		subject = "The job"
	}
	failure := &Failure{
		Rank: first.rank.Number, Cause: first.Death.Cause, Frames: append([]string{}, first.Death.Frames...),
		Text: subject + " " + strings.TrimSuffix(first.Death.Text, ".") + ".", AtNS: first.At, StartNS: first.start,
	}
	if first.Death.Followed {
		failure.Text += " That is the error of a rank whose peer has gone, and the peer's own is not known."
	}
	s.blameStall(failure, first)
	failure.Text += s.xidsBefore(first)
	return failure
}

func (f *failedExit) precedes(other *failedExit) bool {
	if f.isExplained != other.isExplained {
		return f.isExplained
	}
	return f.Death.Before(&other.Death)
}

// blameStall is for a job that was ended, or timed out, without having got over a stall.
func (s *state) blameStall(failure *Failure, first *failedExit) {
	death := &first.Death
	if !death.Followed && death.Cause != trouble.BySignal && death.Cause != trouble.ByStall && !strings.Contains(death.Text, "KeyboardInterrupt") {
		return
	}
	for i := range s.Watch.Stalls {
		found := &s.Watch.Stalls[i]
		// An exception that leaves a span passes for progress, so the stall may seem to end just before the job.
		const unwinding = int64(5 * time.Second)
		isRunningThen := found.Time.From < death.AtNS && death.AtNS <= found.Time.To+unwinding
		if !isRunningThen || (found.Ended && first.rank.keptStepSince(found.Time.To, death.AtNS)) {
			continue
		}
		verdict := s.verdictOn(found)
		failure.Cause = trouble.ByStall
		failure.Text = fmt.Sprintf("The job ended after %s without progress. %s Then it %s.",
			Duration(seconds(found.Time.length())), verdict.Text, strings.TrimSuffix(death.Text, "."))
		if len(verdict.Ranks) > 0 {
			failure.Rank = verdict.Ranks[0]
		}
	}
}

// keptStepSince reports whether the attempt that was running at a time took a whole step after another.
func (rank *rankAccounts) keptStepSince(since, at int64) bool {
	for _, p := range rank.Processes {
		if p.LastStepStart > since && p.LastStepStart < at {
			return true
		}
	}
	return false
}

// xid is an error that the driver reported for a GPU.
type xid struct {
	At          int64
	Number, GPU int
	Host        string
}

func (s *state) addXid(record *span.Record) {
	const kept = 100
	gpu, _ := jsonscan.Float(record.Attr("gpu"))
	s.Xids = append(s.Xids, xid{At: record.Start, Number: int(record.Value), GPU: int(gpu), Host: textAttr(record, "host")})
	slices.SortStableFunc(s.Xids, func(a, b xid) int { return cmp.Compare(a.At, b.At) })
	s.Xids = s.Xids[max(0, len(s.Xids)-kept):]
}

// xidsBefore is a sentence on the driver's first error in the minutes before a failure, or "".
func (s *state) xidsBefore(f *failedExit) string {
	const recent = int64(15 * time.Minute)
	for _, x := range s.Xids {
		if x.At >= max(f.start, f.At-recent) && x.At <= f.At {
			return fmt.Sprintf(" GPU %d of %s had reported Xid %d.", x.GPU, x.Host, x.Number)
		}
	}
	return ""
}

// CheckpointAdvice is Young's interval between saves: the root of twice a save's time and the time between failures.
type CheckpointAdvice struct {
	IntervalS        float64 `json:"interval_s"`
	SaveS            float64 `json:"save_s"`
	BetweenFailuresS float64 `json:"between_failures_s"`
	// Failures is how many it rests on.
	Failures int `json:"failures"`
}

const keptSaves = 64

// noteSave keeps the times of a rank's latest saves.
func (rank *rankAccounts) noteSave(save interval) {
	at := slices.IndexFunc(rank.Saves, func(other interval) bool { return other.From > save.From })
	if at < 0 {
		at = len(rank.Saves)
	}
	rank.Saves = slices.Insert(rank.Saves, at, save)
	rank.Saves = rank.Saves[max(0, len(rank.Saves)-keptSaves):]
}

// meanSaveS takes saves that follow one another at once, as of a model and its optimizer, for one checkpoint.
func (rank *rankAccounts) meanSaveS() float64 {
	var count float64
	for i, save := range rank.Saves {
		if i == 0 || save.From-rank.Saves[i-1].To > rank.Saves[i-1].length() {
			count++
		}
	}
	return share(seconds(totalLength(rank.Saves)), count)
}

// checkpointAdvice is nil without a timed save and a failure. An attempt that stepped and did not end well is one.
func checkpointAdvice(views []rankView) *CheckpointAdvice {
	var advice CheckpointAdvice
	for i := range views {
		advice.SaveS = max(advice.SaveS, views[i].accounts.meanSaveS())
	}
	var ranS float64
	attempts := views[0].attempts
	for i, a := range attempts {
		ranS += seconds(a.EndNS - a.StartNS)
		vanished := a.ExitCode == nil && i+1 < len(attempts)
		if a.FirstStep != nil && (vanished || (a.ExitCode != nil && *a.ExitCode != 0)) {
			advice.Failures++
		}
	}
	if advice.Failures == 0 || advice.SaveS == 0 {
		return nil
	}
	advice.BetweenFailuresS = ranS / float64(advice.Failures)
	advice.IntervalS = math.Sqrt(2 * advice.SaveS * advice.BetweenFailuresS)
	return &advice
}
