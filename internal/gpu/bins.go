package gpu

// Bins divide a device's span into equal stretches. They are all that release 0.1.0 stored of a timeline.
type Bins struct {
	Width int64 `json:"width_ns"`
	// Shares has, for each Kind, its uncovered share of each stretch in thousandths. The rest is idle.
	Shares [Kinds][]int16 `json:"shares"`
}
