package present_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/figure"
	"stallwatch/internal/present"
)

func queues() *present.Document {
	table := present.NewTable("queues", "Queues", "Queue", "#Wait", "#Depth")
	table.AddColumns(present.Page, "Owner")
	table.RowLimit = present.Limit{Most: 1, Noun: "queue"}
	table.Add(present.Name("=a|b"), present.Seconds(0.012345), present.Absent, present.Name("P1"))
	table.Add(present.Name("c"), present.Optional[float64](figure.InSeconds, nil))
	return &present.Document{
		Answer: present.Answer{Text: "Requests wait."},
		Sections: []present.Section{
			{ID: "queues", Heading: "Queues", Tables: present.Tables(table), Notes: present.Texts("Means.")},
			{ID: "empty", Heading: "Nothing", Tables: present.Tables(present.NewTable("none", "None", "Name"))},
			{ID: "aside", In: present.Page, Items: present.Texts("Only a page has this.")},
		},
		Link: present.Link{Text: "Full report", URL: "http://localhost/r/x"},
	}
}

func TestOneSectionInATerminal(t *testing.T) {
	require.Equal(t, `Requests wait.

Queues
  queue  wait     depth
  =a|b   12.3 ms  –
  c      –        –
  Means.
`, queues().Text())
}

func TestOneSectionInAComment(t *testing.T) {
	require.Equal(t, `**Requests wait.**

| Queue | Wait | Depth |
|---|--:|--:|
| =a\|b | 12.3 ms | – |

And 1 more queue.

Means.

[Full report](http://localhost/r/x)
`, queues().Markdown())
}

func TestOneSectionAsCSVAndOnAPage(t *testing.T) {
	table := queues().Table("queues")
	var text strings.Builder
	require.NoError(t, table.CSV(&text))
	require.Equal(t, "Queue,Wait (s),Depth,Owner\r\n'=a|b,0.012345,,P1\r\nc,,,\r\n", text.String())

	narrow := table.WithoutEmptyColumns()
	require.Equal(t, []present.Column{{Title: "Queue"}, {Title: "Wait", IsNumber: true}, {Title: "Owner", In: present.Page}}, narrow.Columns)
	require.Equal(t, "P1", narrow.Rows[0][2].Text)
	require.Nil(t, queues().Table("none"))
}
