package owner

import (
	"cmp"

	"stallwatch/internal/facts"
)

// Given is Of for a file whose deployment, scenario or both are stated. The rest is found as usual, among the rows that fit.
func (index Index) Given(file string, given facts.Owner) Claim {
	claim := index.Of(file)
	if given == (facts.Owner{}) {
		return claim
	}
	given.Deployment = cmp.Or(given.Deployment, claim.Deployment)
	var fitting []*Work
	for _, work := range index.under["."] {
		deploymentFits := given.Deployment == "" || given.Deployment == work.Deployment
		scenarioFits := given.Scenario == "" || given.Scenario == work.Scenario
		if deploymentFits && scenarioFits {
			fitting = append(fitting, work)
		}
	}
	claim = NewIndex(fitting).Of(file)
	claim.Deployment = cmp.Or(given.Deployment, claim.Deployment)
	if !claim.Idle {
		claim.Scenario = cmp.Or(given.Scenario, claim.Scenario)
	}
	return claim
}
