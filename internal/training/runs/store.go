package runs

import (
	"context"
	"time"

	"stallwatch/internal/fault"
	"stallwatch/internal/training/goodput"
)

// ErrNotFound means that nothing was ever posted under a name.
var ErrNotFound = fault.New(fault.NotFound, "there is no such run")

// Store is what the Keeper needs of a database. Each write is on disk when it returns.
type Store interface {
	Run(ctx context.Context, name string) (Entry, error)
	Runs(ctx context.Context, query Query) ([]Entry, error)
	AppendBatch(ctx context.Context, name string, now time.Time, batch []byte) (Entry, error)
	Batch(ctx context.Context, run, number int64) ([]byte, error)
	Window(ctx context.Context, run, number int64) ([]byte, error)
	Rollup(ctx context.Context, run int64) (snapshot []byte, lastBatch int64, err error)
	SaveRollup(ctx context.Context, run int64, rollup Rollup) error
	DeleteRun(ctx context.Context, name string, now time.Time, rememberFor time.Duration) error
	WasDeleted(ctx context.Context, name string, now time.Time) (bool, error)
	LedgerStore

	QuietRuns(ctx context.Context, before time.Time) ([]string, error)
	ExpireRun(ctx context.Context, run int64, headline *Headline, archivedSummary []byte) error
	ArchivedSummary(ctx context.Context, run int64) ([]byte, error)
}

// Entry is a run in a list.
type Entry struct {
	ID        int64
	Name      string
	Created   time.Time
	Contact   time.Time // of the last post
	LastBatch int64
	// Headline is nil in what a Store returns, if batches came after the last rollup.
	Headline *Headline
}

// Headline is the part of a summary that a list shows. It is stored as JSON.
type Headline struct {
	Status    goodput.Status `json:"status"`
	Goodput   float64        `json:"goodput"`
	Job       goodput.Job    `json:"job"`
	WallTimeS float64        `json:"wall_time_s"`
	StepCount int64          `json:"step_count"`
	AvgStepS  float64        `json:"avg_step_s"`
	Restarts  int            `json:"restarts"`
	RankCount int            `json:"rank_count"`
	Findings  []string       `json:"finding_kinds"`
	Tags      []string       `json:"tags"`
	Starting  bool           `json:"starting"`
	// FailedAtNS is when the latest attempt that failed did so, or 0.
	FailedAtNS int64 `json:"failed_at_ns,omitempty"`
}

func headlineOf(s *goodput.Summary) *Headline {
	h := &Headline{
		Status: s.Status, Goodput: s.Goodput, Job: s.Job, WallTimeS: s.WallTimeS, StepCount: s.StepCount, AvgStepS: s.AvgStepS,
		Starting: s.Starting, Restarts: s.Restarts, RankCount: len(s.Ranks), Findings: []string{}, Tags: s.About.Tags,
	}
	if s.LastFailure != nil {
		h.FailedAtNS = s.LastFailure.AtNS
	}
	for _, f := range s.Findings {
		h.Findings = append(h.Findings, f.Kind)
	}
	return h
}

// Query selects a page of entries.
type Query struct {
	Text          string         // matched literally in names, in any case
	Since         time.Time      // of the last contact
	Tags          []string       // a run must have them all
	Status        goodput.Status // empty for any
	SilentBy      time.Time      // an unfinished run with no contact after it is silent; List sets it
	Offset, Limit int
}

// Rollup is a run's accounts up to a batch, with the windows that changed since the last one.
type Rollup struct {
	LastBatch int64
	Headline  *Headline
	Snapshot  []byte
	Windows   map[int64][]byte
}
