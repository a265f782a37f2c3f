package owner

import (
	"cmp"

	"stallwatch/internal/facts"
)

// Given is Of for a file whose deployment, scenario or both are stated. The rest is found as usual, among the rows that fit.
func (index *Index) Given(file string, given facts.Owner) Claim {
	claim := index.Of(file)
	if given == (facts.Owner{}) {
		return claim
	}
	given.Deployment = cmp.Or(given.Deployment, claim.Deployment)
	claim = index.fitting(given).Of(file)
	claim.Deployment = cmp.Or(given.Deployment, claim.Deployment)
	if !claim.Idle {
		claim.Scenario = cmp.Or(given.Scenario, claim.Scenario)
	}
	return claim
}

func (index *Index) fitting(given facts.Owner) *Index {
	if index.byGiven[given] == nil {
		fit := index.under["."]
		if given.Deployment != "" {
			fit = fit.deployments().of(given.Deployment)
		}
		if given.Scenario != "" {
			fit = fit.scenarios().of(given.Scenario)
		}
		index.byGiven[given] = NewIndex(fit.works)
	}
	return index.byGiven[given]
}
