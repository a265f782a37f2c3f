package report

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/stat/distuv"

	"stallwatch/internal/figure"
	"stallwatch/internal/stats"
)

const (
	// A first request is cold from between coldFactor and surelyCold times the later mean, depending on their spread.
	coldFactor, surelyCold = 1.5, 3
	coldDeviations         = 4
	coldByChance           = 0.005
	// coldEffect is how far it must move the mean to matter.
	coldEffect = 0.005
)

// coldLimit is the latency that none of so many first requests would reach by chance, were they like the later ones.
func coldLimit(later stats.Moments, firsts int) float64 {
	if later.N < 2 || later.Mean == 0 {
		return surelyCold * later.Mean
	}
	n, logSpread := float64(later.N), math.Sqrt(math.Log1p(later.Variance/(later.Mean*later.Mean)))
	t := distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile(1 - coldByChance/float64(max(1, firsts)))
	factor := max(coldFactor, min(surelyCold, math.Exp(t*logSpread*math.Sqrt(1+1/n))))
	return max(factor*later.Mean, later.Mean+coldDeviations*math.Sqrt(later.Variance))
}

// warmMean is a group's mean latency without its cold requests.
func warmMean(g *Group) (mean float64, cold int) {
	if len(g.facts.First) == 0 || g.facts.First[0] <= coldFactor*g.facts.Later.Mean {
		return g.Summary.Mean, 0 // the usual case, spared the costly quantile
	}
	n, limit := float64(g.Summary.N), coldLimit(g.facts.Later, len(g.facts.First))
	sum := g.Summary.Mean * n
	for _, first := range g.facts.First {
		if g.facts.Later.N > 0 && first > limit {
			sum, cold = sum-first, cold+1
		}
	}
	if mean = sum / (n - float64(cold)); cold == 0 || mean > (1-coldEffect)*g.Summary.Mean {
		return g.Summary.Mean, 0
	}
	return mean, cold
}

func (j judge) coldStart() string {
	if j.LatencyRatio == nil || j.Added() == nil {
		return ""
	}
	text := j.eachSide(func(g *Group) string {
		switch mean, cold := warmMean(g); cold {
		case 0:
			return ""
		case 1:
			return fmt.Sprintf("The first request to %s took %s, against %s for the others.", j.name(g), figure.Seconds(g.facts.First[0]), figure.Seconds(mean))
		default:
			return fmt.Sprintf("%d opening requests to %s took up to %s, against %s for the others.", cold, j.name(g), figure.Seconds(g.facts.First[0]), figure.Seconds(mean))
		}
	})
	base, _ := warmMean(j.Base)
	head, _ := warmMean(j.Head)
	if text == "" || base <= 0 {
		return text
	}
	return fmt.Sprintf("%s Without the cold start the ratio is %s (%s).", text, figure.Number(head/base), figure.Change(head/base))
}
