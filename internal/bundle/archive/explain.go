package archive

import (
	"archive/tar"
	"archive/zip"
	"errors"
	"io"
	"io/fs"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// Explain completes a sentence that starts with "the file" or "the archive".
func Explain(err error) string {
	if disk, ok := errors.AsType[*fs.PathError](err); ok {
		return "cannot be read: " + disk.Err.Error()
	}
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), strings.Contains(err.Error(), "unexpected EOF"):
		return "is cut short: it was not written or copied to its end"
	case errors.Is(err, gzip.ErrChecksum), errors.Is(err, zstd.ErrCRCMismatch), errors.Is(err, zip.ErrChecksum):
		return "is damaged: its checksum does not match its content"
	case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return "needs a zstd window over 128 MiB; compress it with --long=27 or less"
	case errors.Is(err, zip.ErrAlgorithm), strings.HasPrefix(err.Error(), "xz: unsupported filter"):
		return "uses a compression method that is not read; pack it as .tar.gz"
	case errors.Is(err, tar.ErrHeader):
		return "is damaged: an entry's header is invalid"
	}
	return "is damaged: " + err.Error()
}
