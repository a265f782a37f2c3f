package bundle

import (
	"cmp"
	"fmt"
	"math"
	"path"
	"slices"

	"stallwatch/internal/bundle/read/benchtool"
	"stallwatch/internal/bundle/read/results"
	"stallwatch/internal/bundle/sniff"
	"stallwatch/internal/facts"
	"stallwatch/internal/facts/label"
)

func readBenchmark(e *entry, content sniff.File) error {
	file, err := content.Format.Read(content)
	e.runs, e.warnings, e.Tool = file.Runs, file.Faults.Warnings(e.Path), content.Format.Tool
	for _, run := range e.runs {
		counts := run.Counts()
		e.Tool, e.Records = run.Tool, e.Records+counts.Completed+counts.Failed
	}
	return err
}

// runParts makes a part of each run of a benchmark tool that counts. It is a group of its own,
// which it shares only with the runs of other instances. rows are the parts that came from request rows.
func runParts(entries []*entry, labels stated, rows []*part) []*part {
	var parts []*part
	for _, e := range entries {
		for _, run := range e.runs {
			parts = append(parts, &part{
				Series: cmp.Or(run.Rows, &results.Series{}), run: run, file: e,
				owner: labels.labelsOf(e.Path), instance: label.Instance(e.Path),
			})
		}
	}
	parts = dropRepeatedRuns(joinSummaries(parts))
	numberRuns(parts, rows)
	for _, p := range parts {
		notes := p.run.Notes
		if onlyWarmup([]*part{p}) {
			notes = append(notes, "no request completed or is known to have failed, so the run is not listed")
		}
		for _, note := range notes {
			if len(p.file.runs) > 1 {
				note = p.owner.Scenario + ": " + note
			}
			p.file.warn("%s", note)
		}
	}
	return parts
}

// joinSummaries hands each summary whose rows are in the bundle to those rows, and leaves it out.
// The names that a tool gives its files come first; else the figures must show it.
func joinSummaries(parts []*part) []*part {
	byStem, byCounts := map[string][]*part{}, map[benchtool.Counts][]*part{}
	for _, p := range parts {
		if p.run.Rows == nil {
			continue
		}
		if stem := benchtool.Stem(p.file.Path); p.run.Split {
			byStem[stem] = append(byStem[stem], p)
		}
		counts := benchtool.Counts{Completed: p.run.Counts().Completed}
		byCounts[counts] = append(byCounts[counts], p)
	}
	apart := func(rows, summary *part) float64 { return math.Abs(rows.run.Mean()/summary.run.Mean() - 1) }
	named := map[*part]bool{}
	parts = slices.DeleteFunc(parts, func(summary *part) bool {
		candidates := byStem[benchtool.Stem(summary.file.Path)]
		if summary.run.Rows != nil || !summary.run.Split || candidates == nil {
			return false
		}
		rows := slices.MinFunc(candidates, func(a, b *part) int { return cmp.Compare(-apart(b, summary), -apart(a, summary)) })
		rows.run.Adopt(summary.run.Summary, summary.file.Path)
		named[rows] = true
		return true
	})
	// Rows and summary of one run differ by rounding, or by a last chunk that one of them leaves out.
	const rounding, lastChunk = 1e-9, 1e-3
	return slices.DeleteFunc(parts, func(summary *part) bool {
		if summary.run.Rows != nil {
			return false
		}
		for _, rows := range byCounts[benchtool.Counts{Completed: summary.run.Counts().Completed}] {
			beside := path.Dir(rows.file.Path) == path.Dir(summary.file.Path)
			switch {
			case rows.file == summary.file, rows.run.Split != summary.run.Split:
			case !rows.run.Split:
				if beside && rows.run.Summary != nil && figuresOf(rows.run.Summary) == figuresOf(summary.run.Summary) {
					return true
				}
			case named[rows]:
			case beside && apart(rows, summary) < lastChunk,
				label.PNumber(rows.owner.Deployment) == label.PNumber(summary.owner.Deployment) && apart(rows, summary) < rounding:
				rows.run.Adopt(summary.run.Summary, summary.file.Path)
				return true
			}
		}
		return false
	})
}

// runFigures are the same only for one and the same run.
type runFigures struct {
	benchtool.Counts
	duration, latency, ttft float64
	rows                    uint64
}

func figuresOf(s *benchtool.Summary) runFigures {
	value := func(x *float64) float64 { return *cmp.Or(x, new(0.0)) }
	return runFigures{Counts: s.Counts, duration: value(s.Duration), latency: value(s.Latency.Mean), ttft: value(s.TTFT.Mean)}
}

// dropRepeatedRuns leaves out a run that another file has under the same labels, as a copy or an earlier backup does.
func dropRepeatedRuns(parts []*part) []*part {
	type key struct {
		runFigures
		deployment, instance string
	}
	first := map[key]*part{}
	return slices.DeleteFunc(parts, func(p *part) bool {
		k := key{runFigures{Counts: p.run.Counts(), rows: fingerprintOf(p).hash}, p.owner.Deployment, p.instance}
		if count([]*part{p}, results.Succeeded) == 0 && p.run.Summary != nil {
			k.runFigures = figuresOf(p.run.Summary)
		}
		switch twin := first[k]; {
		case twin == nil:
			first[k] = p
		case twin.file == p.file, k.latency == 0 && k.duration == 0 && count([]*part{p}, results.Succeeded) == 0:
		case twin.owner == p.owner:
			p.file.warn("has a run that is also in %s, which was counted once", twin.file.Path)
			return true
		default:
			p.file.warn("has a run with the same figures as one in %s, but its path labels it differently, so both count; remove it if it is a copy", twin.file.Path)
		}
		return false
	})
}

// numberRuns gives the second run with the same labels the scenario name#2, and so on, in order of path.
func numberRuns(parts, rows []*part) {
	type key struct {
		facts.Owner
		instance string
	}
	taken, last := map[key]*entry{}, map[key]int{}
	for _, p := range rows {
		taken[key{p.owner, p.instance}] = p.file
	}
	for _, p := range parts {
		plain := key{p.owner, p.instance}
		k := plain
		for taken[k] != nil {
			last[plain] = max(1, last[plain]) + 1
			k.Scenario = fmt.Sprintf("%s#%d", plain.Scenario, last[plain])
		}
		if first := taken[plain]; first != nil && first != p.file && p.run == p.file.runs[0] {
			p.file.warn("has the same deployment and scenario as %s, so its run is listed as %s", first.Path, k.Scenario)
		}
		taken[k], p.owner = p.file, k.Owner
	}
}
