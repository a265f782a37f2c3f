package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"stallwatch/gpuagent/bench/load"
	"stallwatch/gpuagent/bench/plan"
)

func planOf(instances, repeats int, names ...string) *plan.Plan {
	p := &plan.Plan{Instances: instances, Repeats: repeats, Requests: 10, Warmup: 1}
	for _, name := range names {
		p.Scenarios = append(p.Scenarios, &plan.Scenario{Name: name, Concurrency: 1})
	}
	return p
}

// outline spells each step as its phase, its active instances' scenarios, and a dot for each idle one.
func outline(p *plan.Plan) string {
	var words []string
	for _, s := range schedule(p) {
		word := s.deployment[1:2]
		for _, scenario := range s.work {
			word += scenario.Name
		}
		words = append(words, word+strings.Repeat(".", s.loaded-len(s.work)))
	}
	return strings.Join(words, " ")
}

func TestRoundsAlternateInDirection(t *testing.T) {
	assert.Equal(t, "1a 1b 2a.. 2b.. 3aaa 4bbb 5aba 5aba 4bbb 3aaa 2b.. 2a.. 1b 1a", outline(planOf(3, 2, "a", "b")))
	assert.Equal(t, "1a 2a. 3aa 3aa 2a. 1a 1a 2a. 3aa 3aa 2a. 1a", outline(planOf(2, 4, "a")))
	assert.Equal(t, "1a 1b 1c 2a. 2b. 2c. 3aa 4bb 5ab", outline(planOf(2, 1, "a", "b", "c")))
	assert.Equal(t, "1a 1b", outline(planOf(1, 1, "a", "b")))
}

func TestNoStepLiesInAnothersFolder(t *testing.T) {
	p := planOf(4, 3, "a", "b", "profile")
	p.Profile = &plan.Profile{}
	steps := schedule(p)
	for i, s := range steps {
		for j, other := range steps {
			assert.True(t, i == j || !strings.HasPrefix(other.folder()+"/", s.folder()+"/"), "%s and %s", s, other)
		}
	}
}

func TestEveryStepMeasuresTheSamePrompts(t *testing.T) {
	scenario := &plan.Scenario{Prompts: []string{"a", "b", "c", "d", "e"}}
	var measured, others string
	for i := range 7 {
		measured += promptFor(scenario, load.Turn{Measured: true, Index: i}, 3)
		others += promptFor(scenario, load.Turn{Index: i}, 3)
	}
	assert.Equal(t, "abcabca", measured)
	assert.Equal(t, "deabcde", others)
}

func TestTimeLeftCountsTurnsAndStarts(t *testing.T) {
	p := planOf(2, 1, "a")
	var progress Progress
	progress.begin(schedule(p), schedule(p), p, nil)
	progress.beginStep()
	assert.Equal(t, "[1/3] P1_alone, a, repeat 1; the time left is not known yet", fmt.Sprint(&progress))
	progress.sawTurn(p.Scenarios[0], time.Hour)
	progress.startTook = 2 * time.Hour
	assert.Contains(t, fmt.Sprint(&progress), "about 36.0 h left") // 11, a start, 11 and 12
}

func TestASlowClientGetsAWarning(t *testing.T) {
	r := &runner{plan: planOf(1, 1, "a")}
	s := schedule(r.plan)[0]
	total := Total{Scenario: "a", Completed: 10, Latency: 1, Client: 0.04}
	assert.Empty(t, r.warnings(s, load.Outcome{}, []Total{total}))
	total.Client = 0.2
	assert.Contains(t, r.warnings(s, load.Outcome{}, []Total{total})[0], "20.0 ms, which is 20")

	s.work[0].Job = &plan.Job{Every: time.Second}
	row := r.row(s, 0, load.Result{Turnaround: 30 * time.Millisecond}, 4*time.Millisecond)
	assert.InDelta(t, 0.534, row.Client, 1e-9)
}
