package bundle

import (
	"slices"

	"stallwatch/internal/bundle/read/benchtool"
	"stallwatch/internal/bundle/read/results"
	"stallwatch/internal/facts"
	"stallwatch/internal/stats"
)

func (p *part) summaryOnly() bool { return p.run != nil && p.run.Rows == nil }

// reported is the latency of parts some of which have only a summary. Of others it is zero.
func reported(parts []*part) stats.Partial {
	if !slices.ContainsFunc(parts, (*part).summaryOnly) {
		return stats.Partial{}
	}
	return pool(parts, func(p *part) stats.Partial {
		if p.summaryOnly() {
			return p.run.Summary.Latency
		}
		return stats.Summarise(values([]*part{p}, results.Succeeded, latency)).Partial()
	})
}

// pool joins the figures of the parts that had a success.
func pool(parts []*part, of func(*part) stats.Partial) stats.Partial {
	var samples []stats.Partial
	for _, p := range parts {
		if p.succeeded() {
			samples = append(samples, of(p))
		}
	}
	return stats.Pool(samples)
}

func (p *part) uncounted() bool { return p.summaryOnly() && p.run.Summary.Uncounted }

func (p *part) succeeded() bool { return counts([]*part{p}).Completed > 0 || p.uncounted() }

func fromTools(parts []*part) facts.FromTools {
	t := facts.FromTools{SummaryOnly: slices.ContainsFunc(parts, (*part).summaryOnly), Reported: reported(parts)}
	if slices.ContainsFunc(parts, func(p *part) bool { return p.run == nil }) {
		return t // a figure of some of the requests would pass for that of all
	}
	t.TTFT = tokenFigure(parts, func(r *benchtool.Run) []float64 { return r.TTFT }, func(s *benchtool.Summary) stats.Partial { return s.TTFT })
	t.TPOT = tokenFigure(parts, func(r *benchtool.Run) []float64 { return r.TPOT }, func(s *benchtool.Summary) stats.Partial { return s.TPOT })
	if s := parts[0].run.Summary; len(parts) == 1 && s != nil {
		t.Duration = s.Duration
	}
	// Several runs of one group are those of its instances, which work side by side.
	sum := 0.0
	for _, p := range parts {
		if rate := p.run.TokensPerS(); rate != nil {
			sum += *rate
			t.TokensPerS = &sum
		} else if p.succeeded() {
			t.TokensPerS = nil
			break
		}
	}
	return t
}

// tokenFigure comes from the rows where they have it, and else from the summaries.
func tokenFigure(parts []*part, rows func(*benchtool.Run) []float64, summary func(*benchtool.Summary) stats.Partial) stats.Partial {
	if slices.ContainsFunc(parts, func(p *part) bool { return p.succeeded() && len(rows(p.run)) == 0 }) {
		return pool(parts, func(p *part) stats.Partial {
			if len(rows(p.run)) == 0 && p.run.Summary != nil {
				return summary(p.run.Summary)
			}
			return stats.Summarise(rows(p.run)).Partial()
		})
	}
	var all []float64
	for _, p := range parts {
		all = append(all, rows(p.run)...)
	}
	return stats.Summarise(all).Partial()
}
