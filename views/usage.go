package views

import (
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"stallwatch/internal/present"
	"stallwatch/internal/present/rundoc"
	"stallwatch/internal/training/usage"
	"stallwatch/views/chart"
)

// usageRows is how many runs and tags the page lists.
const usageRows = 15

// UsagePage is what a period's GPU hours went to.
type UsagePage struct {
	Usage *usage.Usage
	// Given is the query as it was sent.
	Given url.Values
	// StandardPrice is the server's, or 0.
	StandardPrice float64
}

// Document has every row, for CSV.
func (p *UsagePage) Document() *present.Document { return p.document(0) }

func (p *UsagePage) document(mostRows int) *present.Document {
	return rundoc.Usage(p.Usage, rundoc.UsageView{MostRows: mostRows, RunURL: RunPath, TagURL: func(tag string) string {
		return p.href("/usage", url.Values{"tag": {strings.Join(slices.Concat(p.Usage.Tags, []string{tag}), ",")}})
	}})
}

// href is an address with the page's view, and some changes to it.
func (p *UsagePage) href(path string, changes url.Values) string {
	query := url.Values{"from": p.Given["from"], "to": p.Given["to"], "tag": p.Given["tag"], "price": p.Given["price"]}
	maps.Copy(query, changes)
	return withQuery(path, query)
}

// jsonHref names the period's start, since the API has no default for it.
func (p *UsagePage) jsonHref() string {
	return p.href("/api/v1/usage", url.Values{"from": {p.Usage.From.Format(time.RFC3339)}})
}

func (p *UsagePage) subtitle() string {
	if p.Usage.To == nil {
		return "Since " + present.Moment(*p.Usage.From)
	}
	return "From " + present.Moment(*p.Usage.From) + " to " + present.Moment(*p.Usage.To)
}

// days are the first and last that the period touches. An open end is empty.
func (p *UsagePage) days() (first, last string) {
	if p.Usage.To != nil {
		last = p.Usage.To.Add(-time.Nanosecond).Format(time.DateOnly)
	}
	return p.Usage.From.Format(time.DateOnly), last
}

func (p *UsagePage) standardPrice() string {
	if p.StandardPrice == 0 {
		return ""
	}
	return strconv.FormatFloat(p.StandardPrice, 'f', -1, 64)
}

func (p *UsagePage) sheet() sheet {
	additions := map[string]addition{"days": {charts: plots("GPU hours by day", chart.UsageByDay(p.Usage.Days))}}
	return sheet{Document: p.document(usageRows), additions: additions, href: p.href("/usage", nil), swatch: chart.CategoryClass}
}
