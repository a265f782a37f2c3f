package views

import (
	"net/url"
	"strconv"
	"strings"

	"stallwatch/internal/training/goodput"
	"stallwatch/internal/training/runs"
)

// RunPath is where a run's page is.
func RunPath(name string) string { return "/runs/" + url.PathEscape(name) }

// RunsPage is one page of the list of runs.
type RunsPage struct {
	Origin  string
	Search  string
	Number  int
	Entries []runs.Entry
	More    bool
	// Head is the run to offer for comparison, which may be on another page.
	Head string
}

// names are those that can be compared: Head, and the runs on this page.
func (p RunsPage) names() (names []string) {
	if p.Head != "" {
		names = append(names, p.Head)
	}
	for _, e := range p.Entries {
		if e.Name != p.Head {
			names = append(names, e.Name)
		}
	}
	return names
}

// pair offers the newest run against the one before it.
func (p RunsPage) pair() (base, head string) { return p.names()[1], p.names()[0] }

func (p RunsPage) isFirstVisit() bool { return len(p.Entries) == 0 && p.Search == "" && p.Number == 1 }

func (p RunsPage) href(number int) string {
	query := url.Values{"q": {p.Search}, "page": {strconv.Itoa(number)}}
	if p.Head != "" {
		query.Set("head", p.Head)
	}
	return "/runs?" + query.Encode()
}

func statusTone(status goodput.Status) string {
	switch status {
	case goodput.Failed:
		return "bad"
	case goodput.Silent:
		return "warn"
	case goodput.Running:
		return "good"
	}
	return "plain"
}

func findingWord(kind string) string { return strings.ReplaceAll(kind, "_", " ") }
