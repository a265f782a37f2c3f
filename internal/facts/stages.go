package facts

// Stage is the records of one stage that have the same owner.
type Stage struct {
	Owner
	Name  string  `json:"name"`
	Count int     `json:"count"`
	Mean  float64 `json:"mean_s"`
	// Calls is Count without the repeats of ranks, where lines name their rank.
	Calls float64 `json:"calls"`
}

// ExtractName is the attachment that lists every stage line, as JSON Lines.
const ExtractName = "stage_log_extract.jsonl"
