// Package tag gives the tags of reports and runs their one spelling.
package tag

import (
	"slices"
	"strings"
	"unicode"
)

// Most is how many tags one thing may have.
const Most = 32

const maxLength = 100 // in characters

// OneLine makes a text one line of at most so many characters.
func OneLine(text string, limit int) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.In(r, unicode.Cc, unicode.Bidi_Control) })
	runes := []rune(strings.Join(words, " "))
	return string(runes[:min(len(runes), limit)])
}

// Tidy splits texts at commas, and orders the distinct tags. key=value is the same as key:value.
func Tidy(texts ...string) []string {
	tags := []string{}
	for _, text := range texts {
		for tag := range strings.SplitSeq(text, ",") {
			if !strings.Contains(tag, ":") {
				tag = strings.Replace(tag, "=", ":", 1)
			}
			tag = OneLine(tag, maxLength)
			if tag != "" {
				tags = append(tags, tag)
			}
		}
	}
	slices.Sort(tags)
	return slices.Compact(tags)
}
