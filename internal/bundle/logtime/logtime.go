// Package logtime reads the timestamps that servers and nvidia-smi print:
// local time in an unknown zone, often without a year.
package logtime

import (
	"math"
	"regexp"
	"strconv"
	"time"
)

// leapYear stands in for a missing year, so that 02-29 is a date.
const leapYear = 2000

// Stamp is a reading of a wall clock. The zero value is no reading.
type Stamp struct {
	Seconds    float64 // since the epoch, as if the clock were on UTC
	Resolution float32 // the true time is up to this much later
	HasYear    bool
	IsEpoch    bool // so its zone is known
}

// Known reports whether there was a timestamp.
func (s Stamp) Known() bool { return s.Resolution > 0 }

// Near gives the reading in seconds. A missing year is the one closest to the epoch time given.
func (s Stamp) Near(epoch float64) float64 {
	if s.HasYear {
		return s.Seconds
	}
	whole, fraction := math.Modf(s.Seconds)
	read := time.Unix(int64(whole), 0).UTC()
	year := time.Unix(int64(epoch), 0).UTC().Year()
	best := math.Inf(1)
	for y := year - 1; y <= year+1; y++ {
		at := float64(read.AddDate(y-leapYear, 0, 0).Unix()) + fraction
		if math.Abs(at-epoch) < math.Abs(best-epoch) {
			best = at
		}
	}
	return best
}

// Dates: 2026-09-14, 2026/09/14, 20260914, 09-14, and glog's I0914.
var (
	dated = regexp.MustCompile(`(?:(20\d\d)[-/]?)?([01]\d)[-/]?([0-3]\d)[ T_,]+([0-2]\d):([0-5]\d):([0-6]\d)(?:[.,](\d{1,9}))?`)
	epoch = regexp.MustCompile(`^\[?(1\d{9})(?:\.(\d{1,9}))?\b`)
)

// Find returns the first timestamp in text.
func Find(text []byte) Stamp {
	if m := epoch.FindSubmatch(text); m != nil {
		stamp := withFraction(int64(number(m[1])), m[2], true)
		stamp.IsEpoch = true
		return stamp
	}
	m := dated.FindSubmatch(text)
	if m == nil {
		return Stamp{}
	}
	year, hasYear := leapYear, m[1] != nil
	if hasYear {
		year = number(m[1])
	}
	at := time.Date(year, time.Month(number(m[2])), number(m[3]), number(m[4]), number(m[5]), number(m[6]), 0, time.UTC)
	return withFraction(at.Unix(), m[7], hasYear)
}

func withFraction(seconds int64, digits []byte, hasYear bool) Stamp {
	resolution := math.Pow10(-len(digits))
	return Stamp{Seconds: float64(seconds) + float64(number(digits))*resolution, Resolution: float32(resolution), HasYear: hasYear}
}

// number converts digits that a pattern has matched; none are 0.
func number(digits []byte) int {
	n, _ := strconv.Atoi(string(digits))
	return n
}
