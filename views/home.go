package views

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"stallwatch/internal/upload/catalog"
)

// Filter selects reports, for the list and for their history.
type Filter struct {
	Search string
	Tags   []string
}

// ParseFilter reads a filter from a query.
func ParseFilter(query url.Values) Filter {
	return Filter{query.Get("q"), catalog.TidyTags(query["tag"]...)}
}

func (f Filter) href(path string, page int) string {
	query := url.Values{"tag": f.Tags}
	if f.Search != "" {
		query.Set("q", f.Search)
	}
	if page > 1 {
		query.Set("page", strconv.Itoa(page))
	}
	return strings.TrimSuffix(path+"?"+query.Encode(), "?")
}

// toggled is the list with one tag more, or one less.
func (f Filter) toggled(tag string) string {
	if at := slices.Index(f.Tags, tag); at >= 0 {
		f.Tags = slices.Delete(slices.Clone(f.Tags), at, at+1)
	} else {
		f.Tags = append(slices.Clone(f.Tags), tag)
	}
	return f.href("/", 1)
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

func (p HomePage) hasPending() bool {
	return slices.ContainsFunc(p.Entries, func(e catalog.Entry) bool { return e.Status.Pending() })
}
