package archive

import (
	"archive/tar"
	"bytes"
	"cmp"
	"errors"
	"fmt"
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
	// offset is how far it has been read or skipped, from the start of the current tar.
	offset int64
}

func (s *tarStream) Read(p []byte) (int, error) {
	if len(s.pending) > 0 {
		n := copy(p, s.pending)
		s.pending = s.pending[n:]
		s.offset += int64(n)
		return n, nil
	}
	n, err := s.from.Read(p)
	s.offset += int64(n)
	s.ranOut = s.ranOut || (n < len(p) && errors.Is(err, io.EOF))
	return n, err
}

// Seek lets archive/tar jump over the entries of an uncompressed file.
func (s *tarStream) Seek(offset int64, whence int) (int64, error) {
	seeker, ok := s.from.(io.Seeker)
	if !ok || whence != io.SeekCurrent {
		return -1, errors.ErrUnsupported
	}
	s.offset += offset
	return seeker.Seek(offset, whence)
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
		stream.offset = 0
		last, err := w.tar(format, stream, file)
		if err != nil {
			return err
		}
		next, zeros, err := skipZeros(stream.from)
		if err != nil {
			return containerError(format, "", err)
		}
		isFollowed := isTar(next)
		// Archives that were joined may have been padded in any way, but not by much.
		isGap := isFollowed && zeros < usualRecord
		if !isGap && (last.isZeroedText() || !isPadding(zeros, stream.offset+zeros)) {
			w.damaged(fmt.Sprintf("has zeros where more should follow %s, as after a broken download, so files may be missing; fetch or pack it again", cmp.Or(last.name, "its start")))
		} else if next != nil && !isFollowed {
			w.damaged("has data after its end, which was not read")
		}
		if !isFollowed {
			if _, err := io.Copy(io.Discard, stream.from); err != nil {
				return containerError(format, "", err)
			}
			return nil
		}
		stream.pending = next
	}
}

// skipZeros returns the next block that is not all zeros, or nil at the end, and how many bytes came before it.
func skipZeros(r io.Reader) (next []byte, zeros int64, err error) {
	var block bytes.Buffer // reused, since a bomb is gigabytes of padding
	limited := &io.LimitedReader{R: r}
	for {
		block.Reset()
		limited.N = blockSize
		n, err := block.ReadFrom(limited)
		if err != nil || n == 0 {
			return nil, zeros, err
		}
		if bytes.Count(block.Bytes(), []byte{0}) < block.Len() {
			return block.Bytes(), zeros, nil
		}
		zeros += n
	}
}

// tar reads one tar. If it is not compressed, file is all of it, and its entries are visited in parallel.
func (w *walker) tar(format string, stream *tarStream, file *io.SectionReader) (last lastEntry, err error) {
	reader := tar.NewReader(stream)
	for w.ctx.Err() == nil {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) && !stream.ranOut {
			return last, nil
		}
		if err != nil {
			return last, containerError(format, last.name, err)
		}
		if err := w.budget.admit(header.Size); err != nil {
			return last, err
		}
		name := cleanName(header.Name)
		last = lastEntry{name: name}
		if isMacLitter(name) || !w.hasContent(name, header) {
			continue
		}
		if file != nil && !isSparse(header) {
			offset, _ := file.Seek(0, io.SeekCurrent) // cannot fail on a SectionReader
			last.content = io.NewSectionReader(file, offset, header.Size)
			content := io.NopCloser(io.NewSectionReader(file, offset, header.Size))
			w.spawn(Entry{Path: name, Size: header.Size, Modified: header.ModTime}, format, func() (io.ReadCloser, error) { return content, nil })
			continue
		}
		content := &watchedReader{ctx: w.ctx, from: reader}
		err = w.visit(Entry{Path: name, Size: header.Size, Modified: header.ModTime, Reader: content, budget: w.budget})
		if content.err != nil {
			return last, containerError(format, name, content.err)
		}
		if err != nil {
			return last, err
		}
	}
	return last, w.ctx.Err()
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
