package catalog

import (
	"slices"
	"strings"
	"unicode"

	"stallwatch/internal/fault"
)

const (
	maxName, maxTag, maxNote = 200, 100, 4000
	maxTags                  = 32
)

// About is what people say of a report.
type About struct {
	Name string
	// Tags are words, or pairs such as branch:main.
	Tags []string
	Note string
}

// line makes a text one line of at most so many characters.
func line(text string, limit int) string {
	runes := []rune(strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " "))
	return string(runes[:min(len(runes), limit)])
}

// TidyName makes a name one line of a bounded length.
func TidyName(name string) string { return line(name, maxName) }

// TidyTags splits texts at commas, and orders the distinct tags. key=value is the same as key:value.
func TidyTags(texts ...string) []string {
	tags := []string{}
	for _, text := range texts {
		for tag := range strings.SplitSeq(text, ",") {
			if !strings.Contains(tag, ":") {
				tag = strings.Replace(tag, "=", ":", 1)
			}
			if tag = line(tag, maxTag); tag != "" {
				tags = append(tags, tag)
			}
		}
	}
	slices.Sort(tags)
	return slices.Compact(tags)
}

// Tidy returns an About as it is stored.
func (a About) Tidy() (About, error) {
	a = About{TidyName(a.Name), TidyTags(a.Tags...), strings.TrimSpace(strings.ReplaceAll(strings.ToValidUTF8(a.Note, ""), "\r\n", "\n"))}
	switch {
	case a.Name == "":
		return a, fault.InField("name", "a report needs a name")
	case len(a.Tags) > maxTags:
		return a, fault.InField("tags", "a report can have 32 tags")
	case len([]rune(a.Note)) > maxNote:
		return a, fault.InField("note", "a note can have 4,000 characters")
	}
	return a, nil
}

// WithBundles adds what the bundle says of itself. What its sender said goes first.
func (e Entry) WithBundles(name string, tags map[string]string) About {
	about := e.About
	if name = TidyName(name); name != "" && !e.Named {
		about.Name = name
	}
	var more []string
	for key, value := range tags {
		if !slices.ContainsFunc(e.Tags, func(tag string) bool { return strings.HasPrefix(tag, key+":") }) {
			more = append(more, strings.TrimSuffix(key+":"+value, ":"))
		}
	}
	more = TidyTags(more...)
	about.Tags = TidyTags(slices.Concat(e.Tags, more[:max(0, min(len(more), maxTags-len(e.Tags)))])...)
	return about
}
