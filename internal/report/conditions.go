package report

import (
	"strings"

	"stallwatch/internal/facts"
	"stallwatch/internal/figure"
)

// StatedLoad is the load that a file states, for one instance. What is not stated, or is unlimited, is null.
type StatedLoad struct {
	Concurrency *float64 `json:"concurrency"`
	Rate        *float64 `json:"rate"`
}

// NewStatedLoad is a load as JSON gives it.
func NewStatedLoad(d facts.Demand) StatedLoad {
	return StatedLoad{Concurrency: nilIfZero(d.Concurrency), Rate: nilIfZero(d.Rate)}
}

func nilIfZero(x float64) *float64 {
	if x == 0 {
		return nil
	}
	return &x
}

// Describe is a scenario for people, as in "chat at concurrency 4". It has as much of the conditions as is set.
func Describe(name string, c facts.Conditions) string {
	if work := DescribeWork(c.Work); work != "" {
		name += " (" + work + ")"
	}
	if c.Demand.Stated {
		name += " at " + c.Demand.String()
	}
	return name
}

// DescribeWork is "" if nothing is known.
func DescribeWork(w facts.Work) string {
	tokens := func(mean float64, direction string) string {
		if mean == 0 {
			return ""
		}
		return figure.Count(int(mean+0.5)) + " " + direction
	}
	return strings.Join(nonEmpty(w.Model, tokens(w.InputTokens, "in"), tokens(w.OutputTokens, "out")), ", ")
}

// Title is a scenario as people read it. Where its name has several loads or kinds of work, it says which, in place of a number.
func (r *Report) Title(scenario string) string {
	if title, known := r.titles[scenario]; known {
		return title
	}
	return scenario
}

func (r *Report) addTitles() {
	r.titles = map[string]string{}
	firstOf := map[string]*Group{}
	byName := map[string][]*Group{} // a group of each scenario
	for i := range r.Groups {
		g := &r.Groups[i]
		if firstOf[g.Scenario] == nil {
			firstOf[g.Scenario] = g
			byName[g.Name] = append(byName[g.Name], g)
		}
	}
	for name, groups := range byName {
		if len(groups) == 1 {
			continue
		}
		atLoad := map[string]int{}
		models := map[string]bool{}
		for _, g := range groups {
			atLoad[g.facts.Demand.String()]++
			models[g.facts.Work.Model] = true
		}
		for _, g := range groups {
			telling := g.facts.Conditions
			if atLoad[telling.Demand.String()] == 1 {
				telling.Work = facts.Work{}
			}
			if len(atLoad) == 1 {
				telling.Demand = facts.Demand{}
			}
			if len(models) == 1 {
				telling.Work.Model = ""
			}
			r.titles[g.Scenario] = Describe(name, telling)
		}
	}
	for i, g := range r.Groups {
		r.Groups[i].Title = r.Title(g.Scenario)
	}
}
