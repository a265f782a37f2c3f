package vigil

import (
	"encoding/json"
	"errors"
	"io"
	"math"
	"time"

	"stallwatch/internal/training/span"
	"stallwatch/internal/training/trouble"
)

// beat is a line from a Python process; see _pulse.py. Its times are on that process's monotonic clock.
type beat struct {
	PID        int    `json:"pid"`
	DumpThread int    `json:"dump_thread"` // the one to signal for a dump, or 0
	StepThread uint64 `json:"step_thread"` // as a dump names it
	WorkerOf   int    `json:"worker_of"`   // for a loader's worker, the trainer's PID
	Rank       int    `json:"rank"`
	WorldSize  int    `json:"world_size"`
	IsTrainer  bool   `json:"is_trainer"` // and not a launcher, as far as it can tell yet

	Steps      int64    `json:"steps"`
	Doing      string   `json:"doing"`
	DoneBefore []string `json:"done_before"`
	ProgressNS int64    `json:"progress_ns"`
	Pauses     []pause  `json:"pauses"`
	NowNS      int64    `json:"now_ns"`

	Stack *trouble.Stack `json:"stack"` // if it was asked for
	Ended bool           `json:"ended"`
	Error *exception     `json:"error"`
}

type pause struct {
	FromNS int64  `json:"from_ns"`
	ToNS   int64  `json:"to_ns"`
	Doing  string `json:"doing"`
}

type exception struct {
	Text        string   `json:"text"`
	OutOfMemory bool     `json:"out_of_memory"`
	FollowsPeer bool     `json:"follows_peer"`
	Where       string   `json:"where"`
	Frames      []string `json:"frames"`
}

func parseBeat(line []byte) (b beat, err error) {
	if err := json.Unmarshal(line, &b); err != nil {
		return b, err
	}
	if b.PID <= 0 || b.Rank < 0 || b.Rank > span.MaxRank || b.ProgressNS < 0 || b.ProgressNS > b.NowNS {
		return b, errors.New("the line is no beat")
	}
	if b.Stack != nil {
		b.Stack.Trim()
	}
	return b, nil
}

// process is what is known of one Python process. Times outside its beat are on the agent's clock.
type process struct {
	beat
	questions io.Writer
	// hostPID is its PID as the agent sees it, which differs in a container. It is 0 if unknown.
	hostPID int
	// offset turns its clock into the agent's. It is the least delay of any beat.
	offset    int64
	firstSeen int64
	stack     trouble.Stack
	stackAt   int64
	isDumped  bool // the stack came from the signal handler
	dumpAsked int64

	endedAt int64 // when it said so, or else vanished
	isGone  bool
	// status is a shell's, if it could be read before the parent collected it.
	status     *int
	sawOOMKill bool
}

func newProcess(questions io.Writer, hostPID int, now int64) *process {
	return &process{questions: questions, hostPID: hostPID, offset: math.MaxInt64, firstSeen: now}
}

func (p *process) take(b beat, now int64) {
	if p.Ended { // its thread's last beat may come second
		return
	}
	p.beat = b
	p.offset = min(p.offset, now-b.NowNS)
	if b.Stack != nil {
		p.stack = *b.Stack
		p.stackAt = p.heardAt()
		p.isDumped = false
	}
	if b.Ended {
		p.endedAt = p.heardAt()
	}
}

func (p *process) heardAt() int64    { return p.NowNS + p.offset }
func (p *process) progressAt() int64 { return p.ProgressNS + p.offset }
func (p *process) isLive() bool      { return p.endedAt == 0 }

// isMute reports whether it has missed several beats by a time.
func (p *process) isMute(at int64) bool { return time.Duration(at-p.heardAt()) > 5*beatEvery }

// outranks tells a rank's trainer from a launcher or helper that has the same number.
func (p *process) outranks(other *process) bool {
	if (p.Steps > 0) != (other.Steps > 0) && other.isLive() && p.isLive() {
		return p.Steps > 0
	}
	if p.IsTrainer != other.IsTrainer {
		return p.IsTrainer
	}
	// A helper begins during its trainer's life, and a restarted trainer after it.
	if !other.isLive() && other.endedAt < p.firstSeen {
		return true
	}
	return p.Steps > 0 && other.Steps == 0
}
