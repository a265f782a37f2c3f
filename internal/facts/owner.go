package facts

import "cmp"

// Owner is a deployment and a scenario. Either is empty where it is not known.
type Owner struct {
	Deployment string `json:"deployment"`
	Scenario   string `json:"scenario"`
}

// CompareOwners orders owners by deployment, then scenario.
func CompareOwners(a, b Owner) int {
	return cmp.Or(cmp.Compare(a.Deployment, b.Deployment), cmp.Compare(a.Scenario, b.Scenario))
}
