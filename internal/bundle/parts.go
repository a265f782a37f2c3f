package bundle

import (
	"cmp"
	"io"
	"strings"

	"stallwatch/internal/bundle/owner"
	"stallwatch/internal/bundle/read/benchtool"
	"stallwatch/internal/bundle/read/results"
	"stallwatch/internal/facts"
	"stallwatch/internal/facts/label"
	"stallwatch/internal/stats"
)

// part is one file's requests for one instance of one group.
type part struct {
	*results.Series
	file *entry
	// owner and instance are the series' labels, with the gaps filled from the path.
	owner    facts.Owner
	instance string
	// run is nil unless a benchmark tool wrote the file.
	run *benchtool.Run
}

func readRows(e *entry, content io.Reader, maxLine int) error {
	file, err := results.Read(content, cmp.Or(maxLine, results.MaxLine))
	e.series, e.warnings = file.Series, file.Faults.Warnings(e.Path)
	for _, series := range file.Series {
		e.Records += series.Len()
	}
	return err
}

func labelParts(entries []*entry, labels stated, bundle string) []*part {
	var parts []*part
	for _, e := range entries {
		if len(e.series) == 0 {
			continue
		}
		byPath := labels.labelsOf(e.Path)
		for _, s := range e.series {
			deployment := label.Corrected(cmp.Or(s.Deployment, byPath.Deployment), bundle+"/"+e.Path)
			parts = append(parts, &part{
				Series: s, file: e,
				owner:    facts.Owner{Deployment: deployment, Scenario: cmp.Or(s.Scenario, byPath.Scenario)},
				instance: cmp.Or(s.Instance, label.Instance(e.Path)),
			})
		}
	}
	return parts
}

func works(parts []*part) []*owner.Work {
	all := make([]*owner.Work, len(parts))
	for i, p := range parts {
		requests := func() (measured, warmup []stats.Span[float64]) {
			if p.run != nil && p.run.Monotonic {
				return nil, nil // no log has that clock
			}
			one := []*part{p}
			return spans(one, results.Succeeded, results.Failed), spans(one, results.Warmup)
		}
		all[i] = &owner.Work{Owner: p.owner, File: p.file.Path, Instance: p.instance, Requests: requests}
	}
	return all
}

// each visits the requests that have one of the outcomes.
func each(parts []*part, visit func(results.Request), outcomes ...results.Outcome) {
	for _, p := range parts {
		for _, outcome := range outcomes {
			for _, request := range p.Requests[outcome] {
				visit(request)
			}
		}
	}
}

func count(parts []*part, outcomes ...results.Outcome) int {
	n := 0
	for _, p := range parts {
		for _, outcome := range outcomes {
			n += len(p.Requests[outcome])
		}
	}
	return n
}

// counts also has the requests that a benchmark tool counted but did not list.
func counts(parts []*part) facts.Tally {
	t := facts.Tally{Completed: count(parts, results.Succeeded), Failed: count(parts, results.Failed)}
	for _, p := range parts {
		if p.run != nil {
			t.Completed, t.Failed = t.Completed+p.run.Unlisted.Completed, t.Failed+p.run.Unlisted.Failed
		}
	}
	return t
}

func spans(parts []*part, outcomes ...results.Outcome) []stats.Span[float64] {
	all := make([]stats.Span[float64], 0, count(parts, outcomes...))
	each(parts, func(r results.Request) {
		if r.Timed() {
			all = append(all, stats.Span[float64]{Start: r.Start, End: r.End})
		}
	}, outcomes...)
	return all
}

// partition splits parts by a key, in order of first appearance.
func partition[K comparable](parts []*part, key func(*part) K) [][]*part {
	var sets [][]*part
	indices := map[K]int{}
	for _, p := range parts {
		at, known := indices[key(p)]
		if !known {
			at, indices[key(p)], sets = len(sets), len(sets), append(sets, nil)
		}
		sets[at] = append(sets[at], p)
	}
	return sets
}

func byOwner(p *part) facts.Owner { return p.owner }
func byInstance(p *part) string   { return p.instance }
func byFile(p *part) *entry       { return p.file }
func byDeployment(p *part) string { return p.owner.Deployment }

// warnOfMissingPhases names the results files that gave nothing: any that is empty,
// and one that was not recognised in the folder of a deployment that has no other.
func warnOfMissingPhases(entries []*entry, parts []*part) {
	served := map[string]bool{"": true}
	for _, p := range parts {
		served[label.PNumber(p.owner.Deployment)], served[label.PNumber(label.Deployment(p.file.Path))] = true, true
	}
	for _, e := range entries {
		switch {
		case !strings.HasSuffix(strings.TrimSuffix(e.Path, ".gz"), ".jsonl") || e.Records > 0:
		case e.Kind == facts.KindEmpty:
			e.warn("is empty; if it is a results file, its requests are missing from the report")
		case e.Kind == facts.KindText && !served[label.PNumber(label.Deployment(e.Path))]:
			e.warn("has no rows with a latency_s, so its deployment is missing from the report")
		}
	}
}
