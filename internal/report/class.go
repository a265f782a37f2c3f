package report

import "math"

// Class says how much a deployment's latency exceeds the baseline's.
type Class string

// The classes of a comparison.
const (
	Primary        Class = "cross_instance_primary"
	Secondary      Class = "cross_instance_secondary"
	NotSignificant Class = "not_significant"
	AllFailed      Class = "failed"
	Unknown        Class = "unknown"
)

// The latency ratios at which the classes begin.
const (
	SecondaryRatio = 1.10
	PrimaryRatio   = 1.20
)

// Classify rounds first, so that 3.3 s against 3 s is 10% and not a hair less.
func Classify(ratio float64) Class {
	switch rounded := math.Round(ratio*1e9) / 1e9; {
	case rounded >= PrimaryRatio:
		return Primary
	case rounded >= SecondaryRatio:
		return Secondary
	}
	return NotSignificant
}

// Word is the class as a reader sees it.
func (c Class) Word() string {
	switch c {
	case Primary:
		return "primary"
	case Secondary:
		return "secondary"
	case NotSignificant:
		return "not significant"
	default:
		return string(c)
	}
}
