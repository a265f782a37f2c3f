package span

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Reply answers a post of records.
type Reply struct {
	Accepted   int         `json:"accepted"`
	Duplicates int         `json:"duplicates"`
	Rejected   []Rejection `json:"rejected"`
	// RejectedCount is above len(Rejected) when there were too many to list.
	RejectedCount int `json:"rejected_count"`
	// Profile is there while the run's ranks are asked for one.
	Profile *ProfileRequest `json:"profile,omitempty"`
}

// Rejection is a line that is no record. Lines count from 1.
type Rejection struct {
	Line    int    `json:"line"`
	Message string `json:"message"`
}

// CheckRunName refuses a name that could not be shown, or be one escaped segment of a path.
func CheckRunName(name string) error {
	switch {
	case strings.TrimSpace(name) == "" || name == "." || name == "..":
		return fmt.Errorf("%q cannot name a run", name)
	case len(name) > MaxName:
		return fmt.Errorf("a run's name has at most %d bytes", MaxName)
	case !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
		return errors.New("a run's name must be UTF-8 with no control characters")
	}
	return nil
}
