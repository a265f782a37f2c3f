package bundle

import (
	"io"
	"maps"
	"math"
	"slices"

	"stallwatch/internal/bundle/owner"
	"stallwatch/internal/bundle/read/telemetry"
	"stallwatch/internal/facts"
)

const (
	// underLoad is the utilisation from which a clock says something about throttling: an idle GPU slows down by design.
	underLoad = 50
	// Curves are bounded for each deployment, and in their points.
	maxCurves, maxCurvePoints = 8, 100
)

func addSample(r *facts.Readings, sample telemetry.Sample) {
	r.Samples++
	for m, value := range sample.Values {
		if !math.IsNaN(value) {
			r.Means[m].N++
			r.Means[m].Sum += value
		}
	}
}

func readTelemetry(e *entry, content io.Reader) error {
	file, err := telemetry.Read(content)
	e.samples, e.warnings = file.Series, file.Faults.Warnings(e.Path)
	for _, series := range file.Series {
		e.Records += len(series.Samples)
	}
	if e.Records == 0 && err == nil {
		e.warn("has the header of a GPU log, but no samples")
	}
	return err
}

func (a *analysis) addTelemetry(entries []*entry, owners owners, attach bool) (err error) {
	loads, curves, curveCount := map[facts.Owner]*facts.Readings{}, []facts.Curve{}, map[string]int{}
	for _, e := range entries {
		if len(e.samples) == 0 {
			continue
		}
		claim := owners.Of(e.Path)
		var all []telemetry.Sample
		for _, series := range e.samples {
			all = append(all, series.Samples...)
		}
		// Busy samples show where the requests were. All GPUs of a file share its clock.
		shareOf, at := claim.Split(len(all), func(i int) owner.Moment {
			weight := all[i].Values[facts.Utilization]
			if math.IsNaN(weight) {
				weight = 1
			}
			return owner.Moment{Stamp: all[i].Stamp, Weight: weight}
		}), 0

		for _, series := range e.samples {
			t := facts.Telemetry{Path: e.Path, Deployment: claim.Deployment, Host: series.Host, GPU: series.GPU}
			byDeployment, isLoaded := map[string][]telemetry.Sample{}, loadTest(series.Samples)
			for _, sample := range series.Samples {
				share := shareOf(at)
				at++
				addSample(&t.Readings, sample)
				byDeployment[share.Deployment] = append(byDeployment[share.Deployment], sample)
				if isLoaded(sample) && !share.Warmup && !claim.Idle {
					if loads[share.Owner] == nil {
						loads[share.Owner] = &facts.Readings{}
					}
					addSample(loads[share.Owner], sample)
				}
			}
			a.Telemetry = append(a.Telemetry, t)
			for _, deployment := range slices.Sorted(maps.Keys(byDeployment)) {
				// Between the deployments of a split file there is nothing to see.
				if series.GPU != facts.HostIndex && curveCount[deployment] < maxCurves && (deployment != "" || len(byDeployment) == 1) {
					curves = append(curves, newCurve(deployment, series.GPU, byDeployment[deployment]))
					curveCount[deployment]++
				}
			}
		}
	}
	for _, o := range slices.SortedFunc(maps.Keys(loads), facts.CompareOwners) {
		a.Loads = append(a.Loads, facts.Load{Owner: o, Readings: *loads[o]})
	}
	if attach && len(a.Telemetry) > 0 {
		a.Attachments[facts.TelemetryName], err = facts.Pack(curves)
	}
	return err
}

// loadTest tells the samples under load. Without utilisation, a clock near the GPU's highest has to do.
func loadTest(samples []telemetry.Sample) func(telemetry.Sample) bool {
	const idleClock = 600 // MHz; data-centre GPUs idle at 135 to 405
	floor := float64(idleClock)
	for _, s := range samples {
		if half := s.Values[facts.Clock] / 2; half > floor {
			floor = half
		}
	}
	return func(s telemetry.Sample) bool {
		utilization := s.Values[facts.Utilization]
		return utilization >= underLoad || (math.IsNaN(utilization) && s.Values[facts.Clock] >= floor)
	}
}

func newCurve(deployment string, gpu int, samples []telemetry.Sample) facts.Curve {
	curve := facts.Curve{Deployment: deployment, GPU: gpu, Timed: !slices.ContainsFunc(samples, func(s telemetry.Sample) bool { return !s.Stamp.Known() })}
	size := (len(samples)-1)/maxCurvePoints + 1
	for from := 0; from < len(samples); from += size {
		point, readings := facts.CurvePoint{At: float64(from)}, facts.Readings{}
		if curve.Timed {
			point.At = samples[from].Stamp.Seconds - samples[0].Stamp.Seconds
		}
		for _, sample := range samples[from:min(from+size, len(samples))] {
			addSample(&readings, sample)
		}
		for m, mean := range readings.Means {
			point.Values[m] = mean.Value()
		}
		curve.Points = append(curve.Points, point)
	}
	return curve
}
