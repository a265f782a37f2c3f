package sniff

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"stallwatch/internal/bundle/archive"
	"stallwatch/internal/bundle/read/benchtool"
	"stallwatch/internal/bundle/read/manifest"
	"stallwatch/internal/bundle/read/results"
	"stallwatch/internal/facts"
	"stallwatch/internal/jsonscan"
)

const (
	magicSize = 1 << 10
	headSize  = 64 << 10
)

// File is a file's content from its start: decompressed, and in UTF-8 if it is text.
type File struct {
	Kind facts.Kind
	io.Reader
	io.Closer
	// Local is a file on disk with the same content, if there is one and it is binary.
	Local string
	// Expands is that of the archive.Entry.
	Expands func(size int64) error
	// Layout reads a Manifest.
	Layout manifest.Layout
	// Format reads a Benchmark.
	Format *benchtool.Format
	// HasRows says that a Text has request rows among its other lines. Columns is its header, if it is a table.
	HasRows bool
	Columns []string
}

// Open recognises a file. Of a binary file it reads only the first kilobyte.
// A failure further in is returned by the File's Read, after the content before it.
// durationColumn names a manifest's durations, if they do not have a usual name.
func Open(entry archive.Entry, durationColumn string) (File, error) {
	name, raw := entry.Path, &peeker{from: entry}
	if archive.IsCompressed(raw.peek(magicSize)) {
		entry.Local = ""
	}
	plain, err := entry.Decompress(raw)
	if err != nil {
		return File{}, err
	}
	content := &peeker{from: plain}
	head := content.peek(magicSize)
	if len(head) == 0 && !errors.Is(content.err, io.EOF) {
		return File{}, errors.Join(content.err, plain.Close())
	}
	if order, isWide := utf16Order(head); isWide {
		content = &peeker{from: transform.NewReader(content, unicode.UTF16(order, unicode.UseBOM).NewDecoder())}
		head = content.peek(magicSize)
	}
	content.head = bytes.TrimPrefix(head, []byte("\uFEFF"))
	if kind, isBinary := binaryKind(name, content.head); isBinary {
		return File{Kind: kind, Reader: content, Closer: plain, Local: entry.Local, Expands: entry.Expands}, nil
	}

	content = tidied(name, content, durationColumn)
	kind := textKind(name, content.peek(headSize))
	// The fields that mark a row may come after megabytes of prompt or video.
	for size := 8 * headSize; kind == facts.KindText && size <= results.MaxLine && content.err == nil && inFirstObject(content.head); size *= 8 {
		kind = textKind(name, content.peek(size))
	}
	file := File{Kind: kind, Reader: content, Closer: plain}
	if kind == facts.KindBenchmark {
		file.Format = benchtool.Recognise(content.head)
	}
	if kind != facts.KindText {
		return file, nil
	}
	if file.Layout = manifest.Recognise(name, content.head, durationColumn); file.Layout != nil {
		file.Kind = facts.KindManifest
	} else {
		file.HasRows, file.Columns = results.Count(content.head).Clear > 0, manifest.Columns(name, content.head)
	}
	return file, nil
}

// utf16Order applies JSON's own rule: a byte order mark, or ASCII with every other byte zero.
func utf16Order(head []byte) (order unicode.Endianness, isWide bool) {
	if len(head) < 4 {
		return order, false
	}
	if string(head[:2]) == "\xff\xfe" || (head[0] != 0 && head[1] == 0 && head[2] != 0 && head[3] == 0) {
		return unicode.LittleEndian, true
	}
	return unicode.BigEndian, string(head[:2]) == "\xfe\xff" || (head[0] == 0 && head[1] != 0 && head[2] == 0 && head[3] != 0)
}

// inFirstObject reports whether head ends inside the file's first object, on a long line.
func inFirstObject(head []byte) bool {
	text := bytes.TrimLeft(head, "[ \t\r\n")
	lastLine := len(head) - bytes.LastIndexByte(head, '\n')
	return lastLine > len(head)/2 && len(text) > 0 && text[0] == '{' && jsonscan.Value(text, 0) == jsonscan.Short
}

// peeker looks ahead by any amount, and holds an error back until reading reaches it.
type peeker struct {
	from io.Reader
	head []byte
	err  error
}

func (p *peeker) peek(size int) []byte {
	for len(p.head) < size && p.err == nil {
		p.head = slices.Grow(p.head, min(size-len(p.head), max(len(p.head), 4*magicSize)))
		var n int
		n, p.err = p.from.Read(p.head[len(p.head):min(size, cap(p.head))])
		p.head = p.head[:len(p.head)+n]
	}
	return p.head
}

func (p *peeker) Read(into []byte) (int, error) {
	if len(p.head) > 0 {
		n := copy(into, p.head)
		if p.head = p.head[n:]; len(p.head) == 0 {
			p.head = nil
		}
		return n, nil
	}
	if p.err != nil {
		return 0, p.err
	}
	return p.from.Read(into)
}
