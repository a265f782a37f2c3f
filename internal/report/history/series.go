package history

import (
	"cmp"
	"slices"

	"stallwatch/internal/facts"
	"stallwatch/internal/facts/label"
	"stallwatch/internal/report"
	"stallwatch/internal/report/pairing"
	"stallwatch/internal/stats/steps"
)

// Series is one deployment, work and load over time. Scenario is that of its newest point.
type Series struct {
	Deployment string `json:"deployment"`
	Scenario   string `json:"scenario"`
	// Title is the scenario for people. The series of several deployments have the same one if they ran the same.
	Title   string            `json:"title"`
	Load    report.StatedLoad `json:"load"`
	Points  []Point           `json:"points"`
	Changes []Change          `json:"changes"`
	// NoisePct is the standard deviation between its newest runs. It is null while there are too few, and for a share.
	NoisePct *float64 `json:"noise_pct"`

	// Noise is of the values' logarithms.
	Noise      steps.Noise `json:"-"`
	name       string
	conditions facts.Conditions
}

// Point is a series in one report. Its value is null where the report has the group but not the figure.
type Point struct {
	*Run
	Scenario  string   `json:"scenario"`
	Value     *float64 `json:"value"`
	AllFailed bool     `json:"all_failed"`
	// Usual is the level that it lies far from, if it is an outlier.
	Usual *float64 `json:"outlier_from"`
}

// Where names a series in a sentence.
func (s *Series) Where() string { return s.Deployment + " on " + s.Title }

// New sorts readings into series, and finds their changes. The readings are in order of time, with those of one run together.
func New(readings []Reading, metric *report.Metric) []*Series {
	type key struct{ deployment, name string }
	all := []*Series{}
	byName := map[key][]*Series{}
	for len(readings) > 0 {
		first := readings[0]
		own := key{first.Group.Deployment, first.Group.Name}
		count := 1
		for count < len(readings) && readings[count].Run == first.Run && (key{readings[count].Group.Deployment, readings[count].Group.Name}) == own {
			count++
		}
		started := extend(byName[own], readings[:count])
		byName[own] = append(byName[own], started...)
		all = append(all, started...)
		readings = readings[count:]
	}
	all = slices.DeleteFunc(all, func(s *Series) bool {
		return !slices.ContainsFunc(s.Points, func(p Point) bool { return p.Value != nil })
	})
	addTitles(all)
	for _, s := range all {
		s.findChanges(metric)
	}
	slices.SortStableFunc(all, func(a, b *Series) int {
		return cmp.Or(label.Natural(a.Title, b.Title), label.Natural(a.Deployment, b.Deployment))
	})
	return all
}

// extend adds the readings that one run has under one name to the series that they continue, and returns new series for the others.
func extend(known []*Series, readings []Reading) (started []*Series) {
	var earlier, later []pairing.Candidate
	for _, s := range known {
		earlier = append(earlier, pairing.Candidate{Scenario: s.Scenario, Conditions: s.conditions})
	}
	for _, r := range readings {
		later = append(later, pairing.Candidate{Scenario: r.Group.Scenario, Conditions: r.Group.Conditions})
	}
	continued := make([]*Series, len(readings))
	for _, pair := range pairing.MatchLike(earlier, later) {
		continued[pair.Head] = known[pair.Base]
	}
	for i, r := range readings {
		s := continued[i]
		if s == nil {
			s = &Series{Deployment: r.Group.Deployment, name: r.Group.Name}
			started = append(started, s)
		}
		s.Scenario = r.Group.Scenario
		s.conditions.Demand = cmp.Or(r.Group.Conditions.Demand, s.conditions.Demand)
		s.conditions.Work = r.Group.Conditions.Work.Or(s.conditions.Work)
		s.Points = append(s.Points, Point{Run: r.Run, Scenario: r.Group.Scenario, Value: r.Value, AllFailed: r.Group.AllFailed})
	}
	return started
}

// addTitles says the load, and also the work where a deployment ran several kinds under one name at that load.
func addTitles(all []*Series) {
	count := map[string]int{}
	for _, s := range all {
		s.Load = report.NewStatedLoad(s.conditions.Demand)
		s.Title = report.Describe(s.name, facts.Conditions{Demand: s.conditions.Demand})
		count[s.Where()]++
	}
	for _, s := range all {
		if count[s.Where()] > 1 {
			s.Title = report.Describe(s.name, s.conditions)
		}
	}
}

// NoiseOf gives the noise of each group of one report whose series is long enough to tell it. source names the history.
func NoiseOf(all []*Series, reportID, source string) map[facts.Owner]report.RunNoise {
	noise := map[facts.Owner]report.RunNoise{}
	for _, s := range all {
		at := slices.IndexFunc(s.Points, func(p Point) bool { return p.ReportID == reportID })
		if at >= 0 && s.NoisePct != nil {
			owner := facts.Owner{Deployment: s.Deployment, Scenario: s.Points[at].Scenario}
			noise[owner] = report.RunNoise{Deviation: s.Noise.Deviation, Freedom: s.Noise.Freedom, Source: source, Usual: s.Points[at].Usual}
		}
	}
	return noise
}
