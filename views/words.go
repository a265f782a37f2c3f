package views

import (
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"stallwatch/internal/report"
	"stallwatch/internal/upload/catalog"
)

// sentence turns an error's text into one.
func sentence(message string) string {
	first, size := utf8.DecodeRuneInString(message)
	if size == 0 {
		return ""
	}
	return string(unicode.ToUpper(first)) + strings.TrimSuffix(message[size:], ".") + "."
}

func moment(t time.Time) string { return t.UTC().Format("2 Jan 2006, 15:04 UTC") }

func uploaded(e catalog.Entry) string {
	if e.UploadedBy == "" {
		return "uploaded " + moment(e.Created)
	}
	return "uploaded by " + e.UploadedBy + ", " + moment(e.Created)
}

// tone is the CSS class of a verdict. One with caveats is never shown as good.
func tone(class report.Class, caveats []report.Caveat) string {
	switch {
	case class == report.Primary, class == report.AllFailed:
		return "bad"
	case class == report.Secondary:
		return "warn"
	case class == report.NotSignificant && len(caveats) == 0:
		return "good"
	}
	return "plain"
}
