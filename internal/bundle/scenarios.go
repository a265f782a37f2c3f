package bundle

import (
	"fmt"
	"slices"

	"stallwatch/internal/facts"
)

// numberScenarios tells apart the loads and kinds of work under one name, as name, name#2 and so on.
// A number means the same conditions in every deployment. A name gets none unless some deployment has several.
func numberScenarios(sets []*requestSet) {
	isTaken := map[string]bool{}
	for _, set := range sets {
		isTaken[set.name] = true
	}
	for _, named := range partition(sets, func(set *requestSet) string { return set.name }) {
		classes := classify(named)
		if !anyHasSeveral(classes) {
			continue
		}
		number := 1
		for _, class := range classes[1:] {
			scenario := class[0].name
			for isTaken[scenario] {
				number++
				scenario = fmt.Sprintf("%s#%d", class[0].name, number)
			}
			isTaken[scenario] = true
			for _, set := range class {
				set.owner.Scenario = scenario
			}
		}
	}
}

// classify splits sets into those of the same load and work, in order of first appearance.
func classify(sets []*requestSet) [][]*requestSet {
	var classes [][]*requestSet
	var known []facts.Conditions // of each class
	var loads []facts.Demand
	loadOf := map[facts.Demand]int{}
	classesAt := map[int][]int{} // by load
	for _, set := range sets {
		demand, work := set.conditions.Demand, set.conditions.Work
		load, isKnown := loadOf[demand]
		if !isKnown {
			load = slices.IndexFunc(loads, demand.Equal)
			if load < 0 {
				load = len(loads)
				loads = append(loads, demand)
			}
			loadOf[demand] = load
		}
		at := slices.IndexFunc(classesAt[load], func(class int) bool { return known[class].Work.LikeWithin(work, facts.PooledWithin) })
		if at < 0 {
			at = len(classesAt[load])
			classesAt[load] = append(classesAt[load], len(classes))
			classes = append(classes, nil)
			known = append(known, set.conditions)
		}
		class := classesAt[load][at]
		classes[class] = append(classes[class], set)
		// A run in which everything failed knows little of its work, and would otherwise be like any other.
		known[class].Work = known[class].Work.Or(work)
	}
	return classes
}

func anyHasSeveral(classes [][]*requestSet) bool {
	classOf := map[string]int{}
	for class, sets := range classes {
		for _, set := range sets {
			if other, has := classOf[set.owner.Deployment]; has && other != class {
				return true
			}
			classOf[set.owner.Deployment] = class
		}
	}
	return false
}
