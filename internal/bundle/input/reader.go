// Package input opens one file of a bundle for its reader, and says what a reader is.
package input

import (
	"context"
	"errors"

	"stallwatch/internal/bundle/parsed"
)

// Reader reads one format. It looks at the file's name and first bytes, and returns ErrNotMine,
// without calling Read, if the file has another format. Otherwise it streams the file into the part.
//
// Any other error becomes a warning, unless it is Fatal, and what the part holds by then is kept.
type Reader func(ctx context.Context, file *File, into *parsed.Part) error

// ErrNotMine passes a file on to the next reader.
var ErrNotMine = errors.New("the file has another format")

// Options are what readers need to know of the user's choices. Zero values are defaults.
type Options struct {
	// Attachments asks for the lines of stage logs as well as their figures.
	Attachments bool
	// Nsys is the program that converts a .nsys-rep.
	Nsys string
	// DurationColumn names the durations of manifests.
	DurationColumn string
	// MaxLine bounds a request row, in bytes.
	MaxLine int
	// TempDir takes the files that cannot be streamed, each up to MaxSpill bytes.
	TempDir  string
	MaxSpill int64
}

type fatalError struct{ error }

func (e fatalError) Unwrap() error { return e.error }

// Fatal marks an error that must end the analysis of the whole bundle, such as a full disk.
func Fatal(err error) error { return fatalError{err} }

// IsFatal reports whether err was marked by Fatal.
func IsFatal(err error) bool {
	_, isFatal := errors.AsType[fatalError](err)
	return isFatal
}
