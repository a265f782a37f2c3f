package facts

// File is an entry of the bundle, and what was made of it.
type File struct {
	Path    string `json:"path"`
	Size    int64  `json:"size"`
	Kind    Kind   `json:"kind"`
	Records int    `json:"records"` // request rows, stage lines, samples or a manifest's rows
	// Tool is the benchmark tool that wrote it, if any.
	Tool string `json:"tool,omitempty"`
}

// Kind is what a file holds. The values appear in reports.
type Kind string

// The kinds of file.
const (
	KindResults Kind = "results"
	// KindBenchmark is a result file of another tool.
	KindBenchmark  Kind = "benchmark"
	KindSettings   Kind = "settings"
	KindText       Kind = "text" // any other text, which may be a log
	KindTorchTrace Kind = "torch_trace"
	KindNsysReport Kind = "nsys_report"
	KindNsysExport Kind = "nsys_export"
	KindTelemetry  Kind = "telemetry"
	// KindParquet is a Parquet file that gave no durations. One that did is a KindManifest.
	KindParquet     Kind = "parquet"
	KindManifest    Kind = "manifest"
	KindCalibration Kind = "calibration"
	KindArchive     Kind = "archive"
	// KindStrayRows has latencies in a shape that is not read.
	KindStrayRows Kind = "stray_rows"
	// KindHealthCheck has some of a request's fields, but measures no work.
	KindHealthCheck Kind = "health_check"
	// KindOutput is what an earlier analysis wrote.
	KindOutput Kind = "output"
	KindEmpty  Kind = "empty"
	KindOther  Kind = "other"
)
