// Package files writes the machine-readable files of a report: those of `analyze --out`, and a page's downloads.
package files

import (
	"encoding/json"
	"io"

	"stallwatch/internal/facts"
	"stallwatch/internal/report"
)

// Download is one of the machine-readable files of a report.
type Download struct {
	Name, ContentType, About string
	Write                    func(io.Writer, *report.Report, Attachments) error
}

const jsonType = "application/json"

// Of lists the files that a report has.
func Of(r *report.Report) []Download {
	files := []Download{
		{"summary.csv", "text/csv; charset=utf-8", "latency and throughput of each group", summaryCSV},
		{"summary.json", jsonType, "the same, with the request counts", summaryJSON},
		{"bottleneck_comparisons.json", jsonType, "each ratio and its class", comparisonsJSON},
		{facts.ExtractName, "application/x-ndjson", "every stage line that was read", stageExtract},
		{"profile_inventory.json", jsonType, "the traces in the bundle", inventoryJSON},
	}
	m := r.ShownManifest()
	if m != nil {
		files = append(files, Download{"bucket_batchsize_table.json", jsonType, "the buckets of " + m.Path + ", with the formula's sizes", bucketsJSON})
	}
	if m != nil && m.Loader != nil {
		files = append(files, textFile("nemo_buckets.yaml", "the settings for NeMo", m.Loader.NeMo), textFile("lhotse_sampler.py", "the sampler for Lhotse", m.Loader.Lhotse))
	}
	return files
}

func textFile(name, about, text string) Download {
	return Download{name, "text/plain; charset=utf-8", about, func(w io.Writer, _ *report.Report, _ Attachments) error {
		_, err := io.WriteString(w, text+"\n")
		return err
	}}
}

// JSON writes a value indented, for people as well as scripts.
func JSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

func comparisonsJSON(w io.Writer, r *report.Report, _ Attachments) error {
	type row struct {
		Scenario       string       `json:"scenario"`
		Baseline       string       `json:"baseline"`
		Deployment     string       `json:"deployment"`
		LatencyRatio   *float64     `json:"latency_ratio"`
		ContentionPct  *float64     `json:"contention_pct"`
		Classification report.Class `json:"classification"`
	}
	rows := []row{}
	for _, c := range r.Comparisons {
		if c.LatencyRatio != nil {
			rows = append(rows, row{c.Scenario, c.Baseline, c.Deployment, c.LatencyRatio, c.ContentionPct, c.Classification})
		}
	}
	return JSON(w, rows)
}

func stageExtract(w io.Writer, _ *report.Report, attachment Attachments) error {
	packed, err := attachment(facts.ExtractName)
	if err != nil {
		return err
	}
	return facts.Expand(w, packed)
}

func inventoryJSON(w io.Writer, r *report.Report, _ Attachments) error {
	paths := func(kind facts.Kind) []string {
		found := []string{}
		for _, t := range r.Traces {
			if t.Kind == kind {
				found = append(found, t.Path)
			}
		}
		return found
	}
	torch := paths(facts.KindTorchTrace)
	nsys := paths(facts.KindNsysReport)
	return JSON(w, struct {
		StageRecords    int      `json:"stage_records"`
		TorchTraceCount int      `json:"torch_trace_count"`
		TorchTraces     []string `json:"torch_traces"`
		NsysReportCount int      `json:"nsys_report_count"`
		NsysReports     []string `json:"nsys_reports"`
		Note            string   `json:"note"`
	}{r.StageRecords, len(torch), torch, len(nsys), nsys, r.Verdict.Text})
}

func bucketsJSON(w io.Writer, r *report.Report, _ Attachments) error {
	var rows []report.BucketRow
	for _, b := range r.ShownManifest().Buckets {
		rows = append(rows, b.BucketRow)
	}
	return JSON(w, rows)
}
