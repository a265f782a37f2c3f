package present

import (
	"fmt"
	"regexp"
	"strings"

	"stallwatch/internal/figure"
)

// Markdown writes the document as a review comment that stands alone.
func (d *Document) Markdown() string {
	paragraphs := []string{"**" + escape(d.Answer.Text) + "**", markdownProse(ItemsIn(Comment, d.Answer.Details))}
	for _, section := range d.SectionsIn(Comment) {
		paragraphs = append(paragraphs, markdownList(section.Items, section.ItemLimit))
		for _, table := range section.Tables {
			paragraphs = append(paragraphs, markdownTable(table))
		}
		paragraphs = append(paragraphs, markdownProse(section.Notes))
	}
	paragraphs = append(paragraphs, markdownLink(d.Link))
	return strings.Join(nonEmpty(paragraphs...), "\n\n") + "\n"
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

// cut returns how many of count things to show, and a sentence about the rest or "".
func (l Limit) cut(count int) (shown int, rest string) {
	if l.Most == 0 || count <= l.Most {
		return count, ""
	}
	return l.Most, "And " + figure.Plural(count-l.Most, "more "+l.Noun) + "."
}

func markdownList(items []Item, limit Limit) string {
	shown, rest := limit.cut(len(items))
	var lines []string
	for _, item := range items[:shown] {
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
	if rest != "" {
		lines = append(lines, "- "+rest)
	}
	return strings.Join(lines, "\n")
}

func markdownTable(t *Table) string {
	var header, alignment strings.Builder
	for _, column := range t.Columns {
		fmt.Fprintf(&header, "| %s ", escape(column.Title))
		if column.IsNumber {
			alignment.WriteString("|--:")
		} else {
			alignment.WriteString("|---")
		}
	}
	lines := []string{header.String() + "|", alignment.String() + "|"}
	shown, rest := t.RowLimit.cut(len(t.Rows))
	for _, row := range t.Rows[:shown] {
		var line strings.Builder
		for _, cell := range row {
			fmt.Fprintf(&line, "| %s ", markdownCell(cell))
		}
		lines = append(lines, line.String()+"|")
	}
	if rest != "" {
		lines = append(lines, "", rest)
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
