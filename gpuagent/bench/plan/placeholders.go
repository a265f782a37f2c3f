package plan

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

var (
	serverPlaceholders = []string{"port", "instance", "gpus", "out"}
	toolPlaceholders   = []string{"port", "instance", "gpus", "out", "requests"}
	bodyPlaceholders   = []string{"prompt", "unique"}

	// placeholder also matches a shell's ${name}, so that one can be told from ours.
	placeholder = regexp.MustCompile(`\$?\{\w+\}`)
	plainWord   = regexp.MustCompile(`^[\w@%+=:,./-]+$`)
)

// checkPlaceholders names a misspelt placeholder. Other words in braces are left alone, since commands and prompts have their own.
func (p *parser) checkPlaceholders(node *yaml.Node, known []string) {
	if node == nil {
		return
	}
	for _, found := range placeholder.FindAllString(node.Value, -1) {
		if found[0] == '$' {
			continue
		}
		word := strings.Trim(found, "{}")
		meant := slices.IndexFunc(known, func(name string) bool { return letters(name) == letters(word) })
		switch {
		case meant < 0:
		case word != known[meant]:
			p.fail(node, "%s is no placeholder; did you mean {%s}?", found, known[meant])
		case word == "gpus" && len(p.plan.GPUs) == 0:
			p.fail(node, "{gpus} needs gpus_per_instance")
		}
	}
}

// letters is the same for words that differ only in case, the order of their letters, or a plural.
func letters(word string) string {
	sorted := []byte(strings.TrimSuffix(strings.ToLower(word), "s"))
	slices.Sort(sorted)
	return string(sorted)
}

// Values are those of placeholders, by their name in braces.
type Values map[string]string

// Fill puts the values into a text as they are.
func (v Values) Fill(text string) string {
	return v.fill(text, func(_, value string) string { return value })
}

// FillCommand puts the values into a shell command, each quoted to suit its place, so that a folder's name stays one word.
func (v Values) FillCommand(command string) string { return v.fill(command, quoteAfter) }

func (v Values) fill(text string, spell func(before, value string) string) string {
	var filled strings.Builder
	done := 0
	for _, at := range placeholder.FindAllStringIndex(text, -1) {
		if value, isOurs := v[text[at[0]:at[1]]]; isOurs {
			filled.WriteString(text[done:at[0]])
			filled.WriteString(spell(text[:at[0]], value))
			done = at[1]
		}
	}
	return filled.String() + text[done:]
}

var inDoubleQuotes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, `$`, `\$`, "`", "\\`")

func quoteAfter(before, value string) string {
	if plainWord.MatchString(value) {
		return value
	}
	inSingleQuotes := strings.ReplaceAll(value, "'", `'\''`)
	switch openQuote(before) {
	case '"':
		return inDoubleQuotes.Replace(value)
	case '\'':
		return inSingleQuotes
	}
	return "'" + inSingleQuotes + "'"
}

// openQuote is the quote that the start of a command leaves open, or 0.
func openQuote(command string) (open byte) {
	for i := 0; i < len(command); i++ {
		switch c := command[i]; {
		case c == '\\' && open != '\'':
			i++
		case c == open:
			open = 0
		case open == 0 && (c == '"' || c == '\''):
			open = c
		}
	}
	return open
}
