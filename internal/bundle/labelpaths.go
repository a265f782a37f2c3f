package bundle

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// fileIndex finds the files that a label's path names.
type fileIndex struct {
	entries []*entry
	// under has each file by its own path, and by that of each folder above it.
	under map[string][]*entry
	// tops are the folders that hold all the files, outermost first. The first is "", and the others end in a slash.
	tops []string
}

// newFileIndex leaves out any stallwatch.json, so that adding one changes nothing.
func newFileIndex(entries []*entry) fileIndex {
	index := fileIndex{under: map[string][]*entry{}, tops: []string{""}}
	for _, e := range entries {
		if e.Settings != nil {
			continue
		}
		index.entries = append(index.entries, e)
		// A report shows each byte that is not UTF-8 as U+FFFD, so that is how a label spells it.
		for place := string([]rune(e.Path)); ; place = path.Dir(place) {
			index.under[place] = append(index.under[place], e)
			if place == path.Dir(place) {
				break
			}
		}
	}
	if len(index.entries) == 0 {
		return index
	}
	top := ""
	for _, folder := range foldersOf(index.entries[0].Path) {
		if len(index.under[top+folder]) < len(index.entries) {
			break
		}
		top += folder + "/"
		index.tops = append(index.tops, top)
	}
	return index
}

// find returns the files that a label's path names, and that path from the top of the bundle.
// The path starts at home, or else at another of the tops, since a folder may be packed with or without its own name.
func (index fileIndex) find(labelPath, home string) (files []*entry, fullPath string) {
	tidy := path.Join(".", strings.ReplaceAll(strings.TrimSpace(labelPath), `\`, "/"))
	tops := slices.Concat([]string{home}, slices.DeleteFunc(slices.Clone(index.tops), func(top string) bool { return top == home }))
	for _, top := range tops {
		// A name that is really there is no pattern, whatever its characters.
		for _, exact := range []string{top + labelPath, path.Join(top, tidy)} {
			if files := index.under[exact]; files != nil {
				return files, exact
			}
		}
		if files := index.matching(tidy, top); files != nil {
			if matchesAtAnyDepth(tidy) {
				return files, tidy
			}
			return files, top + tidy
		}
	}
	return nil, ""
}

func matchesAtAnyDepth(pattern string) bool {
	return !strings.Contains(pattern, "/") && strings.ContainsAny(pattern, "*?")
}

// matching returns the files that fit a pattern, or lie in a folder that does.
func (index fileIndex) matching(pattern, top string) (files []*entry) {
	if !strings.ContainsAny(pattern, "*?[{") {
		return nil
	}
	if matchesAtAnyDepth(pattern) {
		pattern = "**/" + pattern
	}
	for _, e := range index.entries {
		for place := strings.TrimPrefix(e.Path, top); place != path.Dir(place); place = path.Dir(place) {
			if doublestar.MatchUnvalidated(pattern, place) {
				files = append(files, e)
				break
			}
		}
	}
	return files
}

// relative rewrites a path from the top of the bundle so that it names the same files from home.
func (index fileIndex) relative(fullPath, home string) string {
	if home == "" {
		return fullPath
	}
	if strings.HasPrefix(home, fullPath+"/") {
		return "."
	}
	rest, isInside := strings.CutPrefix(fullPath, home)
	if isInside && index.under[fullPath] == nil && matchesAtAnyDepth(rest) {
		return rest + "/**" // the slash keeps the pattern at its depth
	}
	return rest
}
