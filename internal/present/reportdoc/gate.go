package reportdoc

import (
	"stallwatch/internal/present"
	"stallwatch/internal/report/gate"
)

// gateSection says whether a gate passed, and why not. There is none without a gate.
func gateSection(result *gate.Result) present.Section {
	if result == nil {
		return present.Section{}
	}
	const maxCommentReasons = 5
	decision := present.Item{Text: result.Text}
	section := present.Section{ID: "gate", Title: "Did it pass the gate?", In: present.Everywhere, ItemLimit: present.Limit{Most: 1 + maxCommentReasons, Noun: "reason"}}
	section.Items = append([]present.Item{decision}, present.Texts(result.Reasons...)...)
	return section
}
