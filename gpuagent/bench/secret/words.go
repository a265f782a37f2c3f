package secret

import "strings"

// BlankWords gives a command's words without their secrets, and adds those to the set.
// A secret may be the word after its flag, follow its name and "=", or lie inside a word, such as a shell's script.
func (s *Set) BlankWords(words []string) []string {
	blanked := make([]string, len(words))
	for i, word := range words {
		name, value, hasValue := strings.Cut(word, "=")
		followsFlag := i > 0 && strings.HasPrefix(words[i-1], "-") && !strings.HasPrefix(word, "--")
		isScript := i > 0 && words[i-1] == "-c" // where a value ends at a space
		switch {
		case followsFlag && isSecretName(words[i-1]):
			blanked[i] = s.Blank(words[i-1], word)
		case hasValue && !isScript && isSecretName(strings.TrimLeft(name, "+~")): // Hydra's overrides begin with these
			blanked[i] = name + "=" + s.Blank(strings.TrimLeft(name, "+~"), value)
		default:
			blanked[i] = s.Blank("", word)
		}
	}
	for i := range blanked { // a later word may have shown that an earlier one holds a secret
		blanked[i] = s.Hide(blanked[i])
	}
	return blanked
}
