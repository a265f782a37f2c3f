// Package spool keeps records on disk until a server has them.
//
// A spool is a folder of segments:
//
//	v1/RUN/CREATED-WRITER-TIER-COUNT.STATE.jsonl.gz
//
// A segment is gzip members, one for each append. Agents on several hosts can share a spool without locks,
// which network file systems do not all have, because a rename settles every race. The writer of an open segment
// renames it after each append, to its new COUNT. A reader first renames it to the state "sealed". If the writer's
// rename fails, the reader may have missed the append, so it is written again to a new segment. The server stores
// a record once however often it comes.
package spool

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/klauspost/compress/gzip"
)

// version is the folder of this format. Another format takes another folder, and this one stays readable.
const version = "v1"

// Spool is the path of a spool's folder, which need not exist.
type Spool string

// Segment is a file of one run's records.
type Segment struct {
	Run     string
	Created time.Time
	Writer  string
	// Detail is set for phases and samples, which go first when the spool is full and last to the server.
	Detail bool
	// Count is how many records it holds at least.
	Count  int
	sealed bool
	folder string
}

var segmentName = regexp.MustCompile(`^([1-9]\d{0,18})-(\w+)-(core|detail)-(0|[1-9]\d{0,8})\.(open|sealed)\.jsonl\.gz$`)

// Path is where the segment is, until it is appended to or taken.
func (g Segment) Path() string {
	tier, state := "core", "open"
	if g.Detail {
		tier = "detail"
	}
	if g.sealed {
		state = "sealed"
	}
	return filepath.Join(g.folder, fmt.Sprintf("%d-%s-%s-%d.%s.jsonl.gz", g.Created.UnixNano(), g.Writer, tier, g.Count, state))
}

func (s Spool) folderOf(run string) string {
	name := strings.NewReplacer("%", "%25", "/", "%2F").Replace(run)
	if rest, isHidden := strings.CutPrefix(name, "."); isHidden {
		name = "%2E" + rest
	}
	return filepath.Join(string(s), version, name)
}

// List returns every run's segments, in the order of delivery: steps and events first, and the oldest first.
// Beside an error it returns those that it could list.
func (s Spool) List() (segments []Segment, err error) {
	folders, err := readDir(filepath.Join(string(s), version))
	for _, folder := range folders {
		if run, badName := url.PathUnescape(folder.Name()); badName == nil && folder.IsDir() {
			found, listErr := list(run, filepath.Join(string(s), version, folder.Name()))
			segments, err = append(segments, found...), errors.Join(err, listErr)
		}
	}
	slices.SortFunc(segments, byUrgency)
	return segments, err
}

func list(run, folder string) (segments []Segment, err error) {
	files, err := readDir(folder)
	for _, file := range files {
		if part := segmentName.FindStringSubmatch(file.Name()); part != nil {
			created, _ := strconv.ParseInt(part[1], 10, 64) // the pattern admits only digits
			count, _ := strconv.Atoi(part[4])
			segments = append(segments, Segment{run, time.Unix(0, created), part[2], part[3] == "detail", count, part[5] == "sealed", folder})
		}
	}
	slices.SortFunc(segments, byUrgency)
	return segments, err
}

func readDir(folder string) ([]os.DirEntry, error) {
	entries, err := os.ReadDir(folder)
	if IsGone(err) {
		return nil, nil
	}
	return entries, err
}

func byUrgency(a, b Segment) int {
	switch {
	case a.Detail == b.Detail:
		return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.Writer, b.Writer))
	case a.Detail:
		return 1
	}
	return -1
}

// IsGone reports whether an error only means that another agent got to a segment first.
func IsGone(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ESTALE) }

func (g *Segment) seal() error {
	if g.sealed {
		return nil
	}
	sealed := *g
	sealed.sealed = true
	err := os.Rename(g.Path(), sealed.Path())
	if err == nil {
		*g = sealed
	}
	return err
}

// Take closes a segment to its writer, and returns its lines. They stay on disk until Remove.
// An append that was cut short is no error. Of a damaged segment it returns what can be trusted, and how many records are missing.
func (g *Segment) Take() (lines []byte, missing int, err error) {
	if err := g.seal(); err != nil {
		return nil, 0, err
	}
	packed, err := os.ReadFile(g.Path())
	if err != nil {
		return nil, 0, err
	}
	lines = soundMembers(packed)
	return lines, max(0, g.Count-bytes.Count(lines, newline)), nil
}

var (
	newline     = []byte{'\n'}
	memberStart = []byte{0x1f, 0x8b, 8}
)

// soundMembers unpacks the gzip members whose checksums hold. Any other could give wrong times that still parse.
func soundMembers(packed []byte) []byte {
	var lines bytes.Buffer
	var member gzip.Reader
	for len(packed) > 0 {
		rest, before := bytes.NewReader(packed), lines.Len()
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
func (g Segment) Remove() error {
	if err := os.Remove(g.Path()); !IsGone(err) {
		return err
	}
	return nil
}

// SetAside keeps a damaged segment that was taken under a name that is not listed, and returns that name.
func (g Segment) SetAside() (string, error) {
	path := g.Path() + ".damaged"
	return path, os.Rename(g.Path(), path)
}

// Tidy removes the folders of runs that have nothing left.
func (s Spool) Tidy() {
	folders, _ := readDir(filepath.Join(string(s), version))
	for _, folder := range folders {
		_ = syscall.Rmdir(filepath.Join(string(s), version, folder.Name())) // fails unless it is an empty folder
	}
}
