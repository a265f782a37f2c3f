package archive

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
)

// maxZstdWindow admits `zstd --long`, whose default is 2^27.
const maxZstdWindow = 128 << 20

type codec struct {
	name  string
	magic string
	open  func(*bufio.Reader) (io.ReadCloser, error)
}

var codecs = []codec{
	{"gzip", gzipMagic, openGzip},
	{"zstd", "\x28\xb5\x2f\xfd", openZstd},
	{"zstd", "\x50\x2a\x4d\x18", openZstd}, // pzstd starts with a skippable frame
	{"xz", "\xfd7zXZ\x00", func(r *bufio.Reader) (io.ReadCloser, error) {
		plain, err := xz.NewReader(r)
		return io.NopCloser(plain), err
	}},
	{"bzip2", "BZh", func(r *bufio.Reader) (io.ReadCloser, error) { return io.NopCloser(bzip2.NewReader(r)), nil }},
}

const gzipMagic = "\x1f\x8b"

// gzipMembers reads member after member and, like the gzip program, ignores padding after the last.
type gzipMembers struct {
	member *gzip.Reader
	from   *bufio.Reader
}

func openGzip(r *bufio.Reader) (io.ReadCloser, error) {
	plain, err := gzip.NewReader(r)
	if err != nil {
		return nil, err
	}
	plain.Multistream(false)
	return io.NopCloser(gzipMembers{plain, r}), nil
}

func (g gzipMembers) Read(p []byte) (int, error) {
	n, err := g.member.Read(p)
	if !errors.Is(err, io.EOF) {
		return n, err
	}
	if next, _ := g.from.Peek(len(gzipMagic)); string(next) != gzipMagic {
		return n, err
	}
	err = g.member.Reset(g.from)
	g.member.Multistream(false)
	return n, err
}

func openZstd(r *bufio.Reader) (io.ReadCloser, error) {
	plain, err := zstd.NewReader(r, zstd.WithDecoderMaxWindow(maxZstdWindow), zstd.WithDecoderConcurrency(1))
	if err != nil {
		return nil, err
	}
	return plain.IOReadCloser(), nil
}

func codecOf(head []byte) *codec {
	for i, c := range codecs {
		if bytes.HasPrefix(head, []byte(c.magic)) {
			return &codecs[i]
		}
	}
	return nil
}

func (c *codec) reader(r io.Reader) (io.ReadCloser, error) {
	return c.open(bufio.NewReaderSize(r, 128<<10))
}

func (c *codec) head(r io.Reader) ([]byte, error) {
	plain, err := c.reader(r)
	if err != nil {
		return nil, err
	}
	defer plain.Close()
	return readHead(plain)
}

// IsCompressed reports whether Entry.Decompress would change a file that starts with head.
func IsCompressed(head []byte) bool { return codecOf(head) != nil }

func decompress(r io.Reader) (plain io.ReadCloser, wasPacked bool, err error) {
	buffered := bufio.NewReaderSize(r, 16)
	head, err := buffered.Peek(8)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, false, err
	}
	if c := codecOf(head); c != nil {
		plain, err = c.reader(buffered)
		return plain, true, err
	}
	return io.NopCloser(buffered), false, nil
}
