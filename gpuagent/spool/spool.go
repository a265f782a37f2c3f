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
	"cmp"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// version is the folder of this format. Another format takes another folder, and this one stays readable.
const version = "v1"

// Spool is the path of a spool's folder, which need not exist.
type Spool string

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
			segments = append(segments, found...)
			err = errors.Join(err, listErr)
		}
	}
	slices.SortFunc(segments, byDeliveryOrder)
	return segments, err
}

func list(run, folder string) (segments []Segment, err error) {
	files, err := readDir(folder)
	for _, file := range files {
		if segment, isSegment := parseSegment(run, folder, file.Name()); isSegment {
			segments = append(segments, segment)
		}
	}
	slices.SortFunc(segments, byDeliveryOrder)
	return segments, err
}

func readDir(folder string) ([]os.DirEntry, error) {
	entries, err := os.ReadDir(folder)
	if IsGone(err) {
		return nil, nil
	}
	return entries, err
}

func byDeliveryOrder(a, b Segment) int {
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

// Tidy removes the folders of runs that have nothing left.
func (s Spool) Tidy() {
	folders, _ := readDir(filepath.Join(string(s), version))
	for _, folder := range folders {
		_ = syscall.Rmdir(filepath.Join(string(s), version, folder.Name())) // fails unless it is an empty folder
	}
}
