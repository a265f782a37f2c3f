package views

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"stallwatch/internal/present"
	"stallwatch/internal/present/rundoc"
	"stallwatch/internal/training/runs"
)

// RunStatuses are those by which the list can be filtered.
var RunStatuses = []string{"running", "stalled", "silent", "finished", "failed"}

// RunsPage is one page of the list of runs.
type RunsPage struct {
	Origin  string
	Search  string
	Tags    []string
	Status  string
	Number  int
	Entries []runs.Entry
	More    bool
	// Base and Head are the runs that were chosen for comparison. Either may be empty, or name a run that is gone.
	Base, Head string
	// Comparable are the names on offer, newest first. They all exist.
	Comparable []string
}

// pair is the chosen runs. By default the head is the newest, and the base the newest other one.
// A chosen run that is gone leaves its side empty: no other run takes its place unasked.
func (p RunsPage) pair() (base, head string) {
	newestBut := func(other string) string {
		at := slices.IndexFunc(p.Comparable, func(name string) bool { return name != other })
		return p.Comparable[max(0, at)]
	}
	head = cmp.Or(p.Head, newestBut(p.Base))
	return cmp.Or(p.Base, newestBut(head)), head
}

func (p RunsPage) runOptions(chosen string) []option {
	list := options("", p.Comparable)
	if !slices.Contains(p.Comparable, chosen) {
		return slices.Insert(list, 0, option{chosen, "Deleted: " + chosen})
	}
	return list
}

func (p RunsPage) isFirstVisit() bool {
	return len(p.Entries) == 0 && p.Search == "" && len(p.Tags) == 0 && p.Status == "" && p.Number == 1
}

func (p RunsPage) href(number int) string {
	return withPage(withQuery("/runs", url.Values{"q": {p.Search}, "tag": p.Tags, "status": {p.Status}, "base": {p.Base}, "head": {p.Head}}), number)
}

func (p RunsPage) table() *present.Table {
	table := present.NewTable("runs", "Runs", "Run", "Status", "#Goodput", "#Wall time", "#Steps kept", "#Mean step", "#Ranks", "#Restarts", "Last contact", "Findings", "Tags")
	for _, e := range p.Entries {
		h := e.Headline
		share, wall := present.Absent, present.Absent
		if h.WallTimeS > 0 {
			share = present.Share(h.Job.Goodput)
			wall = present.Number(rundoc.LongSeconds, h.WallTimeS)
		}
		link := present.Name(e.Name).With(present.Extras{URL: RunPath(e.Name)})
		status := present.Name(rundoc.StatusWord(h.Status, h.Starting)).Toned(rundoc.StatusTone(h.Status))
		findings := present.Name(present.Words(strings.Join(h.Findings, ", ")))
		table.Add(link, status, share, wall, present.Count(h.StepCount), rundoc.MeanStep(h.StepCount, h.AvgStepS),
			present.Count(h.RankCount), present.Count(h.Restarts), present.Name(present.Moment(e.Contact)), findings, present.Name(strings.Join(h.Tags, ", ")))
	}
	return table
}
