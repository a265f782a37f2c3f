package spool

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"time"

	"github.com/klauspost/compress/gzip"
)

// Segment is a file of one run's records.
type Segment struct {
	Run     string
	Created time.Time
	Writer  string
	// Detail is set for phases and samples. They are deleted first when the spool is full, and sent last.
	Detail bool
	// Count is how many records it holds at least.
	Count  int
	sealed bool
	folder string
}

var segmentName = regexp.MustCompile(`^([1-9]\d{0,18})-(\w+)-(core|detail)-(0|[1-9]\d{0,8})\.(open|sealed)\.jsonl\.gz$`)

// Path is where the segment is, until it is appended to or taken.
func (s Segment) Path() string {
	tier, state := "core", "open"
	if s.Detail {
		tier = "detail"
	}
	if s.sealed {
		state = "sealed"
	}
	return filepath.Join(s.folder, fmt.Sprintf("%d-%s-%s-%d.%s.jsonl.gz", s.Created.UnixNano(), s.Writer, tier, s.Count, state))
}

// parseSegment is the reverse of Path.
func parseSegment(run, folder, name string) (segment Segment, isSegment bool) {
	part := segmentName.FindStringSubmatch(name)
	if part == nil {
		return Segment{}, false
	}
	created, _ := strconv.ParseInt(part[1], 10, 64) // the pattern admits only digits
	count, _ := strconv.Atoi(part[4])
	return Segment{
		Run: run, Created: time.Unix(0, created), Writer: part[2], Detail: part[3] == "detail",
		Count: count, sealed: part[5] == "sealed", folder: folder,
	}, true
}

func (s *Segment) seal() error {
	if s.sealed {
		return nil
	}
	sealed := *s
	sealed.sealed = true
	err := os.Rename(s.Path(), sealed.Path())
	if err == nil {
		*s = sealed
	}
	return err
}

// Take closes a segment to its writer, and returns its lines. They stay on disk until Remove.
// An append that was cut short is no error. Of a damaged segment it returns what can be trusted, and how many records are missing.
func (s *Segment) Take() (lines []byte, missing int, err error) {
	if err := s.seal(); err != nil {
		return nil, 0, err
	}
	packed, err := os.ReadFile(s.Path())
	if err != nil {
		return nil, 0, err
	}
	lines = intactMembers(packed)
	return lines, max(0, s.Count-bytes.Count(lines, newline)), nil
}

var (
	newline     = []byte{'\n'}
	memberStart = []byte{0x1f, 0x8b, 8}
)

// intactMembers unpacks the gzip members whose checksums hold. A damaged one could give wrong times that still parse.
func intactMembers(packed []byte) []byte {
	var lines bytes.Buffer
	var member gzip.Reader
	for len(packed) > 0 {
		rest := bytes.NewReader(packed)
		before := lines.Len()
		err := member.Reset(rest)
		if err == nil {
			member.Multistream(false)
			_, err = io.Copy(&lines, &member)
		}
		if err == nil {
			packed = packed[len(packed)-rest.Len():]
			continue
		}
		lines.Truncate(before)
		next := bytes.Index(packed[1:], memberStart)
		if next < 0 {
			break
		}
		packed = packed[1+next:]
	}
	return lines.Bytes()
}

// Remove deletes a segment that was taken.
func (s Segment) Remove() error {
	if err := os.Remove(s.Path()); !IsGone(err) {
		return err
	}
	return nil
}

// SetAside keeps a damaged segment that was taken under a name that is not listed, and returns that name.
func (s Segment) SetAside() (string, error) {
	path := s.Path() + ".damaged"
	return path, os.Rename(s.Path(), path)
}

func (s *Segment) append(flags int, member []byte, count int, sync bool) error {
	path := s.Path()
	file, err := os.OpenFile(path, flags, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(member)
	if err == nil && sync {
		err = file.Sync()
	}
	if err := errors.Join(err, file.Close()); err != nil {
		if s.Count == 0 {
			_ = os.Remove(path) // a full disk would otherwise gain an empty file each second
		}
		return err
	}
	s.Count += count
	return os.Rename(path, s.Path())
}

// evict deletes a segment that was not sent. Unlike Remove, it fails if another agent got there first.
func (s *Segment) evict() error {
	if err := s.seal(); err != nil {
		return err
	}
	return os.Remove(s.Path())
}
