package bundle

import (
	"maps"
	"slices"

	"stallwatch/internal/bundle/parsed"
	"stallwatch/internal/facts"
)

const (
	maxCurvesOfDeployment = 8
	maxCurvePoints        = 100
)

// curveList gathers the lines of the telemetry charts.
type curveList struct {
	curves        []facts.Curve
	perDeployment map[string]int
}

func newCurveList() *curveList {
	return &curveList{curves: []facts.Curve{}, perDeployment: map[string]int{}}
}

// add draws one GPU's samples, with a curve for each deployment that it served.
func (l *curveList) add(gpu int, byDeployment map[string][]parsed.Sample) {
	if gpu == facts.HostIndex {
		return
	}
	for _, deployment := range slices.Sorted(maps.Keys(byDeployment)) {
		isPause := deployment == "" && len(byDeployment) > 1 // the samples between two deployments
		if isPause || l.perDeployment[deployment] == maxCurvesOfDeployment {
			continue
		}
		l.curves = append(l.curves, newCurve(deployment, gpu, byDeployment[deployment]))
		l.perDeployment[deployment]++
	}
}

func newCurve(deployment string, gpu int, samples []parsed.Sample) facts.Curve {
	lacksTime := func(s parsed.Sample) bool { return !s.Stamp.Known() }
	curve := facts.Curve{Deployment: deployment, GPU: gpu, Timed: !slices.ContainsFunc(samples, lacksTime)}
	perPoint := divideUp(len(samples), maxCurvePoints)
	for from := 0; from < len(samples); from += perPoint {
		point := facts.CurvePoint{At: float64(from)}
		if curve.Timed {
			point.At = samples[from].Stamp.Seconds - samples[0].Stamp.Seconds
		}
		var readings facts.Readings
		for _, sample := range samples[from:min(from+perPoint, len(samples))] {
			addSample(&readings, sample)
		}
		for m, mean := range readings.Means {
			point.Values[m] = mean.Value()
		}
		curve.Points = append(curve.Points, point)
	}
	return curve
}

// divideUp is n / d, rounded up.
func divideUp(n, d int) int { return (n + d - 1) / d }
