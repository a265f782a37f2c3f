package auth

import (
	"crypto/rand"
	"strconv"
	"strings"
	"time"

	"stallwatch/internal/fault"
)

// ErrUnknownShare is the same for every reason, so that no one can learn whether a link once existed.
var ErrUnknownShare = fault.New(fault.NotFound, "this link has expired, was revoked, or never existed")

// Kind is the kind of page that a share link opens.
type Kind string

// The pages that can be shared.
const (
	Report        Kind = "report"
	Comparison    Kind = "comparison"
	Run           Kind = "run"
	RunComparison Kind = "run_comparison"
)

// Subject is one page. Head and Base are reports' ids or runs' names; only a comparison has a base.
type Subject struct {
	Kind Kind   `json:"kind"`
	Head string `json:"head"`
	Base string `json:"base,omitempty"`
}

// OfRuns reports whether Head and Base are runs, and not reports.
func (s Subject) OfRuns() bool { return s.Kind == Run || s.Kind == RunComparison }

// Share is a link that opens one page without signing in.
type Share struct {
	Token string `json:"token"`
	Subject
	// View is the query with which it was made, such as its metric.
	View string `json:"-"`
	// Title names the subject as it is called now.
	Title     string     `json:"title"`
	CreatedBy string     `json:"created_by"`
	Created   time.Time  `json:"created_at"`
	Expires   *time.Time `json:"expires_at"`
}

// NewShare makes a link that expires after a time such as 12h or 7d, or never if that is empty.
func NewShare(subject Subject, by Caller, expiresIn string) (Share, error) {
	share := Share{Token: strings.ToLower(rand.Text()), Subject: subject, CreatedBy: by.Name, Created: time.Now()}
	switch subject.Kind {
	case Report, Run:
		share.Base = ""
	case Comparison, RunComparison:
		if subject.Base == "" || subject.Head == "" {
			return share, fault.New(fault.Invalid, "a comparison needs a base and a head")
		}
	default:
		return share, fault.New(fault.Invalid, "%q cannot be shared", subject.Kind)
	}
	if expiresIn == "" {
		return share, nil
	}
	life, err := time.ParseDuration(expiresIn)
	if number, inDays := strings.CutSuffix(expiresIn, "d"); inDays {
		var days int64
		days, err = strconv.ParseInt(number, 10, 16)
		life = time.Duration(days) * 24 * time.Hour
	}
	if err != nil || life <= 0 {
		return share, fault.New(fault.Invalid, "expires_in is %q, and must be a time such as 12h or 7d", expiresIn)
	}
	share.Expires = new(share.Created.Add(life))
	return share, nil
}
