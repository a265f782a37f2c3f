// Package present is the one model of a result as people read it: an answer, then sections.
// A document is built once, by reportdoc or rundoc. This package writes it for a terminal,
// as Markdown and as CSV, and package views writes it as a page.
package present

// Outputs is a set of places where a part of a document appears.
type Outputs uint8

// The outputs. A table's CSV has the columns that its page has.
const (
	Page     Outputs = 1 << iota
	Terminal         // plain text
	Comment          // Markdown, short enough for a review thread
	Nowhere          // unlike the empty set

	Everywhere = Page | Terminal | Comment
)

// Has reports whether a part appears in the output. The empty set means wherever its parent does.
func (o Outputs) Has(output Outputs) bool { return o == 0 || o&output != 0 }

// Tone says how bad something is. Its values are CSS classes too.
type Tone string

// The tones.
const (
	Bad   Tone = "bad"
	Warn  Tone = "warn"
	Good  Tone = "good"
	Plain Tone = "plain"
)

// WithCaveats is the tone of a verdict that has so many caveats: with any, it never looks good.
func (t Tone) WithCaveats(count int) Tone {
	if t == Good && count > 0 {
		return Plain
	}
	return t
}

// Document is a report, a comparison or a run.
type Document struct {
	Answer   Answer
	Sections []Section
	// Link ends a comment. The zero value is no link.
	Link Link
}

// Answer is what a reader needs first.
type Answer struct {
	Text    string
	Tone    Tone
	Details []Item
	// Figures and Caveats stand under the answer on a page. The other outputs have them in sections.
	Figures []Figure
	Caveats []Item
}

// Section is one question and its evidence. One that has nothing to show is left out.
type Section struct {
	// ID is its anchor on the page, where Title and Intro head it. Heading does that in a terminal.
	ID, Title, Intro string
	Heading          string
	In               Outputs

	Figures []Figure
	Items   []Item
	// ItemLimit shortens the items in a comment.
	ItemLimit Limit
	Tables    []*Table
	Code      []Code
	// Notes come last.
	Notes []Item
	// FoldedAs, if set, is the line behind which a comment folds the section.
	FoldedAs string
}

// Code is text to copy as it is. It must hold no text of users.
type Code struct{ Title, Language, Text string }

// Limit is how many items or rows a comment shows, and the noun by which it counts the rest. The zero value shows all.
type Limit struct {
	Most int
	Noun string
	// Folded is how many more it holds behind a line that unfolds them.
	Folded int
}

// Item is an entry of a list, such as a caveat or a finding, or a note. Only Text is required.
type Item struct {
	// Where names what it is about, and Tag its kind.
	Where, Tag string
	Tone       Tone
	Title      string
	Text       string
	// Code follows the text: one line of ours for the reader to copy.
	Code string
	// Next says what to try.
	Next string
	// Link follows the text on a page and in a comment.
	Link Link
	In   Outputs
}

// Figure is a number that a page shows large.
type Figure struct{ Name, Value, Remark string }

// Link is an address and its text.
type Link struct{ Text, URL string }

// Texts makes an item of each text that is not empty.
func Texts(texts ...string) []Item {
	var items []Item
	for _, text := range texts {
		if text != "" {
			items = append(items, Item{Text: text})
		}
	}
	return items
}

// ItemsIn returns the items that appear in an output.
func ItemsIn(output Outputs, items []Item) []Item {
	var kept []Item
	for _, item := range items {
		if item.In.Has(output) {
			kept = append(kept, item)
		}
	}
	return kept
}

// SectionsIn returns the sections of an output, each with only the items, tables and notes that appear there.
func (d *Document) SectionsIn(output Outputs) []Section {
	var kept []Section
	for _, section := range d.Sections {
		if !section.In.Has(output) {
			continue
		}
		var tables []*Table
		for _, table := range section.Tables {
			if table.In.Has(output) && len(table.Rows) > 0 {
				tables = append(tables, table.in(output))
			}
		}
		section.Tables = tables
		section.Items = ItemsIn(output, section.Items)
		section.Notes = ItemsIn(output, section.Notes)
		kept = append(kept, section)
	}
	return kept
}

// IsEmpty reports whether a section has nothing under its heading.
func (s Section) IsEmpty() bool {
	return len(s.Figures)+len(s.Items)+len(s.Tables)+len(s.Code)+len(s.Notes) == 0
}

// Table returns the page's table with an ID, or nil.
func (d *Document) Table(id string) *Table {
	for _, section := range d.SectionsIn(Page) {
		for _, table := range section.Tables {
			if table.ID == id {
				return table
			}
		}
	}
	return nil
}
