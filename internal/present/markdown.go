package present

import (
	"fmt"
	"html"
	"regexp"
	"strings"

	"stallwatch/internal/figure"
)

// Markdown writes the document as a review comment that stands alone.
func (d *Document) Markdown() string {
	paragraphs := []string{"**" + escape(d.Answer.Text) + "**", markdownProse(ItemsIn(Comment, d.Answer.Details))}
	for _, section := range d.SectionsIn(Comment) {
		paragraphs = append(paragraphs, markdownSection(section))
	}
	paragraphs = append(paragraphs, markdownLink(d.Link))
	return joinParagraphs(paragraphs...) + "\n"
}

func markdownSection(s Section) string {
	items := func(from, to int) string { return markdownList(s.Items[from:to]) }
	parts := []string{s.ItemLimit.markdown(len(s.Items), items)}
	for _, table := range s.Tables {
		rows := func(from, to int) string { return markdownTable(table.Columns, table.Rows[from:to]) }
		parts = append(parts, table.RowLimit.markdown(len(table.Rows), rows))
	}
	for _, code := range s.Code {
		parts = append(parts, escape(code.Title)+":", "```"+code.Language+"\n"+code.Text+"\n```")
	}
	parts = append(parts, markdownProse(s.Notes))
	if s.FoldedAs != "" && !s.IsEmpty() {
		return folded(s.FoldedAs, parts...)
	}
	return joinParagraphs(parts...)
}

func joinParagraphs(parts ...string) string { return strings.Join(nonEmpty(parts...), "\n\n") }

// folded puts paragraphs behind a line that unfolds them.
func folded(line string, parts ...string) string {
	return joinParagraphs("<details><summary>"+html.EscapeString(line)+"</summary>", joinParagraphs(parts...), "</details>")
}

func markdownLink(link Link) string {
	if link.URL == "" {
		return ""
	}
	return "[" + escape(link.Text) + "](" + link.URL + ")"
}

func markdownProse(items []Item) string {
	var parts []string
	for _, item := range items {
		parts = append(parts, escape(item.Text), markdownLink(item.Link))
	}
	return strings.Join(nonEmpty(parts...), " ")
}

// markdown writes as many of count things as the limit shows, folds the next ones, and counts the rest.
// write gives the Markdown of a range of them.
func (l Limit) markdown(count int, write func(from, to int) string) string {
	if l.Most == 0 || count <= l.Most {
		return write(0, count)
	}
	more := func(after int) string { return figure.Plural(count-after, "more "+l.Noun) }
	end := min(count, l.Most+l.Folded)
	rest := ""
	if end < count {
		rest = "And " + more(end) + "."
	}
	if end > l.Most {
		rest = folded(more(l.Most), write(l.Most, end), rest)
	}
	return write(0, l.Most) + "\n\n" + rest
}

func markdownList(items []Item) string {
	var lines []string
	for _, item := range items {
		line := "- "
		if item.Tone == Warn {
			line += "⚠ "
		}
		if lead := strings.Join(nonEmpty(item.Where, item.Tag, item.Title), ", "); lead != "" {
			line += "**" + escape(lead) + ".** "
		}
		line += escape(item.Text)
		if item.Code != "" {
			line += " `" + item.Code + "`"
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

func markdownTable(columns []Column, rows [][]Cell) string {
	var header, alignment strings.Builder
	for _, column := range columns {
		fmt.Fprintf(&header, "| %s ", escape(column.Title))
		if column.IsNumber {
			alignment.WriteString("|--:")
		} else {
			alignment.WriteString("|---")
		}
	}
	lines := []string{header.String() + "|", alignment.String() + "|"}
	for _, row := range rows {
		var line strings.Builder
		for _, cell := range row {
			fmt.Fprintf(&line, "| %s ", markdownCell(cell))
		}
		lines = append(lines, line.String()+"|")
	}
	return strings.Join(lines, "\n")
}

func markdownCell(cell Cell) string {
	if strong := cell.More().Strong; strong != "" {
		return "**" + escape(strong) + "**" + escape(cell.Text)
	}
	return escape(cell.Text)
}

var (
	markup = regexp.MustCompile("[\\\\`*\\[\\]<>|~&$!]")
	// An underscore between letters or digits is plain text, and most names have one.
	underscores = regexp.MustCompile(`(?:^|[^\pL\pN_])_+|_+(?:$|[^\pL\pN_])`)
	// Code hosts make mentions, references and links of these even when escaped, so a word joiner breaks them.
	autolinks = strings.NewReplacer("@", "@\u2060", "#", "#\u2060", "://", ":\u2060//", "www.", "www\u2060.")
)

// escape keeps users' text plain, inside a table too.
func escape(text string) string {
	text = markup.ReplaceAllString(autolinks.Replace(figure.Printable(text)), `\$0`)
	return underscores.ReplaceAllStringFunc(text, func(run string) string { return strings.ReplaceAll(run, "_", `\_`) })
}
