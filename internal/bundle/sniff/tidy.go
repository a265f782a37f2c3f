package sniff

import (
	"bytes"
	"path"
	"regexp"

	"golang.org/x/text/runes"
	"golang.org/x/text/transform"

	"stallwatch/internal/bundle/read/benchtool"
	"stallwatch/internal/bundle/read/manifest"
	"stallwatch/internal/bundle/read/settings"
	"stallwatch/internal/bundle/read/telemetry"
)

// remarks are the comments, or the fence of a code block, that people leave above JSON.
var remarks = regexp.MustCompile("^(?:\\s*(?:#|//|```)[^\\n]*\\n)+\\s*[{\\[]")

// tidied undoes what editing by hand or in a spreadsheet did to a file, where that hides what it is. Line numbers hold.
func tidied(name string, content *peeker, durationColumn string) *peeker {
	head := content.peek(headSize)
	if start := len(remarks.Find(head)) - 1; start > 0 {
		if rest := head[start:]; path.Base(name) == settings.FileName || hasTraceKey(rest) || benchtool.Recognise(rest) != nil || manifest.Recognise(name, rest, durationColumn) != nil {
			for i, c := range head[:start] {
				if c != '\n' {
					head[i] = ' '
				}
			}
		}
	}
	if bytes.IndexByte(head, '\n') < 0 && bytes.IndexByte(head, '\r') > 0 && telemetry.Recognise(bytes.Map(lineFeed, head)) {
		return &peeker{from: transform.NewReader(content, runes.Map(lineFeed))}
	}
	return content
}

func lineFeed(r rune) rune {
	if r == '\r' {
		return '\n'
	}
	return r
}
