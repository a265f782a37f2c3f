package present

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"stallwatch/internal/figure"
)

// Text writes the document for a terminal.
func (d *Document) Text() string {
	var b strings.Builder
	b.WriteString(figure.Printable(d.Answer.Text) + "\n")
	for _, detail := range ItemsIn(Terminal, d.Answer.Details) {
		b.WriteString(figure.Printable(detail.Text) + "\n")
	}
	for _, section := range d.SectionsIn(Terminal) {
		if !section.IsEmpty() {
			writeTextSection(&b, section)
		}
	}
	return b.String()
}

// writeTextSection indents all that stands under a heading. Without one, items get bullets.
func writeTextSection(b *strings.Builder, s Section) {
	b.WriteString("\n")
	indent := ""
	if s.Heading == "" {
		for _, item := range s.Items {
			b.WriteString("- " + figure.Printable(item.Text) + "\n")
		}
	} else {
		indent = "  "
		b.WriteString(figure.Printable(s.Heading) + "\n")
		writeAligned(b, itemLines(s.Items))
	}
	for i, table := range s.Tables {
		if i > 0 || len(s.Items) > 0 {
			b.WriteString("\n")
		}
		if table.Columns[0].Width > 0 {
			writeFixed(b, table)
		} else {
			writeAligned(b, tableLines(table, s.Heading != ""))
		}
	}
	for _, code := range s.Code {
		b.WriteString("\n" + indent + code.Title + ":\n\n" + code.Text + "\n")
	}
	for _, note := range s.Notes {
		b.WriteString(indent + figure.Printable(note.Text) + "\n")
	}
}

func itemLines(items []Item) (lines [][]string) {
	for _, item := range items {
		lines = append(lines, nonEmpty(item.Where, item.Tag, strings.Join(nonEmpty(item.Title, item.Text), ". ")))
		if item.Code != "" {
			lines = append(lines, []string{"  " + item.Code})
		}
		if item.Next != "" {
			lines = append(lines, []string{"  Next: " + item.Next})
		}
	}
	return lines
}

// tableLines starts the columns' titles in lower case under a heading, so that the heading stands out.
func tableLines(t *Table, underHeading bool) [][]string {
	var header []string
	for _, column := range t.Columns {
		title := column.Title
		if underHeading {
			firstWord, _, _ := strings.Cut(title, " ")
			title = strings.ToLower(firstWord) + title[len(firstWord):]
		}
		header = append(header, title)
	}
	lines := [][]string{header}
	for _, row := range t.Rows {
		lines = append(lines, fullTexts(row))
	}
	return lines
}

func fullTexts(row []Cell) []string {
	texts := make([]string, len(row))
	for i, cell := range row {
		texts[i] = cell.fullText()
	}
	return texts
}

func writeAligned(b *strings.Builder, lines [][]string) {
	columns := tabwriter.NewWriter(b, 0, 0, 2, ' ', 0)
	for _, line := range lines {
		for _, text := range line {
			fmt.Fprint(columns, "\t", figure.Printable(text))
		}
		fmt.Fprintln(columns)
	}
	_ = columns.Flush() // a strings.Builder cannot fail
}

// writeFixed gives each column its Width, between rules.
func writeFixed(b *strings.Builder, t *Table) {
	const separator = " | "
	line := func(texts []string) string {
		padded := make([]string, len(texts))
		for i, text := range texts {
			padded[i] = fmt.Sprintf("%*s", t.Columns[i].Width, figure.Printable(text))
		}
		return strings.Join(padded, separator) + "\n"
	}
	var titles []string
	for _, column := range t.Columns {
		titles = append(titles, column.Title)
	}
	header := line(titles)
	rule := strings.Repeat("-", len(header)-1) + "\n"
	b.WriteString(rule + header + rule)
	for _, row := range t.Rows {
		b.WriteString(line(fullTexts(row)))
	}
	b.WriteString(rule + line(fullTexts(t.Total)) + rule)
}

func nonEmpty(texts ...string) []string {
	return slices.DeleteFunc(texts, func(text string) bool { return text == "" })
}
