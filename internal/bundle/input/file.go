package input

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"path"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"stallwatch/internal/bundle/archive"
)

// magicSize is all that is read of a video or a checkpoint.
const magicSize = 1 << 10

// File is one file of a bundle, decompressed, and in UTF-8 if it has a byte order mark.
// Its first bytes can be looked at any number of times before it is read.
type File struct {
	Path    string // within the bundle
	Options Options

	entry        archive.Entry
	decompressor io.Closer
	content      *lookahead
	head         *textHead // nil until a reader asks for it
	tee          io.Writer
}

// Open reads the first kilobyte of an entry. An error further in is returned by Read, after the content before it.
func Open(entry archive.Entry, options Options) (*File, error) {
	raw := &lookahead{from: entry}
	if archive.IsCompressed(raw.peek(magicSize)) {
		entry.Local = "" // the file on disk is not the content
	}
	plain, err := entry.Decompress(raw)
	if err != nil {
		return nil, err
	}
	content := &lookahead{from: plain}
	magic := content.peek(magicSize)
	if len(magic) == 0 && !errors.Is(content.err, io.EOF) {
		return nil, errors.Join(content.err, plain.Close())
	}
	// Without a mark the decoder would change nothing, but copy every byte twice.
	if hasByteOrderMark(magic) {
		buffered := bufio.NewReaderSize(content, headSize)
		content = &lookahead{from: transform.NewReader(buffered, unicode.BOMOverride(transform.Nop))}
	}
	return &File{Path: entry.Path, Options: options, entry: entry, decompressor: plain, content: content}, nil
}

func hasByteOrderMark(magic []byte) bool {
	starts := func(mark string) bool { return bytes.HasPrefix(magic, []byte(mark)) }
	return starts("\xef\xbb\xbf") || starts("\xff\xfe") || starts("\xfe\xff")
}

// Name is the last element of the file's path.
func (f *File) Name() string { return path.Base(f.Path) }

// Magic is the file's first kilobyte, by which binary formats are recognised.
func (f *File) Magic() []byte {
	start := f.content.peek(magicSize)
	return start[:min(len(start), magicSize)]
}

// Read streams the file from its start. From then on its first bytes can no longer be looked at.
func (f *File) Read(into []byte) (int, error) {
	f.head = nil // it may hold megabytes
	n, err := f.content.Read(into)
	if f.tee != nil {
		if _, err := f.tee.Write(into[:n]); err != nil {
			return n, err
		}
	}
	return n, err
}

// Tee passes what is read from now on to a writer too. Nil ends that.
func (f *File) Tee(to io.Writer) { f.tee = to }

// Close frees the file's decompressor.
func (f *File) Close() error { return f.decompressor.Close() }

// CountUnpacked counts, against the bundle's limits, bytes that the file's own format has packed.
// Past a limit it returns an error, and the analysis ends.
func (f *File) CountUnpacked(size int64) error { return f.entry.CountUnpacked(size) }
