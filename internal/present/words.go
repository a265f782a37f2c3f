package present

import (
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// Capitalised starts a text with a capital letter.
func Capitalised(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return ""
	}
	return string(unicode.ToUpper(first)) + text[size:]
}

// Sentence turns an error's text into a sentence.
func Sentence(message string) string {
	if message == "" {
		return ""
	}
	return Capitalised(strings.TrimSuffix(message, ".")) + "."
}

// Words turns a key such as input_bound into words.
func Words(key string) string { return strings.ReplaceAll(key, "_", " ") }

// Moment is a time to the minute.
func Moment(t time.Time) string { return t.UTC().Format("2 Jan 2006, 15:04 UTC") }
