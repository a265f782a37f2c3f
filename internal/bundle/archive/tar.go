package archive

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"strconv"
	"strings"
)

const blockSize = 512

// isTar checks the first header's checksum, which even the oldest format has.
func isTar(head []byte) bool {
	if len(head) < blockSize {
		const magicFrom, magicTo = 257, 262 // a header that was cut short can be told only by these bytes
		return len(head) > magicTo && string(head[magicFrom:magicTo]) == "ustar"
	}
	const from, to = 148, 156 // the checksum's own field, which is summed as spaces
	want, err := strconv.ParseInt(strings.Trim(string(head[from:to]), " \x00"), 8, 64)
	sum := int64(' ' * (to - from))
	for i, c := range head[:blockSize] {
		if i < from || i >= to {
			sum += int64(c)
		}
	}
	return err == nil && sum == want
}

// tarStream notices a read past the end, because archive/tar takes an archive
// that is cut between two entries for a whole one.
type tarStream struct {
	from    io.Reader
	pending []byte // read before from
	ranOut  bool
}

func (s *tarStream) Read(p []byte) (int, error) {
	if len(s.pending) > 0 {
		n := copy(p, s.pending)
		s.pending = s.pending[n:]
		return n, nil
	}
	n, err := s.from.Read(p)
	s.ranOut = s.ranOut || (n < len(p) && errors.Is(err, io.EOF))
	return n, err
}

// Seek lets archive/tar jump over the entries of an uncompressed file.
func (s *tarStream) Seek(offset int64, whence int) (int64, error) {
	if seeker, ok := s.from.(io.Seeker); ok {
		return seeker.Seek(offset, whence)
	}
	return -1, errors.ErrUnsupported
}

func (w *walker) plainTar(file *io.SectionReader) error {
	return w.concatenatedTars("tar", &tarStream{from: file}, file)
}

func (w *walker) compressedTar(c *codec, file io.Reader) error {
	plain, err := c.reader(&watchedReader{ctx: w.ctx, from: file, progress: w.Progress})
	if err != nil {
		return containerError(c.name, "", err)
	}
	defer plain.Close()
	ahead := readAhead(meteredReader{plain, w.budget})
	defer ahead.Close()
	return w.concatenatedTars(c.name, &tarStream{from: ahead}, nil)
}

// concatenatedTars reads one tar, and any that were concatenated to it. It always reads to
// the stream's end, since only there does a decompressor verify its checksum.
func (w *walker) concatenatedTars(format string, stream *tarStream, file *io.SectionReader) error {
	for {
		if err := w.tar(format, stream, file); err != nil {
			return err
		}
		next, err := skipPadding(stream.from)
		if err == nil && isTar(next) {
			stream.pending = next
			continue
		}
		if err == nil && next != nil {
			w.warn(cleanName(w.Name), "data after the archive's end was not read")
			_, err = io.Copy(io.Discard, stream.from)
		}
		if err != nil {
			return containerError(format, "", err)
		}
		return nil
	}
}

// skipPadding returns the next block that is not all zeros, or nil at the end.
func skipPadding(r io.Reader) ([]byte, error) {
	var block bytes.Buffer // reused, since a bomb is gigabytes of padding
	limited := &io.LimitedReader{R: r}
	for {
		block.Reset()
		limited.N = blockSize
		n, err := block.ReadFrom(limited)
		if err != nil || n == 0 {
			return nil, err
		}
		if bytes.Count(block.Bytes(), []byte{0}) < block.Len() {
			return block.Bytes(), nil
		}
	}
}

// tar reads one tar. If it is not compressed, file is all of it, and its entries are visited in parallel.
func (w *walker) tar(format string, stream *tarStream, file *io.SectionReader) error {
	reader := tar.NewReader(stream)
	name := "" // of the last entry, for the message about damage after it
	for w.ctx.Err() == nil {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) && !stream.ranOut {
			return nil
		}
		if err != nil {
			return containerError(format, name, err)
		}
		if err := w.budget.admit(header.Size); err != nil {
			return err
		}
		name = cleanName(header.Name)
		if isMacLitter(name) || !w.hasContent(name, header) {
			continue
		}
		if file != nil && !isSparse(header) {
			offset, _ := file.Seek(0, io.SeekCurrent) // cannot fail on a SectionReader
			content := io.NopCloser(io.NewSectionReader(file, offset, header.Size))
			w.spawn(Entry{Path: name, Size: header.Size, Modified: header.ModTime}, format, func() (io.ReadCloser, error) { return content, nil })
			continue
		}
		content := &watchedReader{ctx: w.ctx, from: reader}
		err = w.visit(Entry{Path: name, Size: header.Size, Modified: header.ModTime, Reader: content, budget: w.budget})
		if content.err != nil {
			return containerError(format, name, content.err)
		}
		if err != nil {
			return err
		}
	}
	return w.ctx.Err()
}

func (w *walker) hasContent(name string, header *tar.Header) bool {
	switch header.Typeflag {
	case tar.TypeReg, tar.TypeGNUSparse, tar.TypeCont:
		return true
	case tar.TypeLink, tar.TypeSymlink:
		// GNU tar writes a path that was named twice as a link to itself.
		if cleanName(header.Linkname) != name {
			w.warn(name, linkMessage)
		}
	}
	return false
}

const linkMessage = "is a link, and links are not followed; to include what it points to, pack with tar --dereference --hard-dereference"

func isSparse(header *tar.Header) bool {
	for key := range header.PAXRecords {
		if strings.HasPrefix(key, "GNU.sparse.") {
			return true
		}
	}
	return header.Typeflag == tar.TypeGNUSparse
}
