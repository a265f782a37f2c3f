package bundle

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"stallwatch/internal/bundle/owner"
	"stallwatch/internal/bundle/parsed"
	"stallwatch/internal/facts"
)

// addTelemetry averages the samples of each GPU, and those that each owner took under load.
func (a *analysis) addTelemetry(entries []*entry, owners ownerFinder, attach bool) error {
	loads := ownerLoads{}
	hosts := hostLoads{}
	curves := newCurveList()
	for _, e := range entries {
		if len(e.Samples) == 0 {
			continue
		}
		claim := owners.claimOf(e)
		claim.Deployment = cmp.Or(claim.Deployment, a.deploymentOfTracesNear(e.Path))
		shareOf := splitSamples(e.Samples, claim)
		next := 0 // shareOf numbers the samples of all series in a row
		for _, series := range e.Samples {
			telemetry := facts.Telemetry{Path: e.Path, Deployment: claim.Deployment, Host: series.Host, GPU: series.GPU}
			byDeployment := map[string][]parsed.Sample{}
			busyClock := lowestBusyClock(series.Samples)
			for _, sample := range series.Samples {
				share := shareOf(next)
				next++
				addSample(&telemetry.Readings, sample)
				byDeployment[share.Deployment] = append(byDeployment[share.Deployment], sample)
				if isUnderLoad(sample, busyClock) && !share.Warmup && !claim.Idle {
					loads.add(share.Owner, sample)
				}
				if !share.Warmup && !claim.Idle {
					hosts.add(share.Owner, sample.Values[facts.CPU])
				}
			}
			a.Telemetry = append(a.Telemetry, telemetry)
			curves.add(series.GPU, byDeployment)
		}
	}
	for _, o := range slices.SortedFunc(maps.Keys(loads), facts.CompareOwners) {
		a.Loads = append(a.Loads, facts.Load{Owner: o, Readings: *loads[o]})
	}
	for _, o := range slices.SortedFunc(maps.Keys(hosts), facts.CompareOwners) {
		a.HostLoads = append(a.HostLoads, hosts[o])
	}
	if !attach || len(a.Telemetry) == 0 {
		return nil
	}
	var err error
	a.Attachments[facts.TelemetryName], err = facts.Pack(curves.curves)
	return err
}

// splitSamples lines a file up with the requests. Its GPUs share one clock, so they are lined up together.
func splitSamples(file []*parsed.SampleSeries, claim owner.Claim) func(int) owner.Share {
	var all []parsed.Sample
	for _, series := range file {
		all = append(all, series.Samples...)
	}
	return claim.Split(len(all), func(i int) owner.Moment {
		// The busier a sample, the more likely that a request was running.
		weight := all[i].Values[facts.Utilization]
		if math.IsNaN(weight) {
			weight = 1
		}
		return owner.Moment{Stamp: all[i].Stamp, Weight: weight}
	})
}

func addSample(r *facts.Readings, sample parsed.Sample) {
	r.Samples++
	for m, value := range sample.Values {
		if !math.IsNaN(value) {
			r.Means[m].N++
			r.Means[m].Sum += value
		}
	}
}

// ownerLoads are each owner's samples under load.
type ownerLoads map[facts.Owner]*facts.Readings

func (loads ownerLoads) add(o facts.Owner, sample parsed.Sample) {
	if loads[o] == nil {
		loads[o] = &facts.Readings{}
	}
	addSample(loads[o], sample)
}

// hostLoads are each owner's samples of its hosts.
type hostLoads map[facts.Owner]facts.HostLoad

func (loads hostLoads) add(o facts.Owner, cpuPercent float64) {
	if math.IsNaN(cpuPercent) {
		return
	}
	load := loads[o]
	load.Owner = o
	load.CPU.N++
	load.CPU.Sum += cpuPercent
	if cpuPercent >= facts.SaturatedCPU {
		load.Saturated++
	}
	loads[o] = load
}

// isUnderLoad reports whether a sample's clock says something about throttling: an idle GPU slows down by design.
// Without utilisation, a clock of at least busyClock has to do.
func isUnderLoad(sample parsed.Sample, busyClock float64) bool {
	const busyPercent = 50
	utilization := sample.Values[facts.Utilization]
	if math.IsNaN(utilization) {
		return sample.Values[facts.Clock] >= busyClock
	}
	return utilization >= busyPercent
}

// lowestBusyClock is half of a GPU's highest clock, but well above any idle one.
func lowestBusyClock(samples []parsed.Sample) float64 {
	lowest := 600.0 // MHz; data-centre GPUs idle at 135 to 405
	for _, sample := range samples {
		if half := sample.Values[facts.Clock] / 2; half > lowest {
			lowest = half
		}
	}
	return lowest
}
