package profiles

import (
	"fmt"
	"strings"

	"stallwatch/internal/fault"
	"stallwatch/internal/limit"
	"stallwatch/internal/training/span"
)

// unheard stands for a rank whose agent has said nothing.
const unheard span.Outcome = "unheard"

// reasons say why a rank gave no trace, by its last answer.
var reasons = map[span.Outcome]string{
	unheard:          "no agent answered. It cannot reach the server, or is of release 0.1.0, which cannot profile",
	span.Heard:       "the agent heard the request, but the trainer did not finish those steps in time",
	span.TooLate:     "the steps had begun when the request arrived, each time that it was made",
	span.Refused:     "the agent runs with --no-profiles",
	span.OwnProfiler: "the script uses a profiler of its own, and PyTorch allows only one",
	span.NotWritten:  "the trace could not be written on the training host, whose disk may be full",
	span.NotSent:     "the trace could not be delivered",
	span.Broken:      "the profiler did not work",
	span.Exited:      "the job ended first",
}

// explain has a sentence for each reason. It is empty if every rank gave a trace.
func explain(answers []span.ProfileAnswer) string {
	var firsts []span.ProfileAnswer
	ranks := map[span.Outcome][]int{}
	for _, answer := range answers {
		if answer.Outcome == span.Traced {
			continue
		}
		if ranks[answer.Outcome] == nil {
			firsts = append(firsts, answer)
		}
		ranks[answer.Outcome] = append(ranks[answer.Outcome], answer.Rank)
	}
	var sentences []string
	for _, first := range firsts {
		reason := reasons[first.Outcome]
		if first.Detail != "" {
			reason += " (" + first.Detail + ")"
		}
		sentences = append(sentences, fmt.Sprintf("No trace from %s: %s.", rankList(ranks[first.Outcome]), reason))
	}
	return strings.Join(sentences, " ")
}

func rankList(ranks []int) string {
	const mostNamed = 8
	if len(ranks) == 1 {
		return fmt.Sprint("rank ", ranks[0])
	}
	var names []string
	for _, rank := range ranks[:min(len(ranks), mostNamed)] {
		names = append(names, fmt.Sprint(rank))
	}
	if len(ranks) > mostNamed {
		return fmt.Sprintf("ranks %s and %d more", strings.Join(names, ", "), len(ranks)-mostNamed)
	}
	return "ranks " + strings.Join(names, ", ")
}

func troubleText(err error) string {
	cause := fault.Of(err).Message
	if limit.IsDiskFull(err) {
		cause = "the server's disk is full"
	}
	return "The profile is held up, and will be tried again: " + cause + "."
}
