// Package views writes the pages. A result is a present.Document, to which its page adds charts and controls.
package views

import (
	"fmt"
	"hash/fnv"
	"net/url"
	"slices"

	"github.com/a-h/templ"

	"stallwatch/internal/present"
	"stallwatch/views/chart"
)

const (
	// maxTableRows keeps a page quick whatever the bundle. A table's CSV has every row.
	maxTableRows = 500
	// A page with fewer sections needs no bar of them.
	minSectionsForBar = 4
)

// addition is what only a page has of a section.
type addition struct {
	// controls stand beside the title, and end comes last.
	controls, end templ.Component
	charts        []plot
	// figuresIn is the ID of the section that has the charts' figures, if another one does.
	figuresIn string
	// isHalf lets two sections stand side by side. chartsBeside does that for a section's charts and its items.
	isHalf, chartsBeside bool
}

// plot is a chart in a section. key tells it from the section's other charts, and label describes it to a screen reader.
type plot struct {
	key, label string
	*chart.Chart
}

// plots is a section's only chart, or none if c is nil.
func plots(label string, c *chart.Chart) []plot {
	if c == nil {
		return nil
	}
	return []plot{{label: label, Chart: c}}
}

// sheet is a document as one page shows it.
type sheet struct {
	*present.Document
	// additions are by section ID.
	additions map[string]addition
	// href is the page's address in its present view. Without one, tables have no CSV link.
	href string
	// swatch gives the CSS class of a deployment's or a category's colour.
	swatch func(series string) string
	// isLive gives rows and items IDs, so that an update moves them and does not overwrite one with another.
	isLive bool
}

// shownSection is a section with its addition.
type shownSection struct {
	present.Section
	addition
}

// sections are those that have something to show.
func (s sheet) sections() []shownSection {
	var shown []shownSection
	for _, section := range s.SectionsIn(present.Page) {
		added := s.additions[section.ID]
		if !section.IsEmpty() || len(added.charts) > 0 || added.end != nil {
			shown = append(shown, shownSection{section, added})
		}
	}
	return shown
}

// barOf leaves out sections that are only a chart, since they follow the section with their figures.
func barOf(sections []shownSection) []shownSection {
	listed := slices.DeleteFunc(slices.Clone(sections), func(s shownSection) bool { return s.IsEmpty() && s.end == nil })
	if len(sections) < minSectionsForBar {
		return nil
	}
	return listed
}

func (s sheet) csvHref(t *present.Table) string {
	if s.href == "" || t.ID == "" {
		return ""
	}
	return withQuery(s.href, url.Values{"csv": {t.ID}})
}

// elementID makes an ID of users' text.
func elementID(prefix, text string) string {
	hash := fnv.New64a()
	hash.Write([]byte(text))
	return fmt.Sprintf("%s-%x", prefix, hash.Sum64())
}

// entryIDs gives each entry of a live list an ID that lasts as long as its name does. On other pages they are empty.
// Entries with the same name are counted from the end, since new ones come first.
func entryIDs[T any](s sheet, prefix string, entries []T, nameOf func(T) string) []string {
	ids := make([]string, len(entries))
	if !s.isLive {
		return ids
	}
	seen := map[string]int{}
	for i, entry := range slices.Backward(entries) {
		name := nameOf(entry)
		seen[name]++
		ids[i] = elementID(prefix, fmt.Sprint(seen[name], " ", name))
	}
	return ids
}

func firstCell(row []present.Cell) string { return row[0].Text }

func itemName(item present.Item) string { return item.Where + item.Tag + item.Title }

func isGrid(t *present.Table) bool {
	return slices.ContainsFunc(t.Rows[0], func(c present.Cell) bool { return c.More().Tile != nil })
}
