package compare

import "stallwatch/internal/report"

// addTraceDiffs sets the reports' traces side by side. Where they have no group in common, that is the answer.
func (r *Result) addTraceDiffs() {
	r.TraceDiffs = report.DiffsBetween(r.Base, r.Head)
	diff := report.LargestDiff(r.TraceDiffs)
	if diff == nil || len(r.Groups) > 0 {
		return
	}
	details := diff.Details()
	for _, caveat := range diff.Caveats() {
		details = append(details, caveat.Text)
	}
	if len(r.Base.Groups)+len(r.Head.Groups) > 0 {
		r.Details = append(r.Details, diff.Text)
		return
	}
	r.Verdict = diff.Text
	r.Details = details
	r.news = []newsItem{{kind: InDoubt, text: diff.Text}}
}
