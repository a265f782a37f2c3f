// Package render writes a report as text, Markdown and the files of `analyze --out`.
package render

import (
	"encoding/csv"
	"encoding/json"
	"io"
	"strconv"
	"strings"

	"stallwatch/internal/facts"
	"stallwatch/internal/report"
)

// Attachments fetches a report's attachment by name.
type Attachments func(name string) ([]byte, error)

// File is one of the machine-readable files of a report.
type File struct {
	Name, ContentType, About string
	Write                    func(io.Writer, *report.Report, Attachments) error
}

const jsonType = "application/json"

// Files lists the files that a report has.
func Files(r *report.Report) []File {
	files := []File{
		{"summary.csv", "text/csv; charset=utf-8", "latency and throughput of each group", summaryCSV},
		{"summary.json", jsonType, "the same, with the request counts", summaryJSON},
		{"bottleneck_comparisons.json", jsonType, "each ratio and its class", comparisonsJSON},
		{facts.ExtractName, "application/x-ndjson", "every stage line that was read", stageExtract},
		{"profile_inventory.json", jsonType, "the traces in the bundle", inventoryJSON},
	}
	if len(r.Manifests) > 0 {
		files = append(files, File{"bucket_batchsize_table.json", jsonType, "the buckets of the first manifest", bucketsJSON})
	}
	return files
}

// JSON writes a value indented, for people as well as scripts.
func JSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

type summaryRow struct {
	Deployment      string   `json:"deployment"`
	Scenario        string   `json:"scenario"`
	Completed       int      `json:"completed"`
	LatencyMeanS    *float64 `json:"latency_mean_s"`
	LatencyP50S     *float64 `json:"latency_p50_s"`
	LatencyP95S     *float64 `json:"latency_p95_s"`
	InferenceMeanS  *float64 `json:"inference_mean_s"`
	ServingGapMeanS *float64 `json:"serving_gap_mean_s"`
	MachineWallS    *float64 `json:"machine_wall_s"`
	MachineQPS      *float64 `json:"machine_qps"`
}

const summaryColumns = "deployment,scenario,completed,latency_mean_s,latency_p50_s,latency_p95_s,inference_mean_s,serving_gap_mean_s,machine_wall_s,machine_qps"

func summaryRows(r *report.Report) []summaryRow {
	rows := []summaryRow{}
	for _, g := range r.Groups {
		if !g.AllFailed() {
			rows = append(rows, summaryRow{
				g.Deployment, g.Scenario, g.Completed, g.LatencyMeanS, g.LatencyP50S, g.LatencyP95S,
				g.InferenceMeanS, g.ServingGapMeanS, g.MachineWallS, g.MachineQPS,
			})
		}
	}
	return rows
}

func summaryJSON(w io.Writer, r *report.Report, _ Attachments) error {
	return JSON(w, struct {
		RequestsRecorded int          `json:"requests_recorded"`
		Completed        int          `json:"completed"`
		Failed           int          `json:"failed"`
		Groups           []summaryRow `json:"groups"`
	}{r.RequestsRecorded, r.Completed, r.Failed, summaryRows(r)})
}

func summaryCSV(w io.Writer, r *report.Report, _ Attachments) error {
	table := [][]string{strings.Split(summaryColumns, ",")}
	for _, row := range summaryRows(r) {
		cells := []string{csvText(row.Deployment), csvText(row.Scenario), strconv.Itoa(row.Completed)}
		for _, x := range []*float64{row.LatencyMeanS, row.LatencyP50S, row.LatencyP95S, row.InferenceMeanS, row.ServingGapMeanS, row.MachineWallS, row.MachineQPS} {
			cell := ""
			if x != nil {
				cell = strconv.FormatFloat(*x, 'f', -1, 64)
			}
			cells = append(cells, cell)
		}
		table = append(table, cells)
	}
	writer := csv.NewWriter(w)
	writer.UseCRLF = true
	return writer.WriteAll(table)
}

// csvText keeps a spreadsheet from running a name as a formula.
func csvText(text string) string {
	if strings.IndexAny(text, "=+-@\t\r") == 0 {
		return "'" + text
	}
	return text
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
	torch, nsys := paths(facts.KindTorchTrace), paths(facts.KindNsysReport)
	return JSON(w, struct {
		StageRecords    int      `json:"stage_records"`
		TorchTraceCount int      `json:"torch_trace_count"`
		TorchTraces     []string `json:"torch_traces"`
		NsysReportCount int      `json:"nsys_report_count"`
		NsysReports     []string `json:"nsys_reports"`
		Note            string   `json:"note"`
	}{r.StageRecords, len(torch), torch, len(nsys), nsys, r.Verdict.Text})
}
