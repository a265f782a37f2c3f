package rundoc

import (
	"stallwatch/internal/figure"
	"stallwatch/internal/present"
	"stallwatch/internal/training/goodput"
)

func metrics(detail *goodput.Detail) present.Section {
	number := func(x float64) present.Cell { return present.Number(figure.AsNumber, x) }
	table := present.NewTable("metrics", "Metrics", "Metric", "#Rank", "#Values", "#Latest", "#Mean", "#Lowest", "#Highest")
	for _, m := range detail.Metrics {
		table.Add(present.Name(m.Name), present.Count(m.Rank), present.Count(m.Whole.Count), number(m.Last), number(m.Whole.Mean), number(m.Whole.Min), number(m.Whole.Max))
	}
	section := present.Section{ID: "metrics", Title: "What did the trainer report?", In: present.Page, Tables: present.Tables(table)}
	if detail.Unlisted > 0 {
		section.Notes = present.Texts("The run has too many names of metrics, so " + figure.Plural(int(detail.Unlisted), "value") + " went unlisted.")
	}
	return section
}
