package views

import (
	"net/url"
	"slices"
	"strconv"

	"stallwatch/internal/catalog"
)

// HomePage is one page of the list of reports.
type HomePage struct {
	Origin  string // the server's address, for commands to copy
	Search  string
	Number  int
	Entries []catalog.Entry
	More    bool
}

func (p HomePage) isFirstVisit() bool { return len(p.Entries) == 0 && p.Search == "" && p.Number == 1 }

func (p HomePage) hasPending() bool {
	return slices.ContainsFunc(p.Entries, func(e catalog.Entry) bool { return e.Status.Pending() })
}

func (p HomePage) href(number int) string {
	return "/?" + url.Values{"q": {p.Search}, "page": {strconv.Itoa(number)}}.Encode()
}
