// Package bench runs the experiment that a plan describes, and writes its bundle.
package bench

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"stallwatch/gpuagent/bench/plan"
)

// The phases, as the bundle names its deployments.
const (
	alone        = "P1_alone"
	oneActive    = "P2_one_active"
	allOnFirst   = "P3_all_active"
	allOnSecond  = "P4_all_active"
	mixed        = "P5_mixed"
	profileRound = 0
)

// step is a stretch of load that is kept or redone as a whole.
type step struct {
	deployment string
	// round counts the repeats from 1, or is profileRound.
	round int
	// loaded is how many instances run. The first of them are active, each with its scenario in work.
	loaded int
	work   []*plan.Scenario
	// profiled is the instance whose profile is taken.
	profiled int
}

// schedule lists the steps in order. Every other round runs backwards, so that over two rounds a host that
// warms up steadily weighs on every phase alike. Profiles come last, since a profiler may leave a server slower.
func schedule(p *plan.Plan) (steps []step) {
	for round := 1; round <= p.Repeats; round++ {
		steps = append(steps, phases(p, round)...)
		if round%2 == 0 {
			slices.Reverse(steps[len(steps)-len(steps)/round:])
		}
	}
	if p.Profile == nil {
		return steps
	}
	var profiles []step
	for _, s := range phases(p, profileRound) {
		for instance := range s.scenarios() { // instance 0 has the first, instance 1 the second
			s.profiled = instance
			profiles = append(profiles, s)
		}
	}
	if p.Repeats%2 == 1 {
		slices.Reverse(profiles) // all instances are still loaded
	}
	return append(steps, profiles...)
}

func phases(p *plan.Plan, round int) (steps []step) {
	add := func(deployment string, loaded int, work ...*plan.Scenario) {
		steps = append(steps, step{deployment: deployment, round: round, loaded: loaded, work: work})
	}
	for _, scenario := range p.Scenarios {
		add(alone, 1, scenario)
	}
	n := p.Instances
	if n == 1 {
		return steps
	}
	for _, scenario := range p.Scenarios {
		add(oneActive, n, scenario)
	}
	add(allOnFirst, n, slices.Repeat(p.Scenarios[:1], n)...)
	if len(p.Scenarios) > 1 {
		add(allOnSecond, n, slices.Repeat(p.Scenarios[1:2], n)...)
		add(mixed, n, slices.Repeat(p.Scenarios, n)[:n]...)
	}
	return steps
}

func (s step) isProfile() bool { return s.round == profileRound }

// scenarios names each of the step's once.
func (s step) scenarios() (names []string) {
	for _, scenario := range s.work {
		if !slices.Contains(names, scenario.Name) {
			names = append(names, scenario.Name)
		}
	}
	return names
}

// folder is the step's in the bundle. No other step has files under it.
func (s step) folder() string {
	if s.deployment == mixed && !s.isProfile() {
		return s.roundFolder()
	}
	return path.Join(s.roundFolder(), s.work[s.profiled].Name)
}

func (s step) roundFolder() string {
	if s.isProfile() {
		return path.Join(s.deployment, "profile")
	}
	return path.Join(s.deployment, fmt.Sprint("run", s.round))
}

// folderOf is an active instance's, within the step's.
func (s step) folderOf(instance int) string {
	whole := path.Join(s.roundFolder(), s.work[instance].Name, fmt.Sprint("instance", instance))
	return strings.TrimPrefix(whole, s.folder()+"/")
}

func (s step) String() string {
	if s.isProfile() {
		return fmt.Sprintf("%s, profile of %s", s.deployment, s.work[s.profiled].Name)
	}
	return fmt.Sprintf("%s, %s, repeat %d", s.deployment, strings.Join(s.scenarios(), " and "), s.round)
}
