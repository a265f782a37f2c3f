package span

// MaxTrace is the bytes in one rank's trace, once it is compressed.
const MaxTrace = 64 << 20

// MaxProfileSteps is the most steps that a profile may have. The profiler holds them all in the trainer's memory.
const MaxProfileSteps = 100

// ProfileRequest asks every rank to trace the same steps. It holds numbers only, so that no server can make a host run code.
type ProfileRequest struct {
	ID int64 `json:"id"`
	// Round rises when the server chooses later steps, because some rank heard too late.
	Round     int64 `json:"round"`
	FirstStep int64 `json:"first_step"`
	Steps     int64 `json:"steps"`
}

// IsValid reports whether an agent may act on the request.
func (r ProfileRequest) IsValid() bool {
	return r.ID > 0 && r.Round > 0 && r.Steps >= 1 && r.Steps <= MaxProfileSteps && r.FirstStep >= -MaxStep && r.FirstStep <= MaxStep
}

// Outcome is what one rank made of a ProfileRequest.
type Outcome string

// The outcomes. Any other may follow Heard, and none is replaced.
const (
	Heard       Outcome = "heard"        // its agent has passed the request on
	Traced      Outcome = "traced"       // the trace comes with the answer
	TooLate     Outcome = "too_late"     // the first step had begun
	Refused     Outcome = "refused"      // the agent runs with --no-profiles
	OwnProfiler Outcome = "own_profiler" // the script profiles itself
	NotWritten  Outcome = "not_written"  // the host's disk would not take the trace
	NotSent     Outcome = "not_sent"     // the server would not take it
	Broken      Outcome = "broken"       // the profiler is missing, or raised an error
	Exited      Outcome = "exited"       // the process ended first
)

// ProfileAnswer is one rank's answer in one round.
type ProfileAnswer struct {
	ID      int64   `json:"id"`
	Round   int64   `json:"round"`
	Rank    int     `json:"rank"`
	Outcome Outcome `json:"outcome"`
	Detail  string  `json:"detail"`
}
