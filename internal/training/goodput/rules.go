package goodput

import (
	"math"
	"slices"
	"sort"
)

const (
	never  = math.MaxInt64
	always = math.MinInt64
)

// marks are what restarts need to know of the items that begin in a stretch of time.
type marks struct {
	LastEnd      int64 // of a span, phase or event
	LastSave     int64 // the start of a checkpoint
	FirstSpan    int64 // its start
	FirstStep    int64 // its start
	FirstNumber  int64
	FirstCounted bool
	LastStepEnd  int64
	TopStep      int64 // the highest number of a step
	Low, High    int64 // the range of numbers of steps, tokens and FLOPs
}

var noMarks = marks{LastEnd: always, LastSave: always, FirstSpan: never, FirstStep: never, LastStepEnd: always, TopStep: always, Low: never, High: always}

func (m *marks) note(it *item) {
	if !it.isWork() {
		m.LastEnd = max(m.LastEnd, it.end)
	}
	if it.kind == spanItem && !it.is(apart) {
		m.FirstSpan = min(m.FirstSpan, it.start)
	}
	if it.kind == spanItem && it.name == checkpointName {
		m.LastSave = max(m.LastSave, it.start)
	}
	if it.isStep() {
		if it.start <= m.FirstStep {
			m.FirstStep, m.FirstNumber, m.FirstCounted = it.start, it.step, it.is(counted)
		}
		m.TopStep, m.LastStepEnd = max(m.TopStep, it.step), max(m.LastStepEnd, it.end)
	}
	if it.isStep() || it.isWork() {
		m.Low, m.High = min(m.Low, it.step), max(m.High, it.step)
	}
}

func (m *marks) merge(other *marks) {
	if other.FirstStep < m.FirstStep {
		m.FirstStep, m.FirstNumber, m.FirstCounted = other.FirstStep, other.FirstNumber, other.FirstCounted
	}
	m.FirstSpan = min(m.FirstSpan, other.FirstSpan)
	m.LastEnd, m.LastSave = max(m.LastEnd, other.LastEnd), max(m.LastSave, other.LastSave)
	m.TopStep, m.LastStepEnd = max(m.TopStep, other.TopStep), max(m.LastStepEnd, other.LastStepEnd)
	m.Low, m.High = min(m.Low, other.Low), max(m.High, other.High)
}

// era is the time from one job_start to the next. The first era precedes them all.
type era struct {
	marks
	start int64
	// A step of this era was done again if it has this number or a higher one, or began at this time or later.
	lostFromStep, lostFromTime int64
	// unknownLoss is set if it resumed with counted steps and no checkpoint came before.
	unknownLoss bool
}

// rules say which of a rank's steps were lost.
type rules []era

func newRules(starts []int64, windows []*window) rules {
	eras := rules{{marks: noMarks, start: always}}
	for _, at := range slices.Compact(slices.Clone(starts)) {
		eras = append(eras, era{marks: noMarks, start: at})
	}
	for _, w := range windows {
		eras.at(w.From).merge(&w.Marks)
	}
	savedBefore := make([]int64, len(eras))
	savedBefore[0] = always
	for i := 1; i < len(eras); i++ {
		savedBefore[i] = max(savedBefore[i-1], eras[i-1].LastSave)
	}
	fromStep, fromTime, resumed := int64(never), int64(never), (*era)(nil)
	for i := len(eras) - 1; i >= 0; i-- {
		e := &eras[i]
		e.lostFromStep, e.lostFromTime = fromStep, fromTime
		if e.FirstStep != never {
			resumed = e
		}
		isRestart := i > 1 || (i == 1 && len(starts) > 1 && starts[0] == starts[1])
		switch {
		case !isRestart || resumed == nil:
		case !resumed.FirstCounted:
			fromStep = min(fromStep, resumed.FirstNumber)
		case savedBefore[i] != always:
			fromTime = min(fromTime, savedBefore[i])
		default:
			e.unknownLoss = eras[i-1].FirstStep != never
		}
	}
	return eras
}

func (r rules) at(time int64) *era {
	return &r[sort.Search(len(r), func(i int) bool { return r[i].start > time })-1]
}

func (r rules) redone(it *item) bool {
	e := r.at(it.start)
	return (it.is(numbered) && it.step >= e.lostFromStep) || it.start >= e.lostFromTime
}

// ruling is all that the rules mean to one window, so it needs counting again only when this changes.
type ruling struct {
	Outside                     bool // it precedes the first job_start
	FromStep, FromTime, TopStep int64
	CarriedStep, CarriedTime    int64 // the same, for the earliest step that reaches in from before
}

func (r rules) on(w *window) ruling {
	e := r.at(w.From)
	on := ruling{Outside: len(r) > 1 && e == &r[0]}
	if m := &w.Marks; m.Low <= m.High {
		on.FromStep, on.TopStep = min(max(e.lostFromStep, m.Low), m.High+1), min(max(e.TopStep, m.Low-1), m.High)
		on.FromTime = min(max(e.lostFromTime, w.From), w.To)
	}
	if w.Carried != never {
		from := r.at(w.Carried)
		on.CarriedStep, on.CarriedTime = min(from.lostFromStep, w.CarriedHigh+1), min(max(from.lostFromTime, w.Carried), w.From)
		if from != e { // it spans a restart, so several eras' rules may bear on this window
			on.CarriedStep, on.CarriedTime = r.digest(), 0
		}
	}
	return on
}

func (r rules) digest() int64 {
	var sum int64
	for i := range r {
		sum = ((sum*1_000_003+r[i].start)*1_000_003+r[i].lostFromStep)*1_000_003 + r[i].lostFromTime
	}
	return sum
}

// mark sets which steps, tokens and FLOPs of a window were lost.
func (r rules) mark(items []item) {
	for i := range items {
		if it := &items[i]; it.isStep() {
			it.set(lost, it.is(failed) || r.redone(it))
		}
	}
	for work, step := range owners(items) {
		if step != nil {
			work.set(lost, step.is(lost))
		} else {
			unfinished := work.is(numbered) && work.step > r.at(work.start).TopStep
			work.set(lost, unfinished || r.redone(work))
		}
	}
}
