package goodput

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"stallwatch/internal/figure"
	"stallwatch/internal/training/span"
)

const (
	// A step is slow if it takes twice the median of those around it, and this much more.
	leastExcess = int64(50 * time.Millisecond)
	// leastPaced is how many steps a window needs to have a median.
	leastPaced = 20
	// Slow steps are worth a finding if there are this many, they are rare, and they cost this share of the steps' time.
	leastSlow     = 3
	rareShare     = 0.11
	slowCostShare = 0.01
	// Those with neither a period nor a cause must stand out further, and by more than a busy host explains.
	plainTimes  = 4
	plainExcess = 0.5 // seconds

	keptNumbers = 32 // of the slow steps in a window, and of the pauses with one cause
	maxCauses   = 50

	// Profiling is the category of a profiler's own cost. The steps that it watches are not judged.
	Profiling = "profiling"
)

// windowPace is how the steps that begin in one window stand against their median.
type windowPace struct {
	Steps, Time  int64
	Slow, Excess int64
	Numbers      []int64 // of the first slow ones
}

// paceOf goes by each step's own time, so a save or a stall inside one does not make it slow. An attempt's first is left out.
func paceOf(w *window, items []item, firstStep int64, profiling nameID) (pace windowPace) {
	profiled := interval{plusInf, minusInf}
	for i := range items {
		if it := &items[i]; it.kind == spanItem && it.name == profiling {
			profiled = interval{min(profiled.From, it.start), max(profiled.To, it.end)}
		}
	}
	self := attributeTime(w, items).self
	var steps []int
	var lengths []int64
	for i := range items {
		it := &items[i]
		isProfiled := it.end >= profiled.From && it.start <= profiled.To
		if it.isStep() && it.start >= w.From && it.start != firstStep && !isProfiled {
			steps = append(steps, i)
			lengths = append(lengths, self[i])
		}
	}
	if len(steps) < leastPaced {
		return pace
	}
	slices.Sort(lengths)
	median := lengths[len(lengths)/2]
	for _, i := range steps {
		pace.Steps++
		pace.Time += self[i]
		if excess := self[i] - median; excess >= max(median, leastExcess) {
			pace.Slow++
			pace.Excess += excess
			if len(pace.Numbers) < keptNumbers {
				pace.Numbers = append(pace.Numbers, items[i].step)
			}
		}
	}
	return pace
}

// pauses are the times that one cause, such as a line between steps, held a step up. The trainer reports them.
type pauses struct {
	Count, Time, Longest int64
	Numbers              []int64 // the lowest of those steps
}

func (rank *rankAccounts) addPause(record *span.Record) {
	cause := textAttr(record, "cause")
	if rank.Pauses[cause] == nil {
		if len(rank.Pauses) >= maxCauses {
			return
		}
		rank.Pauses[cause] = &pauses{}
	}
	p := rank.Pauses[cause]
	p.Count++
	p.Time += reportedNS(record)
	p.Longest = max(p.Longest, reportedNS(record))
	if at, isKnown := slices.BinarySearch(p.Numbers, record.Step); !isKnown {
		p.Numbers = slices.Insert(p.Numbers, at, record.Step)
		p.Numbers = p.Numbers[:min(len(p.Numbers), keptNumbers)]
	}
}

// periodOf is the distance that most neighbours among some step numbers have, or 0.
func periodOf(numbers []int64) int64 {
	counts := map[int64]int{}
	for i := 1; i < len(numbers); i++ {
		distance := numbers[i] - numbers[i-1]
		counts[distance]++
		if distance > 1 && counts[distance] >= 2 && 2*counts[distance] > len(numbers)-1 {
			return distance
		}
	}
	return 0
}

func howOften(count, period, of int64) string {
	if period > 0 {
		return fmt.Sprintf("Every %s steps, one", figure.Count(int(period)))
	}
	return fmt.Sprintf("%s times in %s steps, one", figure.Count(int(count)), figure.Count(int(of)))
}

func isRare(count, of int64) bool {
	return count >= leastSlow && float64(count) <= rareShare*float64(of)
}

// slowSteps names each cause that trainers reported, and then the slow steps that none of those explains.
func slowSteps(run *runView) *Finding {
	sentences, explained := pauseSentences(run)
	if len(run.ranks) > 0 {
		if sentence := unexplainedSlowSteps(run.ranks[0].accounts, explained); sentence != "" {
			sentences = append(sentences, sentence)
		}
	}
	if len(sentences) == 0 {
		return nil
	}
	return &Finding{Text: strings.Join(sentences, " ")}
}

func pauseSentences(run *runView) (sentences []string, explained map[int64]bool) {
	const mostCauses = 3
	costliest := map[string]*rankView{}
	for i := range run.ranks {
		v := &run.ranks[i]
		for cause, p := range v.accounts.Pauses {
			usualTime := p.Time - p.Longest // which may have been a stall
			matters := isRare(p.Count, v.StepCount+v.LostSteps) && seconds(usualTime) >= slowCostShare*v.activeS
			if other := costliest[cause]; matters && (other == nil || p.Time > other.accounts.Pauses[cause].Time) {
				costliest[cause] = v
			}
		}
	}
	timeOf := func(cause string) int64 { return costliest[cause].accounts.Pauses[cause].Time }
	causes := slices.SortedFunc(maps.Keys(costliest), func(a, b string) int { return cmp.Or(cmp.Compare(timeOf(b), timeOf(a)), cmp.Compare(a, b)) })
	explained = map[int64]bool{}
	for _, cause := range causes[:min(len(causes), mostCauses)] {
		v := costliest[cause]
		p := v.accounts.Pauses[cause]
		if len(run.ranks) > 1 {
			cause += fmt.Sprintf(" on rank %d", v.Number)
		}
		sentences = append(sentences, fmt.Sprintf("%s is held up for about %s by %s.",
			howOften(p.Count, periodOf(p.Numbers), v.StepCount+v.LostSteps), figure.Seconds(seconds(p.Time-p.Longest)/float64(p.Count-1)), cause))
		for _, number := range p.Numbers {
			explained[number] = true
		}
	}
	return sentences, explained
}

func unexplainedSlowSteps(rank *rankAccounts, explained map[int64]bool) string {
	var all windowPace
	for _, w := range rank.Windows {
		all.Steps += w.Pace.Steps
		all.Time += w.Pace.Time
		all.Slow += w.Pace.Slow
		all.Excess += w.Pace.Excess
		if len(all.Numbers) < keptNumbers {
			all.Numbers = append(all.Numbers, w.Pace.Numbers...)
		}
	}
	if !isRare(all.Slow, all.Steps) || float64(all.Excess) < slowCostShare*float64(all.Time) {
		return ""
	}
	numbers := all.Numbers[:min(len(all.Numbers), keptNumbers)]
	if left := slices.DeleteFunc(slices.Clone(numbers), func(n int64) bool { return explained[n] }); 2*len(left) <= len(numbers) {
		return ""
	}
	usual := seconds(all.Time-all.Excess) / float64(all.Steps)
	excess := seconds(all.Excess) / float64(all.Slow)
	period := periodOf(numbers)
	if period == 0 && excess < max(plainExcess, (plainTimes-1)*usual) {
		return ""
	}
	return fmt.Sprintf("%s takes about %s instead of %s. That costs %s of the time in steps; the cause was not seen.",
		howOften(all.Slow, period, all.Steps), figure.Seconds(usual+excess), figure.Seconds(usual), figure.Percent(float64(all.Excess)/float64(all.Time)))
}
