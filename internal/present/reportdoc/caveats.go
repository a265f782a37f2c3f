package reportdoc

import (
	"strings"

	"stallwatch/internal/figure"
	"stallwatch/internal/present"
	"stallwatch/internal/report"
)

// maxCommentCaveats is how many caveats a comment lists, unless its verdict alone has more.
const maxCommentCaveats = 5

func caveatItems(where string, caveats []report.Caveat) []present.Item {
	var items []present.Item
	for _, caveat := range caveats {
		items = append(items, present.Item{Where: where, Tag: caveat.Word(), Tone: present.Warn, Text: caveat.Text})
	}
	return items
}

// caveats takes its outputs, since a comment has them after the verdict's causes, which must follow the verdict.
func (r *Report) caveats(in present.Outputs) present.Section {
	section := present.Section{
		ID: "caveats", Title: "What could make these figures mislead?", Heading: "Caveats", In: in,
		ItemLimit: present.Limit{Most: max(maxCommentCaveats, len(r.Verdict.Caveats)), Noun: "caveat"},
	}
	for _, c := range r.ranked {
		section.Items = append(section.Items, caveatItems(r.where(c), c.Caveats)...)
	}
	section.Items = withoutRepeats(section.Items)
	return section
}

// withoutRepeats says once a caveat that holds word for word in several comparisons, as at each load of a sweep.
func withoutRepeats(caveats []present.Item) []present.Item {
	const mostNamed = 3
	var kept []present.Item
	places := map[string][]string{}
	for _, caveat := range caveats {
		if places[caveat.Text] == nil {
			kept = append(kept, caveat)
		}
		places[caveat.Text] = append(places[caveat.Text], caveat.Where)
	}
	for i, caveat := range kept {
		all := places[caveat.Text]
		kept[i].Where = strings.Join(all, ", ")
		if len(all) > mostNamed {
			kept[i].Where = all[0] + " and " + figure.Plural(len(all)-1, "other comparison")
		}
	}
	return kept
}
