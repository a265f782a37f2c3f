package compare

import (
	"fmt"
	"slices"
	"strings"

	"stallwatch/internal/figure"
)

// mostNews is how many kinds of news the verdict and its details tell of.
const mostNews = 4

// addVerdict leads with the worst news, says why where that is known, and goes on with the other news.
func (r *Result) addVerdict() {
	if len(r.Groups) == 0 {
		r.Verdict = "The two reports have no group in common."
		r.Details = []string{"Groups are matched by deployment, scenario and load. Where those come from paths, labels in stallwatch.json can make them agree."}
		r.news = []newsItem{{kind: Missing, text: r.Verdict}}
		return
	}
	r.news = r.findNews()
	lead, rest := r.news[0], r.news[1:min(len(r.news), mostNews)]
	r.Verdict = lead.text
	// A small sure slowdown must not be quoted without a larger one that is in doubt.
	if len(rest) > 0 && lead.kind == Slowed && rest[0].kind == MaybeSlowed && rest[0].group.size() > lead.group.size() {
		r.Verdict += " " + rest[0].text
		rest = rest[1:]
	}
	details := []string{lead.why()}
	for _, item := range rest {
		if item.kind != InDoubt && item.kind != Steady {
			details = append(details, item.text, item.why())
		}
	}
	if len(r.Groups) > 1 {
		details = append(details, tally(r.Groups))
	}
	if at := slices.IndexFunc(r.news, func(item newsItem) bool { return item.kind == NotCompared }); at >= 0 {
		details = append(details, r.news[at].group.Comparison.OtherMetrics())
	}
	if at := slices.IndexFunc(r.news, newsItem.isAboutTime); at >= 0 {
		details = append(details, r.news[at].group.Notes...)
	}
	if len(r.OnlyHead) > 0 {
		details = append(details, fmt.Sprintf("Only the head has %s.", figure.Plural(len(r.OnlyHead), "other group")))
	}
	r.Details = slices.DeleteFunc(details, func(text string) bool { return text == "" })
}

func (n newsItem) isAboutTime() bool {
	return slices.Contains([]Kind{Slowed, MaybeSlowed, Improved, InDoubt, Steady}, n.kind)
}

func (n newsItem) why() string {
	if n.kind != Slowed && n.kind != MaybeSlowed && n.kind != Improved {
		return ""
	}
	return n.group.Comparison.Why()
}

// Lead is the kind of the verdict's news, and the group that it is about, if it is about one.
func (r *Result) Lead() (Kind, *Group) { return r.news[0].kind, r.news[0].group }

func tally(groups []Group) string {
	counts := map[Outcome]int{}
	for _, g := range groups {
		counts[g.Outcome]++
	}
	var parts []string
	for _, outcome := range order {
		if counts[outcome] > 0 {
			parts = append(parts, figure.Count(counts[outcome])+" "+string(outcome))
		}
	}
	return fmt.Sprintf("Of %s: %s.", figure.Plural(len(groups), "group"), strings.Join(parts, ", "))
}
