package archive

import (
	"io"
	"regexp"
)

// A download that reserves its file's whole size leaves zeros where it broke off. A tar has no checksum
// of the whole, and takes zeros for its end, so only their number and place can give that away.

const (
	// usualRecord is what GNU tar, bsdtar and Python pad an archive to a multiple of.
	usualRecord = 20 * blockSize
)

// isPadding reports whether a tar program could have written so many zeros after the end mark of an archive.
// size includes them.
func isPadding(zeros, size int64) bool {
	if zeros < blockSize {
		return true
	}
	if size%usualRecord == 0 {
		return zeros < usualRecord
	}
	// A record that is chosen for speed is a large power of two. Too many sizes are a multiple of a small one by chance.
	const smallestChosen = 64 * blockSize
	largestPowerOfTwo := size & -size
	return largestPowerOfTwo >= smallestChosen && zeros < largestPowerOfTwo
}

var textName = regexp.MustCompile(`(?i)\.(jsonl?|ndjson|log|txt|out|[ct]sv)$`)

// lastEntry is the entry before a tar's end.
type lastEntry struct {
	name string
	// content is nil unless the tar is not compressed.
	content *io.SectionReader
}

// isZeroedText reports whether the entry is named as text is, but ends in zeros. One alone may end UTF-16.
func (e lastEntry) isZeroedText() bool {
	var end [2]byte
	if e.content == nil || !textName.MatchString(e.name) {
		return false
	}
	_, err := e.content.ReadAt(end[:], e.content.Size()-int64(len(end)))
	return err == nil && end == [2]byte{}
}

// damaged reports that files may be missing, although the rest of the archive could be read.
func (w *walker) damaged(reason string) {
	w.warn(cleanName(w.Name), "%s", reason)
	if w.OnDamage != nil {
		w.OnDamage(reason)
	}
}
