package files

import (
	"io"
	"strings"

	"stallwatch/internal/figure"
	"stallwatch/internal/present"
	"stallwatch/internal/report"
)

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
	table := present.NewTable("summary", "Summary", strings.Split(summaryColumns, ",")...)
	for _, row := range summaryRows(r) {
		cells := []present.Cell{{Text: row.Deployment}, {Text: row.Scenario}, present.Count(row.Completed)}
		for _, x := range []*float64{row.LatencyMeanS, row.LatencyP50S, row.LatencyP95S, row.InferenceMeanS, row.ServingGapMeanS, row.MachineWallS, row.MachineQPS} {
			cells = append(cells, present.Optional(figure.AsNumber, x)) // the columns' names have the units
		}
		table.Add(cells...)
	}
	return table.CSV(w)
}
