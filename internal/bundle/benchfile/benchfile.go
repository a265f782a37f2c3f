// Package benchfile holds what `gpuagent bench`, which writes a bundle, and the readers of that bundle agree on.
package benchfile

// Record opens the first line of a file that is kept for people and holds nothing to count: the plan,
// or a server's whole log, whose measured lines are in other files too.
const Record = "# Kept by gpuagent bench, and not analysed:"

// RowMark is the first key of each Row.
const RowMark = "gpuagent_bench"

// MostClientShare is how much of the mean latency the load client may add before that gets a warning.
const MostClientShare = 0.05

// Row is an ordinary request row with further fields, so that any release can read it. Times are in seconds.
type Row struct {
	Version     int    `json:"gpuagent_bench"`
	Deployment  string `json:"deployment"`
	Scenario    string `json:"scenario"`
	Instance    int    `json:"instance"`
	Repeat      int    `json:"repeat"`
	Concurrency int    `json:"concurrency"`
	Model       string `json:"model,omitempty"`
	// Warmup is set on every request that was not measured, such as one that only kept its instance busy.
	Warmup  bool    `json:"warmup,omitempty"`
	Success bool    `json:"success"`
	Error   string  `json:"error,omitempty"`
	Started float64 `json:"started_at_epoch"`
	Ended   float64 `json:"finished_at_epoch"`
	Latency float64 `json:"latency_s"`
	// Client is the time that the load client itself cost this request.
	Client    float64 `json:"client_s"`
	PollEvery float64 `json:"poll_every_s,omitempty"`
	Figures
}

// Figures are what a reply tells. One that it does not tell is left out.
type Figures struct {
	Inference    *float64 `json:"inference_time_s,omitempty"`
	InputTokens  int      `json:"input_tokens,omitempty"`
	OutputTokens int      `json:"output_tokens,omitempty"`
	// ChunksAsTokens says that the server gave no count, so that OutputTokens is the number of chunks.
	ChunksAsTokens bool    `json:"chunks_as_tokens,omitempty"`
	TTFT           float64 `json:"ttft_s,omitempty"`
	// Gaps are the times between the chunks of a streamed answer.
	Gaps []float32 `json:"gaps_s,omitempty"`
}
