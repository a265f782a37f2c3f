// Package profiles traces a few steps of a live run on request, and makes one report of its ranks' traces.
//
// The server chooses steps that are still to come, and names them in its replies to the run's posts. Ranks never wait for
// one another: if one hears too late, a new round names later steps. Each change is stored before it is acknowledged.
package profiles

import (
	"context"
	"time"

	"stallwatch/internal/fault"
	"stallwatch/internal/training/span"
)

// DefaultSteps is how many steps are traced unless the request says.
const DefaultSteps = 5

// Status is how a profile stands.
type Status string

// The states of a profile.
const (
	Waiting Status = "waiting" // for the ranks
	Packing Status = "packing" // it takes no more answers, and its traces are on their way to a report
	Done    Status = "done"    // it has a report, though Problem may name ranks that are not in it
	Failed  Status = "failed"  // no rank gave a trace
)

// Errors that a Store returns too.
var (
	ErrNotFound = fault.New(fault.NotFound, "there is no such profile")
	ErrBusy     = fault.New(fault.NotReady, "a profile of this run is under way; ask again when it has ended")
	ErrClosed   = fault.New(fault.Gone, "the profile no longer waits for these steps")
)

// Profile is a request and what came of it.
type Profile struct {
	span.ProfileRequest
	Run     string    `json:"run"`
	Status  Status    `json:"status"`
	Ranks   []int     `json:"ranks"` // those that were asked
	Traces  int       `json:"traces"`
	AskedBy string    `json:"asked_by"`
	Asked   time.Time `json:"asked_at"`
	// Problem says why some or all ranks gave no trace, or what holds up the report.
	Problem string `json:"problem"`
	// ReportID is empty until the profile is done, and again once its report has been deleted.
	ReportID string `json:"-"`

	RoundBegan time.Time     `json:"-"`
	Allowed    time.Duration `json:"-"` // for the round
}

// IsOpen reports whether the profile has yet to end.
func (p *Profile) IsOpen() bool { return p.Status == Waiting || p.Status == Packing }

// Store is what a Desk needs of a database. Each write is on disk when it returns.
type Store interface {
	// AddProfile returns ErrBusy if the run has an open one.
	AddProfile(ctx context.Context, p Profile) (id int64, err error)
	Profile(ctx context.Context, id int64) (Profile, error)
	OpenProfiles(ctx context.Context) ([]Profile, error)
	// BeginRound stores the profile's new round, and drops the answers of the last.
	BeginRound(ctx context.Context, p Profile) error
	// SetProfileStatus stores Status, Problem and ReportID. Once the profile has ended it drops the traces.
	SetProfileStatus(ctx context.Context, p Profile) error

	// SaveAnswer replaces only an answer of span.Heard.
	SaveAnswer(ctx context.Context, answer span.ProfileAnswer, trace []byte) error
	Answers(ctx context.Context, id int64) ([]span.ProfileAnswer, error)
	ProfileTrace(ctx context.Context, id int64, rank int) ([]byte, error)
	// TraceBytes is the size of all traces but one rank's.
	TraceBytes(ctx context.Context, id int64, exceptRank int) (int64, error)
}
