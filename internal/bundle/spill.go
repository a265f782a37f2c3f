package bundle

import (
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"

	"stallwatch/internal/bundle/sniff"
	"stallwatch/internal/figure"
	"stallwatch/internal/limit"
)

const defaultMaxSpill = 64e9

// ourError is a failure of this machine and not of the bundle, such as a full disk. It ends the analysis.
type ourError struct{ error }

func (e ourError) Unwrap() error { return e.error }

func isOurs(err error) bool {
	_, ours := errors.AsType[ourError](err)
	return ours
}

type ourWriter struct{ io.Writer }

func (w ourWriter) Write(p []byte) (int, error) {
	n, err := w.Writer.Write(p)
	if err != nil {
		err = ourError{err}
	}
	return n, err
}

// onDisk gives a format that cannot be streamed a path to read, and a scratch
// folder. A file inside an archive is copied there under the given name, never its own.
func (o Options) onDisk(file sniff.File, name string, read func(stored, scratch string) error) error {
	scratch, err := os.MkdirTemp(o.TempDir, "stallwatch-")
	if err != nil {
		return ourError{err}
	}
	defer os.RemoveAll(scratch)
	if scratch, err = filepath.Abs(scratch); err != nil {
		return ourError{err}
	}
	stored := filepath.Join(scratch, name)
	if file.Local != "" {
		if local, err := filepath.Abs(file.Local); err == nil && os.Symlink(local, stored) == nil {
			return read(stored, scratch)
		}
	}
	out, err := os.Create(stored)
	if err != nil {
		return ourError{err}
	}
	most := cmp.Or(o.MaxSpill, defaultMaxSpill)
	size, err := io.Copy(ourWriter{out}, io.LimitReader(file, most+1))
	if closeErr := out.Close(); closeErr != nil {
		return ourError{closeErr}
	}
	if err != nil {
		return err
	}
	if size > most {
		return ourError{limit.Exceeded("a file in it that must be copied to disk is larger", figure.Bytes(most), "--max-spill")}
	}
	return read(stored, scratch)
}
