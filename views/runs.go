package views

import (
	"net/url"
	"strconv"
	"strings"

	"stallwatch/internal/goodput"
	"stallwatch/internal/runs"
)

// RunPath is where a run's page is. Brackets are escaped too, for Markdown links.
func RunPath(name string) string { return "/runs/" + url.PathEscape(name) }

// Site is where the server is, for the links that are passed on.
type Site struct {
	Origin  string
	IsLocal bool
}

// RunsPage is one page of the list of runs.
type RunsPage struct {
	Origin  string
	Search  string
	Number  int
	Entries []runs.Entry
	More    bool
}

func (p RunsPage) isFirstVisit() bool { return len(p.Entries) == 0 && p.Search == "" && p.Number == 1 }

func (p RunsPage) href(number int) string {
	return "/runs?" + url.Values{"q": {p.Search}, "page": {strconv.Itoa(number)}}.Encode()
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
