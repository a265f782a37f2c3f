package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"stallwatch/internal/fault"
	"stallwatch/internal/figure"
	"stallwatch/internal/report/gate"
)

// ParsePercent reads an option such as --max-failed as a share. An empty one is 0.
func ParsePercent(option, text string, most float64) (float64, error) {
	if text == "" {
		return 0, nil
	}
	percent, err := strconv.ParseFloat(strings.TrimSuffix(text, "%"), 64)
	if err != nil || math.IsNaN(percent) || percent < 0 || percent > most {
		return 0, fault.InField(option, "%q is not a percentage from 0 to %s", text, figure.Count(int(most)))
	}
	return percent / 100, nil
}

var failOnWords = map[string]string{"primary": "a slowdown of 20% (primary)", "secondary": "a slowdown of 10% (secondary)"}

// addGate judges the view's comparisons and curves. Failed requests count in all of the bundle's groups.
func (r *Report) addGate(all []Group) error {
	failOn := r.Options.FailOn
	if failOn != "" && failOnWords[failOn] == "" {
		return fault.InField("fail_on", "the gate fails on primary or secondary, not %q", failOn)
	}
	mayFail, err := ParsePercent("max_failed", r.Options.MaxFailed, 100)
	if err != nil {
		return err
	}
	var found gate.Findings
	for _, g := range all {
		if g.FailureRate > mayFail {
			found.FailedRequests = append(found.FailedRequests,
				fmt.Sprintf("%s of %s to %s failed.", figure.Count(g.Failed), figure.Plural(g.Completed+g.Failed, "request"), r.Where(&g)))
		}
	}
	var thresholds []string
	if failOn != "" {
		thresholds = append(thresholds, failOnWords[failOn]+" in "+r.ComparedOn().Cost())
		r.judgeComparisons(&found)
	}
	if len(r.Bounds) > 0 {
		thresholds = append(thresholds, "the bound "+r.Options.SLO)
		r.judgeBounds(&found)
	}
	if thresholds != nil {
		found.Unjudged = append(found.Unjudged, r.DamageReasons("The")...)
		found.Unjudged = append(found.Unjudged, r.SilentFolderReasons()...)
		if text, looksLikeChange := r.doubtfulPooling(); looksLikeChange {
			found.Unjudged = append(found.Unjudged, text)
		}
	}
	threshold := strings.Join(thresholds, " and ")
	if mayFail > 0 {
		threshold += ", with up to " + Edge(math.Round(mayFail*1e8)/1e6) + "% of a group's requests failing"
	}
	result := found.Decide(threshold)
	r.ExitCode = result.ExitCode
	if thresholds != nil {
		r.Gate = &result
	}
	return nil
}

func (r *Report) judgeComparisons(found *gate.Findings) {
	if len(r.Comparisons) == 0 {
		found.Unjudged = append(found.Unjudged, "Nothing was compared.")
	}
	slowest := map[*Group]*Group{} // among those compared with each baseline, and the baseline itself
	for _, c := range r.Ranked() {
		if gate.Reaches(r.Options.FailOn, string(c.Classification)) {
			found.TooSlow = append(found.TooSlow, r.Difference(c)+".")
		}
		if why := r.WhyUnjudged(c); why != "" {
			found.Unjudged = append(found.Unjudged, r.Where(c.Head)+" cannot be judged. "+why)
		}
		if slowest[c.Base] == nil {
			slowest[c.Base] = c.Base
		}
		if ratio, _, _ := c.metric.Ratio(slowest[c.Base], c.Head); ratio != nil && *ratio > 1 {
			slowest[c.Base] = c.Head
		}
	}
	for _, c := range r.Ranked() {
		if !c.Head.isTiedForBaseline {
			continue
		}
		ratio, _, _ := c.metric.Ratio(c.Head, slowest[c.Base])
		if ratio != nil && gate.Reaches(r.Options.FailOn, string(Classify(*ratio))) {
			found.Unjudged = append(found.Unjudged, fmt.Sprintf("Only the order of names made %s the baseline. Against %s, %s is %s slower: choose with --baseline.",
				r.Short(c.Baseline), r.Short(c.Deployment), r.Where(slowest[c.Base]), figure.Percent(*ratio-1)))
		}
	}
}

// WhyUnjudged says why a comparison's ratio cannot pass a gate, or is "" if it can.
func (r *Report) WhyUnjudged(c *Comparison) string {
	switch {
	case c.Classification == AllFailed:
		return "Every request of one side failed."
	case c.Classification == Unknown:
		return "There is no ratio: " + c.whyUnknown + "."
	case c.Has(kindDifferentWork):
		return c.caveatText(kindDifferentWork)
	}
	return c.uncountedFailures
}

// DamageReasons has a sentence if the archive is damaged. It starts with whose, such as "The base's".
func (r *Report) DamageReasons(whose string) []string {
	if r.ArchiveDamage == "" {
		return nil
	}
	return []string{whose + " archive " + string(r.ArchiveDamage) + "."}
}

// SilentFolderReasons has a sentence for each folder that is named for a deployment with no request.
func (r *Report) SilentFolderReasons() []string {
	var reasons []string
	for _, folder := range r.SilentFolders {
		reasons = append(reasons, "No request was read from the folder "+folder+".")
	}
	return reasons
}

func (r *Report) judgeBounds(found *gate.Findings) {
	for _, c := range r.everyWork {
		met, isKnown := c.anyMet()
		switch {
		case !isKnown:
			found.Unjudged = append(found.Unjudged, fmt.Sprintf("%s on %s lacks a figure of the bound.", r.Short(c.Deployment), c.Work))
		case !met:
			found.TooSlow = append(found.TooSlow, fmt.Sprintf("%s on %s meets the bound at no load.", r.Short(c.Deployment), c.Work))
		}
	}
}
