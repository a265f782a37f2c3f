package reportdoc

import (
	"cmp"
	"slices"

	"stallwatch/internal/figure"
	"stallwatch/internal/present"
	"stallwatch/internal/report"
	"stallwatch/internal/report/compare"
)

// Comparison is two reports side by side, from which their document is built.
type Comparison struct {
	*compare.Result
	// Why is the group whose stages and kernels are shown. By default it is the verdict's.
	Why compare.Key
	// WhyURL is the page's address with a group explained. It is nil where there is no page.
	WhyURL func(compare.Key) string
	// AboutBase says which report the base is, where there is no page to show that.
	AboutBase string
	// BasePath and HeadPath are the addresses of the two reports, or "" where the reader cannot open them.
	BasePath, HeadPath string
}

// A comparison's comment fits one screen, and folds what is beyond these.
const (
	shownGroups, shownCaveats = 5, 2
	foldedEntries             = 40
)

// Document lists a comparison's sections.
func (c Comparison) Document() *present.Document {
	ranked := c.Ranked()
	var caveats []present.Item
	for _, g := range ranked {
		caveats = append(caveats, caveatItems(c.Name(g.Key), g.Caveats)...)
	}
	sections := []present.Section{gateSection(c.Gate), c.groups(ranked, shownGroups)}
	for _, other := range c.Others {
		onOther := Comparison{Result: other, WhyURL: c.WhyURL}.groups(other.Ranked(), 1)
		onOther.ID += "-" + other.MetricKey
		onOther.Title = "And in " + other.Metric().Noun() + "?"
		onOther.Tables[0].ID = onOther.ID
		sections = append(sections, onOther)
	}
	sections = append(sections,
		present.Section{
			ID: "caveats", Title: "What could make these figures mislead?", Heading: "Caveats", In: present.Everywhere,
			Items: withoutRepeats(caveats), ItemLimit: present.Limit{Most: shownCaveats, Noun: "caveat", Folded: foldedEntries},
		},
		c.contention(), c.why(ranked), c.operators(), c.headBottlenecks(), c.unmatched(),
		present.Section{ID: "base", Heading: "Base", In: present.Terminal | present.Comment, Notes: present.Texts(c.AboutBase)})
	return &present.Document{Answer: c.answer(), Sections: sections}
}

// answer is that of the metric with the worst news. The verdicts on the others follow it.
func (c Comparison) answer() present.Answer {
	results := append([]*compare.Result{c.Result}, c.Others...)
	worst := slices.MinFunc(results, func(a, b *compare.Result) int {
		first, _ := a.Lead()
		second, _ := b.Lead()
		return cmp.Compare(first, second)
	})
	kind, group := worst.Lead()
	answer := present.Answer{Text: worst.Verdict, Tone: cmp.Or(newsTones[kind], present.Plain), Details: present.Texts(worst.Details...)}
	for _, other := range results {
		if other.Verdict != worst.Verdict {
			answer.Details = append(answer.Details, present.Item{Text: other.Verdict})
		}
	}
	if group != nil {
		answer.Tone = answer.Tone.WithCaveats(len(group.Caveats))
		answer.Caveats = caveatItems(worst.Name(group.Key), group.Caveats)
	}
	return answer
}

var newsTones = map[compare.Kind]present.Tone{
	compare.BeganToFail: present.Bad, compare.Slowed: present.Bad,
	compare.Missing: present.Warn, compare.UnlikeWork: present.Warn, compare.MaybeSlowed: present.Warn, compare.FewBeganToFail: present.Warn,
	compare.Cured: present.Good, compare.Improved: present.Good,
}

func outcomeTone(g *compare.Group) present.Tone {
	if g.Comparison.HasUnlikeWork() && g.Outcome != compare.Failing {
		return present.Warn
	}
	switch g.Outcome {
	case compare.Failing, compare.Slower:
		return present.Bad
	case compare.Faster:
		return present.Good.WithCaveats(len(g.Caveats))
	default:
		return present.Plain
	}
}

func (c Comparison) groups(ranked []*compare.Group, inComment int) present.Section {
	metric := c.Metric()
	table := present.NewTable("groups", "Groups", "Group", "#Base", "#Head")
	change := "#Change in " + metric.Cost()
	table.AddColumns(present.Page|present.Terminal, change, "Outcome")
	table.AddColumns(present.Comment, change) // with the outcome, to keep it narrow
	table.AddColumns(0, "#95% interval")
	table.AddColumns(inIf(len(c.Ratios) > 0, present.Comment), "Contention")
	table.AddColumns(present.Page, "#Throughput")
	hasFailures := slices.ContainsFunc(ranked, func(g *compare.Group) bool { return g.Comparison.Base.Failed+g.Comparison.Head.Failed > 0 })
	table.AddColumns(present.Page|inIf(hasFailures, present.Comment), "#Failed")
	table.AddColumns(present.Page, "Detail")
	table.RowLimit = present.Limit{Most: inComment, Noun: "group", Folded: foldedEntries}
	contention := map[compare.Key]string{}
	for _, ratio := range c.Ratios {
		contention[ratio.Key] = figure.Or(ratio.BaseRatio, figure.Change) + " → " + figure.Or(ratio.HeadRatio, figure.Change)
	}
	for _, g := range ranked {
		source := ""
		if g.SummaryOnly {
			source = " (summary only)"
		}
		name := present.Name(c.Name(g.Key) + source).With(present.Extras{Series: g.Deployment, Full: g.Deployment + " on " + c.Head.Title(g.Scenario) + source})
		why := present.Absent
		if isExplained(g) && c.WhyURL != nil {
			why = present.Name("why?").With(present.Extras{URL: c.WhyURL(g.Key) + "#why"})
		}
		failed := figure.Count(g.Comparison.Base.Failed) + " → " + figure.Count(g.Comparison.Head.Failed)
		table.Add(name, present.Optional(metric.Unit, g.BaseValue), present.Optional(metric.Unit, g.HeadValue), present.Optional(figure.AsChange, g.LatencyRatio),
			present.Name(g.Outcome).Toned(outcomeTone(g)), present.Name(figure.Or(g.LatencyRatio, figure.Change)+" "+string(g.Outcome)),
			present.Name(g.Comparison.Interval()), present.Name(contention[g.Key]),
			present.Optional(figure.AsRatio, g.ThroughputRatio), present.Name(failed), why)
	}
	return present.Section{ID: "groups", Title: "How did each group change?", Heading: "Groups", In: present.Everywhere, Tables: present.Tables(table)}
}

// inIf keeps some outputs free of a column that would say nothing.
func inIf(isWanted bool, outputs present.Outputs) present.Outputs {
	if isWanted {
		return outputs
	}
	return present.Nowhere
}

// isExplained reports whether more is known of a change than that a request's time changed.
func isExplained(g *compare.Group) bool {
	return len(g.Causes) > 1 || len(g.Stages) > 0 || len(g.Kernels) > 0
}

func (c Comparison) contention() present.Section {
	table := present.NewTable("contention", "Contention", "Deployment", "Scenario", "#Base", "#Head", "Against", "Class")
	for _, ratio := range c.Ratios {
		class := ratio.HeadClass.Word()
		if ratio.BaseClass != ratio.HeadClass {
			class = ratio.BaseClass.Word() + " → " + class
		}
		name := present.Name(c.Head.Short(ratio.Deployment)).With(present.Extras{Series: ratio.Deployment, Full: ratio.Deployment})
		table.Add(name, present.Name(c.Head.Title(ratio.Scenario)), present.Optional(figure.AsChange, ratio.BaseRatio), present.Optional(figure.AsChange, ratio.HeadRatio),
			present.Name(c.Head.Short(ratio.Baseline)), present.Name(class))
	}
	return present.Section{
		ID: "contention", Title: "Did sharing the host get cheaper?", Intro: "Each report's own " + c.Metric().Cost() + " against its baseline.",
		Heading: "Contention", In: present.Page | present.Terminal, Tables: present.Tables(table),
	}
}

func (c Comparison) why(ranked []*compare.Group) present.Section {
	if len(ranked) == 0 {
		return present.Section{}
	}
	g := ranked[max(0, slices.IndexFunc(ranked, func(g *compare.Group) bool { return g.Key == c.Why }))]
	if !isExplained(g) {
		return present.Section{}
	}
	stages := present.NewTable("stages", "Stage differences", "Stage", "#Change")
	for _, s := range g.Stages {
		stages.Add(present.Name(s.Stage), present.Number(figure.AddedSeconds, s.AddedS))
	}
	return present.Section{
		ID: "why", Title: "What changed in " + c.Name(g.Key) + "?", Intro: causeMethod(&g.Comparison), In: present.Page,
		Tables: present.Tables(causeTable(&g.Comparison), stages, kernelDeltaTable(g.Kernels, "the base", "the head")),
		Notes:  present.Texts(string(g.Comparison.StageNote)),
	}
}

func (c Comparison) operators() present.Section {
	if c.HeadPath == "" {
		return traceDiffSection(c.TraceDiffs, nil)
	}
	return traceDiffSection(c.TraceDiffs, func(d *report.TraceDiff, o report.OperatorDiff) string {
		side := &Report{Path: c.HeadPath}
		if o.HeadCalls == 0 {
			side.Path = c.BasePath
		}
		return side.markedIn(d, o)
	})
}

// headBottlenecks says what to do next, where traces are all that is compared.
func (c Comparison) headBottlenecks() present.Section {
	if len(c.Head.Groups) > 0 || len(c.TraceDiffs) == 0 {
		return present.Section{}
	}
	return present.Section{
		ID: "bottlenecks", Title: "What holds the head's GPUs back?", Heading: "Bottlenecks of the head", In: present.Everywhere,
		Items: bottleneckItems(c.Head.Bottlenecks),
	}
}

func (c Comparison) unmatched() present.Section {
	table := present.NewTable("alone", "Groups of one side", "Deployment", "Scenario", "Only in")
	for _, key := range c.OnlyBase {
		table.Add(present.Name(key.Deployment), present.Name(c.Base.Title(key.Scenario)), present.Name("the base"))
	}
	for _, key := range c.OnlyHead {
		table.Add(present.Name(key.Deployment), present.Name(c.Head.Title(key.Scenario)), present.Name("the head"))
	}
	return present.Section{
		ID: "alone", Title: "What does only one side have?", Heading: "Groups of one side", In: present.Page | present.Terminal, Tables: present.Tables(table),
	}
}
