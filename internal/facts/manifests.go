package facts

import "stallwatch/internal/facts/durations"

// Manifest is the durations of one manifest, or of a set of shards.
type Manifest struct {
	Path      string           `json:"path"` // with a * where shards differ
	Shards    int              `json:"shards"`
	Column    string           `json:"column"`
	Durations durations.Packed `json:"durations"`
}

// Calibration is the file that stallwatch.calibrate writes.
type Calibration struct {
	Path     string `json:"path"`
	Device   string `json:"device"`
	MaxBatch int    `json:"max_batch"`
	Buckets  []struct {
		MaxDuration float64 `json:"max_duration_s"`
		BatchSize   int     `json:"micro_batch_size"`
	} `json:"buckets"`
}
