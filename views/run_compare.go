package views

import (
	"net/url"

	"stallwatch/internal/goodput"
	"stallwatch/internal/runs"
)

// RunComparisonPage sets one run against another.
type RunComparisonPage struct {
	Site
	Base, Head runs.Run
	Comparison *goodput.Comparison
}

func runComparisonPath(base, head string) string {
	return "/compare/runs?" + url.Values{"base": {base}, "head": {head}}.Encode()
}

// Link is the page's whole address.
func (p *RunComparisonPage) Link() string {
	return p.Origin + runComparisonPath(p.Base.Entry.Name, p.Head.Entry.Name)
}
