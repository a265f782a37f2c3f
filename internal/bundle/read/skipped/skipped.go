// Package skipped takes the files that hold nothing to read, so that no other reader tries them.
// Each of its functions is an input.Reader.
package skipped

import (
	"bytes"
	"context"
	"encoding/binary"
	"regexp"

	"stallwatch/internal/bundle/archive"
	"stallwatch/internal/bundle/input"
	"stallwatch/internal/bundle/parsed"
	"stallwatch/internal/facts"
)

var (
	// Checkpoints, NumPy files and spreadsheets are zips too, but no one expects them to be opened.
	archiveName = regexp.MustCompile(`(?i)\.(tar|tgz|tbz2?|txz|tzst|zip|7z|rar)(\.\w+)?$`)
	textName    = regexp.MustCompile(`(?i)\.(jsonl?|log|txt|out)$`)
)

// Archive takes an archive inside the bundle, or a file that was compressed twice, and warns of it.
func Archive(_ context.Context, file *input.File, into *parsed.Part) error {
	magic := file.Magic()
	isArchive := archive.IsArchive(magic) && archiveName.MatchString(file.Path)
	if !isArchive && !archive.IsCompressed(magic) {
		return input.ErrNotMine
	}
	into.Kind = facts.KindArchive
	into.Warn("is an archive inside the bundle, and was not opened; unpack it first")
	return nil
}

// UnmarkedUTF16 warns of UTF-16 with no byte order mark, which would otherwise be passed over as binary.
func UnmarkedUTF16(_ context.Context, file *input.File, into *parsed.Part) error {
	magic := file.Magic()
	if !looksLikeUTF16(magic, binary.LittleEndian) && !looksLikeUTF16(magic, binary.BigEndian) {
		return input.ErrNotMine
	}
	into.Kind = facts.KindOther
	into.Warn("is unreadable: it looks like UTF-16 with no byte order mark; save it as UTF-8")
	return nil
}

// looksLikeUTF16 reports whether magic, taken two bytes at a time, is text that starts with two Latin characters.
func looksLikeUTF16(magic []byte, order binary.ByteOrder) bool {
	length, controls := len(magic)/2, 0
	for i := range length {
		c := order.Uint16(magic[2*i:])
		if i < 2 && c > 0xFF {
			return false
		}
		if !isControl(rune(c)) {
			continue
		}
		if i < 4 {
			return false // it is more likely a 64-bit length, as at the start of a checkpoint
		}
		controls++
	}
	return length >= 2 && controls <= length/charactersPerControl
}

// Binary takes any file that is not text, such as a video or a checkpoint.
func Binary(_ context.Context, file *input.File, into *parsed.Part) error {
	if isText(file.Path, file.Magic()) {
		return input.ErrNotMine
	}
	into.Kind = facts.KindOther
	return nil
}

// Text may have one control character in so many, since a crash can leave a run of zeros in it.
const charactersPerControl = 32

func isText(path string, magic []byte) bool {
	start := bytes.Trim(magic, "\x00")
	if len(start) == 0 {
		return len(magic) == 0 || textName.MatchString(path)
	}
	controls := 0
	for _, c := range start {
		if isControl(rune(c)) {
			controls++
		}
	}
	return controls <= len(start)/charactersPerControl
}

// isControl leaves out the characters that terminals use: white space, bell, backspace and escape.
func isControl(c rune) bool {
	const escape = 0x1b
	return c < '\a' || (c > '\r' && c < ' ' && c != escape)
}

// Empty takes a file that holds only white space.
func Empty(_ context.Context, file *input.File, into *parsed.Part) error {
	if len(file.Text()) > 0 {
		return input.ErrNotMine
	}
	into.Kind = facts.KindEmpty
	return nil
}
