// Package catalog defines the record of an uploaded bundle, which the queue,
// the database and the pages share.
package catalog

import (
	"time"

	"stallwatch/internal/facts"
	"stallwatch/internal/fault"
	"stallwatch/internal/report"
	"stallwatch/internal/report/history"
)

// ErrNotFound means that there is no such report, or no such part of one.
var ErrNotFound = fault.New(fault.NotFound, "there is no such report")

// ErrExpired answers what needs an archive that retention has removed.
var ErrExpired = fault.New(fault.Gone, "the upload was removed after the server's retention period (--keep-archives); "+
	"the report stays, and uploading the same file again brings back the rest")

// Status is where an upload is in its analysis.
type Status string

// The states of an upload.
const (
	Queued     Status = "queued"
	Processing Status = "processing"
	Ready      Status = "ready"
	Failed     Status = "failed"
)

// Pending reports whether the analysis is still to finish.
func (s Status) Pending() bool { return s == Queued || s == Processing }

// Entry is an uploaded bundle.
type Entry struct {
	ID string
	About
	Named    bool   // someone chose the name, so the bundle's own does not replace it
	FileName string // what the sender called the file; it labels the rows of a single file
	Hash     string // of the uploaded bytes, and their key in the blob store
	Size     int64
	Created  time.Time
	// Measured orders a history. It is the sender's word if Dated, else the bundle's own time, else Created.
	Measured   time.Time
	Dated      bool
	UploadedBy string // a token's or user's name; empty on an open server
	Status     Status
	Error      string
	// SentBaseline is set only on the way into the queue, which keeps it in the Labelling.
	SentBaseline string
	// ArchiveExpired says that retention has removed the uploaded bytes.
	ArchiveExpired bool
	// Attempts counts how often the server died while this bundle's reader was using much memory.
	Attempts int
	// Verdict is that of the default view, kept so that lists need no facts. It is nil until Ready.
	Verdict *report.Verdict
}

// Query selects a page of entries, newest first.
type Query struct {
	Text          string    // each word is matched literally in names and tags, in any case
	Tags          []string  // an entry must have them all
	Until         time.Time // if set, an entry must have been measured by then
	Offset, Limit int
}

// Result is what an analysis adds to an entry.
type Result struct {
	*facts.Analysis
	// Labelling is what the bundle was read with. It is stored with the rest, so that the two always agree.
	Labelling Labelling
	Verdict   report.Verdict
	History   []history.Group
}
