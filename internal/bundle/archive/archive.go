// Package archive presents a folder, a single file, a tar or a zip as a stream
// of named files. Containers are recognised by content, and an entry's name is
// never used as a path on disk.
package archive

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"stallwatch/internal/facts/warning"
	"stallwatch/internal/fault"
)

// maxParallel bounds the entries read at once, and with them the readers' buffers.
const maxParallel = 8

// Entry is one file of a bundle. Its Reader is valid until the visit returns.
type Entry struct {
	Path string // relative to the bundle, with forward slashes
	Size int64
	// Modified is the zero time where the container does not say.
	Modified time.Time
	// Local is the file on disk, unless it is inside an archive.
	Local string
	io.Reader

	budget *budget
}

// Source is a bundle on disk.
type Source struct {
	Path string
	// Name stands for the file's own name, where Path is a stored upload.
	Name string
	// Progress, if set, is advanced during a walk.
	Progress *Progress
	Limits   Limits
	// OnDamage, if set, is told why files may be missing from an archive that could be read. There is a warning too.
	OnDamage func(reason string)
}

// Progress is how far a walk has come. It may be read while the walk runs.
type Progress struct{ done, total atomic.Int64 }

// Fraction is the share of the bundle's bytes that has been passed, from 0 to 1.
func (p *Progress) Fraction() float64 {
	return min(1, float64(p.done.Load())/float64(max(1, p.total.Load())))
}

// Walk calls visit for each file, concurrently where the container allows.
// It returns a warning for each entry that it cannot offer, such as a link.
// Damage to the container has the code Unusable, and a passed limit OverLimit, even if visit ignored it.
func Walk(ctx context.Context, source Source, visit func(Entry) error) ([]warning.Warning, error) {
	if source.Progress == nil {
		source.Progress = &Progress{}
	}
	if source.Name == "" {
		source.Name = filepath.Base(source.Path)
	}
	file, err := os.Open(source.Path)
	if err != nil {
		return nil, err
	}
	defer file.Close()

	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	w := &walker{Source: source, visit: visit, budget: &budget{Limits: source.Limits, stop: stop}}
	w.group, w.ctx = errgroup.WithContext(ctx)
	w.group.SetLimit(min(runtime.GOMAXPROCS(0), maxParallel))
	err = w.container(file)
	visitErr := w.group.Wait()
	if visitErr != nil {
		err = visitErr
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return w.warnings, err
}

type walker struct {
	Source
	ctx      context.Context
	group    *errgroup.Group
	visit    func(Entry) error
	budget   *budget
	warnings []warning.Warning
}

// container recognises the bundle's container, and walks it.
func (w *walker) container(file *os.File) error {
	info, err := file.Stat()
	switch {
	case err != nil:
		return err
	case info.IsDir():
		return w.folder()
	case !info.Mode().IsRegular():
		return fault.New(fault.Unusable, "it is a pipe or a device; save it to a file first")
	case info.Size() == 0:
		return fault.New(fault.Unusable, "the file is empty")
	}
	size := info.Size()
	w.Progress.total.Store(size)
	w.budget.packed.Store(size)
	whole := func() *io.SectionReader { return io.NewSectionReader(file, 0, size) }

	head, err := readHead(whole())
	if err != nil {
		return err
	}
	switch {
	case isTar(head):
		return w.plainTar(whole())
	case isZip(head):
		return w.zip(whole())
	case unsupportedArchive(head) != "":
		return fault.New(fault.Unusable, "%s archives are not read; pack the bundle as tar or zip", unsupportedArchive(head))
	}
	if c := codecOf(head); c != nil {
		inner, err := c.head(whole())
		if err != nil {
			return containerError(c.name, "", err)
		}
		if isTar(inner) {
			return w.compressedTar(c, whole())
		}
	}
	single := Entry{Path: cleanName(w.Name), Size: size, Local: w.Path}
	w.spawn(single, "", func() (io.ReadCloser, error) { return io.NopCloser(whole()), nil })
	return nil
}

// spawn visits an entry that can be read independently of the others. With a
// format, a failed read is damage to that container; else it is the visitor's to report.
func (w *walker) spawn(entry Entry, format string, open func() (io.ReadCloser, error)) {
	w.group.Go(func() error {
		content, err := open()
		if err != nil {
			if format != "" {
				return containerError(format, entry.Path, err)
			}
			content = io.NopCloser(failedReader{err})
		}
		defer content.Close()
		reader := &watchedReader{ctx: w.ctx, from: content, progress: w.Progress}
		entry.Reader = reader
		entry.budget = w.budget
		err = w.visit(entry)
		w.Progress.done.Add(entry.Size - reader.count) // what the visit left unread
		if reader.err != nil && format != "" {
			return containerError(format, entry.Path, reader.err)
		}
		return err
	})
}

func (w *walker) warn(name, format string, args ...any) {
	w.warnings = append(w.warnings, warning.About(name, format, args...))
}

// containerError explains a container's error. Errors of our own disk pass through.
func containerError(format, entry string, err error) error {
	if _, disk := errors.AsType[*fs.PathError](err); disk || errors.Is(err, context.Canceled) {
		return err
	}
	reason := fmt.Sprintf("the %s archive %s", format, Explain(err))
	if entry != "" {
		reason += fmt.Sprintf(" (at %s)", entry)
	}
	return fault.New(fault.Unusable, "%s", reason)
}

// cleanName makes an entry's name relative, with forward slashes and no "..".
func cleanName(name string) string {
	name = strings.ToValidUTF8(strings.ReplaceAll(name, `\`, "/"), "\uFFFD")
	return path.Clean("/" + name)[1:]
}

// isMacLitter reports whether a name is the litter of macOS.
func isMacLitter(name string) bool {
	base := path.Base(name)
	return strings.Contains("/"+name, "/._") || base == ".DS_Store" || strings.Contains("/"+name+"/", "/__MACOSX/")
}

// IsArchive reports whether a file that starts with head is itself an archive.
func IsArchive(head []byte) bool {
	return isTar(head) || isZip(head) || unsupportedArchive(head) != ""
}

func unsupportedArchive(head []byte) string {
	switch {
	case bytes.HasPrefix(head, []byte("7z\xbc\xaf\x27\x1c")):
		return "7z"
	case bytes.HasPrefix(head, []byte("Rar!\x1a\x07")):
		return "RAR"
	}
	return ""
}
