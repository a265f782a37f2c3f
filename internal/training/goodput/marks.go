package goodput

import "math"

// These stand for "none" where a minimum or a maximum is taken, of times or of step numbers.
const (
	plusInf  = math.MaxInt64
	minusInf = math.MinInt64
)

// marks are the first and last times and step numbers of the items that begin in a window or an attempt.
// They tell which steps a restart has lost, without the items being read again.
type marks struct {
	LastEnd      int64 // the latest end of a span, phase or event
	LastSave     int64 // the start of the last checkpoint
	FirstSpan    int64 // the start of the first span
	LastSpanEnd  int64
	FirstStep    int64 // the start of the first step
	FirstNumber  int64 // that step's number
	FirstCounted bool  // that number did not come from the trainer
	LastStepEnd  int64
	TopStep      int64 // the highest number of a step
	Low, High    int64 // the range of step numbers on steps, tokens and FLOPs
}

var noMarks = marks{
	FirstSpan: plusInf, FirstStep: plusInf, Low: plusInf,
	LastEnd: minusInf, LastSpanEnd: minusInf, LastSave: minusInf, LastStepEnd: minusInf, TopStep: minusInf, High: minusInf,
}

func (m *marks) note(it *item) {
	if !it.isWork() {
		m.LastEnd = max(m.LastEnd, it.end)
	}
	if it.kind == spanItem && !it.is(concurrent) {
		m.FirstSpan = min(m.FirstSpan, it.start)
		m.LastSpanEnd = max(m.LastSpanEnd, it.end)
	}
	if it.kind == spanItem && it.name == checkpointName {
		m.LastSave = max(m.LastSave, it.start)
	}
	if it.isStep() {
		if it.start <= m.FirstStep {
			m.FirstStep = it.start
			m.FirstNumber = it.step
			m.FirstCounted = it.is(autoNumbered)
		}
		m.TopStep = max(m.TopStep, it.step)
		m.LastStepEnd = max(m.LastStepEnd, it.end)
	}
	if it.isStep() || it.isWork() {
		m.Low = min(m.Low, it.step)
		m.High = max(m.High, it.step)
	}
}

func (m *marks) merge(other *marks) {
	if other.FirstStep < m.FirstStep {
		m.FirstStep = other.FirstStep
		m.FirstNumber = other.FirstNumber
		m.FirstCounted = other.FirstCounted
	}
	m.FirstSpan = min(m.FirstSpan, other.FirstSpan)
	m.LastEnd = max(m.LastEnd, other.LastEnd)
	m.LastSpanEnd = max(m.LastSpanEnd, other.LastSpanEnd)
	m.LastSave = max(m.LastSave, other.LastSave)
	m.TopStep = max(m.TopStep, other.TopStep)
	m.LastStepEnd = max(m.LastStepEnd, other.LastStepEnd)
	m.Low = min(m.Low, other.Low)
	m.High = max(m.High, other.High)
}

func (m *marks) hasSteps() bool { return m.FirstStep != plusInf }
