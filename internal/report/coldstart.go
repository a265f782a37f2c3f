package report

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/stat/distuv"

	"stallwatch/internal/figure"
	"stallwatch/internal/stats"
)

const (
	// A first request is cold if it takes some factor longer than the later ones. The factor
	// grows with their spread, from coldFactor to surelyCold.
	coldFactor = 1.5
	surelyCold = 3
	// It must also be so many standard deviations above their mean.
	coldDeviations = 4
	// coldByChance is how often an ordinary request may be called cold.
	coldByChance = 0.005
	// coldEffect is how far it must move the mean to matter.
	coldEffect = 0.005
)

// coldLimit is the latency that none of so many first requests would reach by chance, were they like the later ones.
func coldLimit(later stats.Moments, firsts int) float64 {
	if later.N < 2 || later.Mean == 0 {
		return surelyCold * later.Mean
	}
	n := float64(later.N)
	logSpread := math.Sqrt(math.Log1p(later.Variance / (later.Mean * later.Mean)))
	t := distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile(1 - coldByChance/float64(max(1, firsts)))
	factor := max(coldFactor, min(surelyCold, math.Exp(t*logSpread*math.Sqrt(1+1/n))))
	return max(factor*later.Mean, later.Mean+coldDeviations*math.Sqrt(later.Variance))
}

// warmMean is a group's mean latency without its cold requests.
func warmMean(g *Group) (mean float64, cold int) {
	if len(g.facts.First) == 0 || g.facts.First[0] <= coldFactor*g.facts.Later.Mean {
		return g.Summary.Mean, 0 // the usual case, which needs no slow quantile
	}
	n := float64(g.Summary.N)
	limit := coldLimit(g.facts.Later, len(g.facts.First))
	sum := g.Summary.Mean * n
	for _, first := range g.facts.First {
		if g.facts.Later.N > 0 && first > limit {
			sum -= first
			cold++
		}
	}
	mean = sum / (n - float64(cold))
	if cold == 0 || mean > (1-coldEffect)*g.Summary.Mean {
		return g.Summary.Mean, 0
	}
	return mean, cold
}

func (rules caveatRules) coldStart() string {
	if rules.LatencyRatio == nil || rules.Added() == nil {
		return ""
	}
	text := rules.eachSide(func(g *Group) string {
		switch mean, cold := warmMean(g); cold {
		case 0:
			return ""
		case 1:
			return fmt.Sprintf("The first request to %s took %s, against %s for the others.", rules.name(g), figure.Seconds(g.facts.First[0]), figure.Seconds(mean))
		default:
			return fmt.Sprintf("%d opening requests to %s took up to %s, against %s for the others.", cold, rules.name(g), figure.Seconds(g.facts.First[0]), figure.Seconds(mean))
		}
	})
	base, _ := warmMean(rules.Base)
	head, _ := warmMean(rules.Head)
	if text == "" || base <= 0 {
		return text
	}
	return fmt.Sprintf("%s Without the cold start the ratio is %s (%s).", text, figure.Number(head/base), figure.Change(head/base))
}
