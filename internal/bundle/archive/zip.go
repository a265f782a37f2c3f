package archive

import (
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"strings"

	"stallwatch/internal/fault"

	"github.com/klauspost/compress/flate"
)

func isZip(head []byte) bool {
	return bytes.HasPrefix(head, []byte("PK\x03\x04")) || bytes.HasPrefix(head, []byte("PK\x05\x06"))
}

func (w *walker) zip(file *io.SectionReader) error {
	reader, err := zip.NewReader(file, file.Size())
	if errors.Is(err, zip.ErrFormat) {
		err = io.ErrUnexpectedEOF // it starts as a zip, but the index at its end is missing
	}
	if err != nil {
		return containerError("zip", "", err)
	}
	reader.RegisterDecompressor(zip.Deflate, flate.NewReader)

	var total int64
	for _, entry := range reader.File {
		if err := w.budget.admit(entry.FileInfo().Size()); err != nil {
			return err
		}
		total += entry.FileInfo().Size()
	}
	w.Progress.total.Store(total)

	const encrypted = 0x1
	for _, entry := range reader.File {
		name := cleanName(entry.Name)
		switch {
		case w.ctx.Err() != nil:
			return w.ctx.Err()
		case isMacLitter(name), entry.Mode().IsDir(), strings.HasSuffix(entry.Name, `\`):
		case entry.Flags&encrypted != 0:
			return fault.New(fault.Unusable, "the zip archive is encrypted; pack it again without a password")
		case entry.Mode()&fs.ModeSymlink != 0:
			w.warn(name, linkMessage)
		default:
			w.spawn(Entry{Path: name, Size: entry.FileInfo().Size(), Modified: entry.Modified}, "zip", entry.Open)
		}
	}
	return nil
}
