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

// Class says how important a record is.
type Class int

// The classes, in the order in which a full spool gives them up.
const (
	Detail Class = iota // phases and samples
	Step                // spans, and the trainer's metrics
	Event
	Classes // their number
)

const (
	// These are sizes before compression. With small members the spool stays close to its limit, and damage loses little.
	maxMember  = 256 << 10
	maxSegment = 4 << 20
	// The last 1/eventShare of the limit is kept for events.
	eventShare = 16
	// Other agents write to the folder too, so it is measured again after this long, or after writing 1/measureShare of the limit.
	measureEvery = 30 * time.Second
	measureShare = 16
	// A spool that stays full reports its drops only this often, so that those records do not fill it.
	reportDropsEvery = 10 * time.Second
)

// Writer appends one run's records to a spool, and keeps the whole spool within a limit.
// Only Segments and Wrote may be called from a second goroutine.
type Writer struct {
	spool      Spool
	run, name  string
	limit      int64
	dropRecord func(dropped int) []byte
	open       map[stream]*openSegment
	packer     *gzip.Writer

	// usedBytes is the spool's size at measuredAt, plus writtenSince.
	usedBytes, writtenSince int64
	measuredAt              time.Time

	dropped         int
	unreportedDrops map[string]int // by run
	dropsReportedAt time.Time
}

// stream is the records that share a segment.
type stream struct {
	run    string
	detail bool
}

type openSegment struct {
	Segment
	size int
}

// NewWriter returns a writer for a run. dropRecord makes the record that says how many others were dropped.
func (s Spool) NewWriter(run string, limit int64, dropRecord func(dropped int) []byte) *Writer {
	packer, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed) // the level is valid
	return &Writer{
		spool: s, run: run, name: strings.ToLower(rand.Text()[:12]), limit: limit, dropRecord: dropRecord,
		open: map[stream]*openSegment{}, packer: packer, unreportedDrops: map[string]int{},
	}
}

// Wrote reports whether a segment is this writer's, and of its run.
func (w *Writer) Wrote(segment Segment) bool { return segment.Writer == w.name && segment.Run == w.run }

// Segments lists what this writer has in the spool for its run, in the order of delivery.
func (w *Writer) Segments() ([]Segment, error) {
	segments, err := list(w.run, w.spool.folderOf(w.run))
	return slices.DeleteFunc(segments, func(segment Segment) bool { return !w.Wrote(segment) }), err
}

// Dropped is how many records the writer has given up, of any run.
func (w *Writer) Dropped() int { return w.dropped }

// Append writes whole lines and syncs them, or drops and counts them if there is no room.
// If the disk fails it returns the lines that it has not dealt with.
func (w *Writer) Append(class Class, lines []byte) (rest []byte, err error) {
	for len(lines) > 0 {
		end := min(len(lines), maxMember, int(w.limit/2)+1)
		end += bytes.IndexByte(lines[end-1:], '\n') // on to the end of that line
		member := w.pack(lines[:end])
		fits := w.makeRoom(class, int64(len(member)))
		if !fits {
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
	w.unreportedDrops[run] += count
	w.dropped += count
}

// ReportDrops writes a record for each run that has lost some. The last call does so even past the limit.
func (w *Writer) ReportDrops(isLast bool) error {
	if len(w.unreportedDrops) == 0 || (!isLast && time.Since(w.dropsReportedAt) < reportDropsEvery) {
		return nil
	}
	w.dropsReportedAt = time.Now()
	const countSize = 256
	fits := w.makeRoom(Event, countSize)
	if !fits && !isLast {
		return nil
	}
	for run, count := range w.unreportedDrops {
		line := w.dropRecord(count)
		if err := w.write(stream{run: run}, line, w.pack(line), true); err != nil {
			return err
		}
		delete(w.unreportedDrops, run)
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
	isRecent := w.writtenSince < w.limit/measureShare && time.Since(w.measuredAt) < measureEvery
	if isRecent && w.usedBytes <= room {
		return true
	}
	segments, sizes := w.measure()
	for i, segment := range segments {
		if class == Detail || w.usedBytes <= room {
			break
		}
		if !segment.Detail {
			continue
		}
		if err := segment.evict(); err == nil {
			w.usedBytes -= sizes[i]
			w.drop(segment.Run, segment.Count)
		}
	}
	return w.usedBytes <= room
}

// measure sets usedBytes, and returns every run's segments with their sizes.
func (w *Writer) measure() (segments []Segment, sizes []int64) {
	segments, _ = w.spool.List() // what cannot be listed cannot be freed either
	sizes = make([]int64, len(segments))
	w.usedBytes = 0
	w.writtenSince = 0
	w.measuredAt = time.Now()
	for i, segment := range segments {
		if info, err := os.Stat(segment.Path()); err == nil {
			sizes[i] = info.Size()
			w.usedBytes += sizes[i]
		}
	}
	return segments, sizes
}

// write appends a member to a stream. It starts again if another agent takes the segment or removes its folder meanwhile.
func (w *Writer) write(to stream, lines, member []byte, endsBurst bool) (err error) {
	const maxRaces = 8
	for range maxRaces {
		var lostRace bool
		lostRace, err = w.writeOnce(to, lines, member, endsBurst)
		if !lostRace {
			break
		}
	}
	return err
}

// writeOnce uses the stream's open segment, or else a new one. It syncs only at the end of a burst or of a segment.
func (w *Writer) writeOnce(to stream, lines, member []byte, endsBurst bool) (lostRace bool, err error) {
	segment := w.open[to]
	delete(w.open, to) // it is put back only after success, since a failure may leave half a member at its end
	flags := os.O_WRONLY | os.O_APPEND
	if segment == nil {
		folder := w.spool.folderOf(to.run)
		if err := os.MkdirAll(folder, 0o777); err != nil {
			return IsGone(err) || errors.Is(err, fs.ErrExist), err
		}
		segment = &openSegment{Segment: Segment{Run: to.run, Created: time.Now(), Writer: w.name, Detail: to.detail, folder: folder}}
		flags |= os.O_CREATE | os.O_EXCL
	}
	segment.size += len(lines)
	isFull := segment.size >= maxSegment
	if err := segment.append(flags, member, bytes.Count(lines, newline), endsBurst || isFull); err != nil {
		return IsGone(err), err
	}
	w.usedBytes += int64(len(member))
	w.writtenSince += int64(len(member))
	if !isFull {
		w.open[to] = segment
	}
	return false, nil
}
