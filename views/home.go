package views

import (
	"net/url"
	"slices"
	"strings"
	"time"

	"stallwatch/internal/upload/catalog"
)

// Filter selects reports, for the list and for their history.
type Filter struct {
	Search string
	Tags   []string
}

// ParseFilter reads a filter from a query.
func ParseFilter(query url.Values) Filter {
	return Filter{Search: query.Get("q"), Tags: catalog.TidyTags(query["tag"]...)}
}

func (f Filter) query() url.Values { return url.Values{"q": {f.Search}, "tag": f.Tags} }

func (f Filter) href(path string) string { return withQuery(path, f.query()) }

// toggled is the list with one tag more, or one less.
func (f Filter) toggled(tag string) string {
	if at := slices.Index(f.Tags, tag); at >= 0 {
		f.Tags = slices.Delete(slices.Clone(f.Tags), at, at+1)
	} else {
		f.Tags = append(slices.Clone(f.Tags), tag)
	}
	return f.href("/")
}

// describe ends a sentence about "reports".
func (f Filter) describe() (text string) {
	if f.Search != "" {
		text = " that match “" + f.Search + "”"
	}
	if len(f.Tags) > 0 {
		text += " with " + strings.Join(f.Tags, " and ")
	}
	return text
}

// HomePage is one page of the list of reports.
type HomePage struct {
	Filter
	Origin  string // the server's address, for commands to copy
	Number  int
	Entries []catalog.Entry
	More    bool
}

func (p HomePage) isFirstVisit() bool {
	return len(p.Entries) == 0 && p.describe() == "" && p.Number == 1
}

// refreshEvery is zero unless a report is still being analysed.
func (p HomePage) refreshEvery() time.Duration {
	if slices.ContainsFunc(p.Entries, func(e catalog.Entry) bool { return e.Status.Pending() }) {
		return 2 * time.Second
	}
	return 0
}

func (p HomePage) pageHref(number int) string { return withPage(p.href("/"), number) }
