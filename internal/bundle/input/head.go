package input

import (
	"bytes"
	"regexp"

	"stallwatch/internal/jsonscan"
)

const (
	headSize    = 64 << 10
	maxHeadSize = 32 << 20
)

// comments are those that people leave above JSON, or the fence of a code block, and the JSON's first bracket.
var comments = regexp.MustCompile("^(?:\\s*(?:#|//|```)[^\\n]*\\n)+\\s*[{\\[]")

// textHead is the start of a file, by which text formats are recognised.
type textHead struct {
	text []byte
	// commentsEnd is the offset of JSON that has comments above it, or 0.
	commentsEnd int
	tooShort    bool
}

func (f *File) textHead() *textHead {
	if f.head == nil {
		f.readHead(headSize)
	}
	return f.head
}

func (f *File) readHead(size int) {
	head := &textHead{text: f.content.peek(size)}
	head.commentsEnd = max(0, len(comments.Find(head.text))-1)
	canGrow := size < maxHeadSize && f.content.err == nil
	head.tooShort = canGrow && endsInFirstObject(head.text[head.commentsEnd:])
	f.head = head
}

// endsInFirstObject reports whether text ends inside its first JSON object, on a long line.
func endsInFirstObject(text []byte) bool {
	lastLineLength := len(text) - bytes.LastIndexByte(text, '\n')
	if lastLineLength <= len(text)/2 {
		return false
	}
	object := bytes.TrimLeft(text, "[ \t\r\n")
	return bytes.HasPrefix(object, []byte("{")) && jsonscan.Value(object, 0) == jsonscan.Short
}

// Head is the file's first 64 KiB, or more after GrowHead.
func (f *File) Head() []byte { return f.textHead().text }

// Text is Head, less the white space at its start.
func (f *File) Text() []byte {
	head := f.Head()
	return head[jsonscan.Space(head, 0):]
}

// JSON is Head from its first brace or bracket on. It is nil unless only white space and comments come before that.
// A reader that goes by it calls BlankComments once it has taken the file.
func (f *File) JSON() []byte {
	head := f.textHead()
	text := head.text[jsonscan.Space(head.text, head.commentsEnd):]
	if !jsonscan.OpensContainer(text) {
		return nil
	}
	return text
}

// BlankComments turns the comments above JSON into spaces, which keeps the lines' numbers.
func (f *File) BlankComments() {
	head := f.textHead()
	for i, c := range head.text[:head.commentsEnd] {
		if c != '\n' {
			head.text[i] = ' '
		}
	}
}

// HeadIsTooShort reports whether Head ends inside the file's first JSON object, and can still grow.
// The fields that mark a format may then be yet to come, after megabytes of prompt or video.
func (f *File) HeadIsTooShort() bool { return f.textHead().tooShort }

// GrowHead makes Head eight times as long.
func (f *File) GrowHead() { f.readHead(min(8*len(f.Head()), maxHeadSize)) }
