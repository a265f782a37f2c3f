package reportdoc

import (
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
	return section
}
