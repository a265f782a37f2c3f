package catalog

import (
	"slices"
	"strings"

	"stallwatch/internal/facts/tag"
	"stallwatch/internal/fault"
)

const (
	// These are in characters.
	maxName = 200
	maxNote = 4000

	maxTags = tag.Most
)

// About is what people say of a report.
type About struct {
	Name string
	// Tags are words, or pairs such as branch:main.
	Tags []string
	Note string
}

// TidyName makes a name one line of a bounded length.
func TidyName(name string) string { return tag.OneLine(name, maxName) }

// TidyTags splits texts at commas, and orders the distinct tags. key=value is the same as key:value.
func TidyTags(texts ...string) []string { return tag.Tidy(texts...) }

// Tidy returns an About as it is stored.
func (a About) Tidy() (About, error) {
	a.Name = TidyName(a.Name)
	a.Tags = TidyTags(a.Tags...)
	a.Note = strings.ToValidUTF8(a.Note, "")
	a.Note = strings.TrimSpace(strings.ReplaceAll(a.Note, "\r\n", "\n"))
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

// WithBundles adds the name and tags from the bundle's own settings. A name or a tag's key that the sender gave wins.
func (e Entry) WithBundles(name string, tags map[string]string) About {
	about := e.About
	name = TidyName(name)
	if name != "" && !e.Named {
		about.Name = name
	}
	var more []string
	for key, value := range tags {
		if !slices.ContainsFunc(e.Tags, func(tag string) bool { return strings.HasPrefix(tag, key+":") }) {
			more = append(more, strings.TrimSuffix(key+":"+value, ":"))
		}
	}
	return about.WithTags(more)
}

// WithTags adds as many tags as there is room for.
func (a About) WithTags(tags []string) About {
	more := slices.DeleteFunc(TidyTags(tags...), func(tag string) bool { return slices.Contains(a.Tags, tag) })
	room := max(0, maxTags-len(a.Tags))
	a.Tags = TidyTags(slices.Concat(a.Tags, more[:min(len(more), room)])...)
	return a
}

// TagValue is what follows the key in the first tag that has it, or "".
func TagValue(tags []string, key string) string {
	for _, tag := range tags {
		if value, has := strings.CutPrefix(tag, key+":"); has {
			return value
		}
	}
	return ""
}
