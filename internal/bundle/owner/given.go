package owner

import (
	"cmp"
	"slices"

	"stallwatch/internal/facts"
)

// Given is Of for a file whose deployment, scenario or both are stated. The rest is found as usual, among the rows that fit.
func (index Index) Given(file string, given facts.Owner) Claim {
	claim := index.Of(file)
	if given == (facts.Owner{}) {
		return claim
	}
	given.Deployment = cmp.Or(given.Deployment, claim.Deployment)
	claim = NewIndex(slices.DeleteFunc(slices.Clone(index.under["."]), func(w *Work) bool {
		return w.Deployment != cmp.Or(given.Deployment, w.Deployment) || w.Scenario != cmp.Or(given.Scenario, w.Scenario)
	})).Of(file)
	claim.Deployment = cmp.Or(given.Deployment, claim.Deployment)
	if !claim.Idle {
		claim.Scenario = cmp.Or(given.Scenario, claim.Scenario)
	}
	return claim
}
