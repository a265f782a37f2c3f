package facts

import (
	"io"
	"maps"
	"math"
	"slices"

	"stallwatch/internal/owner"
	"stallwatch/internal/telemetry"
)

// TelemetryName is the attachment that holds the []Curve of all telemetry.
const TelemetryName = "telemetry"

const (
	// underLoad is the utilisation from which a clock says something about throttling: an idle GPU slows down by design.
	underLoad = 50
	// Curves are bounded for each deployment, and in their points.
	maxCurves, maxCurvePoints = 8, 100
)

// Mean is an average that can be merged with another.
type Mean struct {
	N   int     `json:"n"`
	Sum float64 `json:"sum"`
}

// Value is the mean, or nil of no values.
func (m Mean) Value() *float64 {
	if m.N == 0 {
		return nil
	}
	return new(m.Sum / float64(m.N))
}

// Readings are the means of some samples.
type Readings struct {
	Samples int                      `json:"samples"`
	Means   [telemetry.Measures]Mean `json:"means"`
}

func (r *Readings) add(sample telemetry.Sample) {
	r.Samples++
	for m, value := range sample.Values {
		if !math.IsNaN(value) {
			r.Means[m] = Mean{r.Means[m].N + 1, r.Means[m].Sum + value}
		}
	}
}

// Telemetry is one file's samples of one GPU, or of the host.
type Telemetry struct {
	Path       string `json:"path"`
	Deployment string `json:"deployment"` // empty if the file spans several
	Host       string `json:"host"`
	GPU        int    `json:"gpu"` // or telemetry.UnknownGPU or telemetry.Host
	Readings
}

// Load is one owner's samples of GPUs under load, over all files.
type Load struct {
	owner.Owner
	Readings
}

// Curve is one GPU's samples for one deployment, thinned to what a chart can show.
type Curve struct {
	Deployment string `json:"deployment"`
	GPU        int    `json:"gpu"`
	// Timed says that Points are at seconds after the first, and not at sample numbers.
	Timed  bool         `json:"timed"`
	Points []CurvePoint `json:"points"`
}

// CurvePoint is the mean of consecutive samples.
type CurvePoint struct {
	At     float64                      `json:"at"`
	Values [telemetry.Measures]*float64 `json:"values"`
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

func (a *Analysis) addTelemetry(entries []*entry, owners owners, attach bool) (err error) {
	loads, curves, curveCount := map[owner.Owner]*Readings{}, []Curve{}, map[string]int{}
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
			weight := all[i].Values[telemetry.Utilization]
			if math.IsNaN(weight) {
				weight = 1
			}
			return owner.Moment{Stamp: all[i].Stamp, Weight: weight}
		}), 0

		for _, series := range e.samples {
			t := Telemetry{Path: e.Path, Deployment: claim.Deployment, Host: series.Host, GPU: series.GPU}
			byDeployment, isLoaded := map[string][]telemetry.Sample{}, loadTest(series.Samples)
			for _, sample := range series.Samples {
				share := shareOf(at)
				at++
				t.add(sample)
				byDeployment[share.Deployment] = append(byDeployment[share.Deployment], sample)
				if isLoaded(sample) && !share.Warmup && !claim.Idle {
					if loads[share.Owner] == nil {
						loads[share.Owner] = &Readings{}
					}
					loads[share.Owner].add(sample)
				}
			}
			a.Telemetry = append(a.Telemetry, t)
			for _, deployment := range slices.Sorted(maps.Keys(byDeployment)) {
				// Between the deployments of a split file there is nothing to see.
				if series.GPU != telemetry.Host && curveCount[deployment] < maxCurves && (deployment != "" || len(byDeployment) == 1) {
					curves = append(curves, newCurve(deployment, series.GPU, byDeployment[deployment]))
					curveCount[deployment]++
				}
			}
		}
	}
	for _, o := range slices.SortedFunc(maps.Keys(loads), owner.Compare) {
		a.Loads = append(a.Loads, Load{o, *loads[o]})
	}
	if attach && len(a.Telemetry) > 0 {
		a.Attachments[TelemetryName], err = Pack(curves)
	}
	return err
}

// loadTest tells the samples under load. Without utilisation, a clock near the GPU's highest has to do.
func loadTest(samples []telemetry.Sample) func(telemetry.Sample) bool {
	const idleClock = 600 // MHz; data-centre GPUs idle at 135 to 405
	floor := float64(idleClock)
	for _, s := range samples {
		if half := s.Values[telemetry.Clock] / 2; half > floor {
			floor = half
		}
	}
	return func(s telemetry.Sample) bool {
		utilization := s.Values[telemetry.Utilization]
		return utilization >= underLoad || (math.IsNaN(utilization) && s.Values[telemetry.Clock] >= floor)
	}
}

func newCurve(deployment string, gpu int, samples []telemetry.Sample) Curve {
	curve := Curve{Deployment: deployment, GPU: gpu, Timed: !slices.ContainsFunc(samples, func(s telemetry.Sample) bool { return !s.Stamp.Known() })}
	size := (len(samples)-1)/maxCurvePoints + 1
	for from := 0; from < len(samples); from += size {
		point, readings := CurvePoint{At: float64(from)}, Readings{}
		if curve.Timed {
			point.At = samples[from].Stamp.Seconds - samples[0].Stamp.Seconds
		}
		for _, sample := range samples[from:min(from+size, len(samples))] {
			readings.add(sample)
		}
		for m, mean := range readings.Means {
			point.Values[m] = mean.Value()
		}
		curve.Points = append(curve.Points, point)
	}
	return curve
}
