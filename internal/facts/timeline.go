package facts

// Timeline is one deployment's requests over time, thinned to what a chart can show.
type Timeline struct {
	Lanes []Lane `json:"lanes"`
	// Omitted counts the lanes beyond the largest few dozen.
	Omitted int `json:"omitted"`
}

// Lane is one instance's requests in one scenario.
type Lane struct {
	Scenario  string  `json:"scenario"`
	Instance  string  `json:"instance"`
	Succeeded []Point `json:"succeeded"`
	Failed    []Point `json:"failed"`
}

// Point is the mean of Count consecutive requests.
type Point struct {
	Start   float64 `json:"start_s"` // after the deployment's first request
	Latency float64 `json:"latency_s"`
	Count   int     `json:"count"`
}

// TimelineName is the attachment that holds a deployment's Timeline.
func TimelineName(deployment string) string { return "timeline/" + deployment }
