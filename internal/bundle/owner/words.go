package owner

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// vocabulary finds names in a text, in a time that does not depend on how many there are.
type vocabulary struct {
	// names are by the word that stands for them, in lower case.
	names map[string][]string
	// lengths are those of the words, in bytes, each once and rising.
	lengths []int
}

func newVocabulary(names []string, wordOf func(name string) string) vocabulary {
	v := vocabulary{names: map[string][]string{}}
	for _, name := range names {
		if word := strings.ToLower(wordOf(name)); word != "" {
			v.names[word] = append(v.names[word], name)
			v.lengths = append(v.lengths, len(word))
		}
	}
	slices.Sort(v.lengths)
	v.lengths = slices.Compact(v.lengths)
	return v
}

// wordsIn returns the words that a text has, in any case, with no letter or digit on either side.
// A word inside a longer one that is also there does not count.
func (v vocabulary) wordsIn(text string) []string {
	found := v.allIn(strings.ToLower(text))
	isInside := map[string]bool{}
	for _, word := range found {
		for _, inner := range v.allIn(word) {
			isInside[inner] = isInside[inner] || inner != word
		}
	}
	return slices.DeleteFunc(found, func(word string) bool { return isInside[word] })
}

func (v vocabulary) allIn(text string) (found []string) {
	for start := range text {
		if before, _ := utf8.DecodeLastRuneInString(text[:start]); isAlphanumeric(before) {
			continue
		}
		for _, length := range v.lengths {
			end := start + length
			if end > len(text) {
				break
			}
			after, _ := utf8.DecodeRuneInString(text[end:])
			if !isAlphanumeric(after) && v.names[text[start:end]] != nil {
				found = append(found, text[start:end])
			}
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
