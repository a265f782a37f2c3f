package spool

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"
)

// Class says how dear a record is.
type Class int

// The classes, in the order in which a full spool gives them up.
const (
	Detail Class = iota // phases and samples
	Step                // spans, and the trainer's metrics
	Event
	Classes // their number
)

const (
	// Sizes before compression. Small members keep the limit tight, and damage local.
	maxMember  = 256 << 10
	maxSegment = 4 << 20
	// Events alone may use the last part of the limit.
	eventShare = 16
	// Other agents' files are measured again after this long, or after this share of the limit was written.
	measureEvery = 30 * time.Second
	measureShare = 16
	// A spool that stays full has its losses written this often, so that the counts do not fill it.
	countEvery = 10 * time.Second
)

// Writer appends one run's records to a spool, and keeps the whole spool within a limit.
// But for Segments, its methods are for one goroutine.
type Writer struct {
	spool     Spool
	run, name string
	limit     int64
	countLine func(dropped int) []byte
	open      map[stream]*openSegment
	packer    *gzip.Writer

	used, unmeasured  int64
	measured, counted time.Time
	uncounted         map[string]int // by run
	dropped           int
}

type stream struct {
	run    string
	detail bool
}

type openSegment struct {
	Segment
	size int
}

// NewWriter returns a writer for a run. countLine makes the record that says how many others were dropped.
func (s Spool) NewWriter(run string, limit int64, countLine func(dropped int) []byte) *Writer {
	packer, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed) // the level is valid
	return &Writer{
		spool: s, run: run, name: strings.ToLower(rand.Text()[:12]), limit: limit, countLine: countLine,
		open: map[stream]*openSegment{}, packer: packer, uncounted: map[string]int{},
	}
}

// Wrote reports whether a segment is this writer's, and of its run.
func (w *Writer) Wrote(g Segment) bool { return g.Writer == w.name && g.Run == w.run }

// Segments lists what this writer has in the spool for its run, in the order of delivery.
func (w *Writer) Segments() ([]Segment, error) {
	segments, err := list(w.run, w.spool.folderOf(w.run))
	return slices.DeleteFunc(segments, func(g Segment) bool { return !w.Wrote(g) }), err
}

// Dropped is how many records the writer has given up, of any run.
func (w *Writer) Dropped() int { return w.dropped }

// Append writes whole lines and syncs them, or drops and counts them if there is no room.
// If the disk fails it returns the lines that it has not dealt with.
func (w *Writer) Append(class Class, lines []byte) (rest []byte, err error) {
	for len(lines) > 0 {
		end := min(len(lines), maxMember, int(w.limit/2)+1)
		end += bytes.IndexByte(lines[end-1:], '\n')
		member := w.pack(lines[:end])
		if !w.makeRoom(class, int64(len(member))) {
			w.drop(w.run, bytes.Count(lines, newline))
			break
		}
		if err := w.write(stream{w.run, class == Detail}, lines[:end], member, end == len(lines)); err != nil {
			return lines, err
		}
		lines = lines[end:]
	}
	return nil, nil
}

func (w *Writer) drop(run string, count int) {
	w.uncounted[run] += count
	w.dropped += count
}

// CountDrops tells each run what it has lost. The last call writes the counts even past the limit.
func (w *Writer) CountDrops(isLast bool) error {
	if len(w.uncounted) == 0 || (!isLast && time.Since(w.counted) < countEvery) {
		return nil
	}
	w.counted = time.Now()
	const countSize = 256
	if !w.makeRoom(Event, countSize) && !isLast {
		return nil
	}
	for run, count := range w.uncounted {
		line := w.countLine(count)
		if err := w.write(stream{run: run}, line, w.pack(line), true); err != nil {
			return err
		}
		delete(w.uncounted, run)
	}
	return nil
}

func (w *Writer) pack(lines []byte) []byte {
	var member bytes.Buffer
	w.packer.Reset(&member)
	_, _ = w.packer.Write(lines) // writing to memory cannot fail
	_ = w.packer.Close()
	return member.Bytes()
}

// makeRoom reports whether size bytes fit. For a step or an event it deletes details until they do, the oldest first.
func (w *Writer) makeRoom(class Class, size int64) bool {
	room := w.limit - size
	if class != Event {
		room -= w.limit / eventShare
	}
	if w.used <= room && w.unmeasured < w.limit/measureShare && time.Since(w.measured) < measureEvery {
		return true
	}
	segments, _ := w.spool.List() // what cannot be listed cannot be freed either
	sizes := make([]int64, len(segments))
	w.used, w.unmeasured, w.measured = 0, 0, time.Now()
	for i, g := range segments {
		if info, err := os.Stat(g.Path()); err == nil {
			sizes[i] = info.Size()
			w.used += sizes[i]
		}
	}
	for i, g := range segments {
		if class != Detail && w.used > room && g.Detail && g.seal() == nil && os.Remove(g.Path()) == nil {
			w.used -= sizes[i]
			w.drop(g.Run, g.Count)
		}
	}
	return w.used <= room
}

// write appends a member to the stream's open segment, or to a new one if that is full or has been taken.
// A burst is synced only at its end and at the end of each segment.
func (w *Writer) write(to stream, lines, member []byte, endsBurst bool) (err error) {
	const tries = 8
	for range tries {
		g, flags := w.open[to], os.O_WRONLY|os.O_APPEND
		delete(w.open, to) // after a failure its end may be torn
		if g == nil {
			g = &openSegment{Segment: Segment{Run: to.run, Created: time.Now(), Writer: w.name, Detail: to.detail, folder: w.spool.folderOf(to.run)}}
			flags |= os.O_CREATE | os.O_EXCL
			if err = os.MkdirAll(g.folder, 0o777); IsGone(err) || errors.Is(err, fs.ErrExist) {
				continue // another agent is tidying
			} else if err != nil {
				return err
			}
		}
		g.size += len(lines)
		if err = g.append(flags, member, bytes.Count(lines, newline), endsBurst || g.size >= maxSegment); err == nil {
			w.used, w.unmeasured = w.used+int64(len(member)), w.unmeasured+int64(len(member))
			if g.size < maxSegment {
				w.open[to] = g
			}
		}
		if !IsGone(err) {
			return err
		}
	}
	return err
}

func (g *Segment) append(flags int, member []byte, count int, sync bool) error {
	path := g.Path()
	file, err := os.OpenFile(path, flags, 0o666)
	if err != nil {
		return err
	}
	if _, err = file.Write(member); err == nil && sync {
		err = file.Sync()
	}
	if err := errors.Join(err, file.Close()); err != nil {
		if g.Count == 0 {
			_ = os.Remove(path) // a full disk would otherwise gain an empty file each second
		}
		return err
	}
	g.Count += count
	return os.Rename(path, g.Path())
}
