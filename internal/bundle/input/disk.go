package input

import (
	"cmp"
	"io"
	"os"
	"path/filepath"

	"stallwatch/internal/figure"
	"stallwatch/internal/limit"
)

const defaultMaxSpill = 64e9

// OnDisk calls read with a path to the file's content, for a format that cannot be streamed. The path has the
// given name, never the entry's own. It is in a temporary folder, where read may put other files, until read returns.
func (f *File) OnDisk(name string, read func(path string) error) error {
	folder, err := os.MkdirTemp(f.Options.TempDir, "stallwatch-")
	if err != nil {
		return Fatal(err)
	}
	defer os.RemoveAll(folder)
	path, err := filepath.Abs(filepath.Join(folder, name))
	if err != nil {
		return Fatal(err)
	}
	if f.linkAt(path) {
		return read(path)
	}
	if err := f.copyTo(path); err != nil {
		return err
	}
	return read(path)
}

// linkAt links to a file that is on disk already, and reports whether it could.
func (f *File) linkAt(path string) bool {
	if f.entry.Local == "" {
		return false
	}
	local, err := filepath.Abs(f.entry.Local)
	if err != nil {
		return false
	}
	return os.Symlink(local, path) == nil
}

func (f *File) copyTo(path string) error {
	out, err := os.Create(path)
	if err != nil {
		return Fatal(err)
	}
	most := cmp.Or(f.Options.MaxSpill, defaultMaxSpill)
	size, copyErr := io.Copy(fatalWriter{out}, io.LimitReader(f, most+1))
	if err := out.Close(); err != nil {
		return Fatal(err)
	}
	if copyErr != nil {
		return copyErr
	}
	if size > most {
		return Fatal(limit.Exceeded("a file in it that must be copied to disk is larger", figure.Bytes(most), "--max-spill"))
	}
	return nil
}

// fatalWriter tells a failure of our disk from damage to the file that is copied, which is only a warning.
type fatalWriter struct{ io.Writer }

func (w fatalWriter) Write(p []byte) (int, error) {
	n, err := w.Writer.Write(p)
	if err != nil {
		return n, Fatal(err)
	}
	return n, nil
}
