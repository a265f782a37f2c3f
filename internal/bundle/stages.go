package bundle

import (
	"cmp"
	"slices"

	"stallwatch/internal/bundle/owner"
	"stallwatch/internal/bundle/parsed"
	"stallwatch/internal/facts"
)

type stageKey struct {
	facts.Owner
	name string
}

// addStages merges the stages of all logs, by owner and name.
func (a *analysis) addStages(entries []*entry, owners ownerFinder, attach bool) {
	indexOf := map[stageKey]int{}
	extract := []byte{}
	for _, e := range entries {
		if len(e.Log.Records) == 0 {
			continue
		}
		a.StageRecords += len(e.Log.Records)
		extract = append(extract, e.Log.Extract...)
		for _, stage := range stagesOf(e.Log, owners.claimOf(e)) {
			key := stageKey{stage.Owner, stage.Name}
			at, known := indexOf[key]
			if !known {
				indexOf[key] = len(a.Stages)
				a.Stages = append(a.Stages, stage)
				continue
			}
			merged := &a.Stages[at]
			merged.Count += stage.Count
			merged.Calls += stage.Calls
			merged.Mean += (stage.Mean - merged.Mean) * float64(stage.Count) / float64(merged.Count)
		}
	}
	// Within an owner, stages keep the order in which they ran.
	slices.SortStableFunc(a.Stages, func(x, y facts.Stage) int {
		return cmp.Or(compareEmptyLast(x.Deployment, y.Deployment), compareEmptyLast(x.Scenario, y.Scenario))
	})
	if attach {
		a.Attachments[facts.ExtractName] = extract
	}
}

func compareEmptyLast(a, b string) int {
	if a == "" || b == "" {
		return cmp.Compare(b, a)
	}
	return cmp.Compare(a, b)
}

// stageSum is a stage while one log's records are added to it.
type stageSum struct {
	facts.Stage
	order int32 // of first appearance in the log
	ranks map[int32]bool
}

// stagesOf sums one log by owner and stage, without the lines of warm-up requests.
func stagesOf(log parsed.StageLog, claim owner.Claim) []facts.Stage {
	// A line is printed as its stage ends. The longer the stage, the less likely it fits a request by chance.
	shareOf := claim.Split(len(log.Records), func(i int) owner.Moment {
		record := log.Records[i]
		return owner.Moment{Stamp: record.Stamp, Seconds: record.Seconds, Weight: record.Seconds}
	})
	var sums []*stageSum
	byKey := map[stageKey]*stageSum{}
	for i, record := range log.Records {
		share := shareOf(i)
		if share.Warmup {
			continue
		}
		key := stageKey{share.Owner, log.Stages[record.Stage]}
		sum := byKey[key]
		if sum == nil {
			sum = &stageSum{Stage: facts.Stage{Owner: key.Owner, Name: key.name}, order: record.Stage, ranks: map[int32]bool{}}
			byKey[key] = sum
			sums = append(sums, sum)
		}
		sum.Count++
		sum.Mean += (record.Seconds - sum.Mean) / float64(sum.Count)
		sum.ranks[record.Rank] = true
	}
	slices.SortStableFunc(sums, func(x, y *stageSum) int { return cmp.Compare(x.order, y.order) })
	stages := make([]facts.Stage, len(sums))
	for i, sum := range sums {
		sum.Calls = float64(sum.Count) / float64(len(sum.ranks))
		stages[i] = sum.Stage
	}
	return stages
}
