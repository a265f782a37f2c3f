package reportdoc

import (
	"stallwatch/internal/facts"
	"stallwatch/internal/figure"
	"stallwatch/internal/present"
)

func (r *Report) warnings() present.Section {
	section := present.Section{
		ID: "warnings", Title: "Warnings", Intro: "What could not be read, or was counted differently than it stands.", Heading: "Warnings", In: present.Everywhere,
	}
	for _, w := range r.Warnings {
		section.Items = append(section.Items, present.Item{Text: w.Place() + ": " + w.Message, In: present.Page | present.Terminal})
	}
	if len(r.Warnings) > 0 {
		section.Notes = []present.Item{{Text: "Reading the bundle gave " + figure.Plural(len(r.Warnings), "warning") + ".", In: present.Comment}}
	}
	return section
}

func (r *Report) files() present.Section {
	table := present.NewTable("files", "What each file was read as", "File", "Read as", "#Size")
	table.Folded = true
	for _, f := range r.Files {
		table.Add(present.Prose(f.Path), present.Name(readAs(f)), present.Number(figure.InBytes, f.Size))
	}
	return present.Section{ID: "files", Title: "The bundle", Intro: figure.Plural(r.FileCount, "file") + ".", In: present.Page, Tables: present.Tables(table)}
}

// What a kind of file is called, or what its records are.
var (
	kindNames = map[facts.Kind]string{
		facts.KindHealthCheck: "health check",
		facts.KindSettings:    "settings",
		facts.KindTorchTrace:  "PyTorch trace",
		facts.KindNsysReport:  "Nsight Systems report",
		facts.KindNsysExport:  "Nsight Systems export",
		facts.KindCalibration: "measured batch sizes",
		facts.KindEmpty:       "empty",
	}
	recordNames = map[facts.Kind]string{
		facts.KindResults:   "request row",
		facts.KindText:      "stage line",
		facts.KindTelemetry: "sample",
		facts.KindManifest:  "manifest row",
	}
)

func readAs(f facts.File) string {
	switch {
	case f.Kind == facts.KindBenchmark:
		return f.Tool + " results"
	case f.Kind == facts.KindText && f.Records == 0:
		return "text without stage lines"
	case kindNames[f.Kind] != "":
		return kindNames[f.Kind]
	case recordNames[f.Kind] != "":
		return figure.Plural(f.Records, recordNames[f.Kind])
	case f.Records > 0:
		return present.Words(string(f.Kind))
	}
	return "not read"
}
