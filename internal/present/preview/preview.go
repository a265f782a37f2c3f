// Package preview draws the image that chats and code hosts show for a link.
package preview

import (
	"bytes"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"slices"
	"strings"

	"golang.org/x/image/font"
	"golang.org/x/image/font/gofont/gobold"
	"golang.org/x/image/font/gofont/goregular"
	"golang.org/x/image/font/opentype"
	"golang.org/x/image/math/fixed"

	"stallwatch/internal/figure"
	"stallwatch/internal/present"
	"stallwatch/internal/present/reportdoc"
	"stallwatch/internal/report"
)

// The size that Open Graph recommends, and the layout within it.
const (
	Width               = 1200
	Height              = 630
	margin, labelWidth  = 56, 170
	maxRows, maxColumns = 3, 6
)

func rgb(hex uint32) color.Color {
	return color.RGBA{uint8(hex >> 16), uint8(hex >> 8), uint8(hex), 0xff}
}

// The page's light theme.
var (
	ink, muted = rgb(0x171c26), rgb(0x586174)
	colours    = map[present.Tone]colouring{
		present.Bad:   {rgb(0xb4231c), rgb(0xfdeeec)},
		present.Warn:  {rgb(0x875200), rgb(0xfff5df)},
		present.Good:  {rgb(0x176c45), rgb(0xe9f6ef)},
		present.Plain: {ink, rgb(0xf0f2f5)},
	}
)

type colouring struct{ text, fill color.Color }

type canvas struct {
	*image.RGBA
	headline, large, small font.Face
}

func newCanvas() (*canvas, error) {
	c := &canvas{RGBA: image.NewRGBA(image.Rect(0, 0, Width, Height))}
	for _, f := range []struct {
		face *font.Face
		file []byte
		size float64
	}{{&c.headline, gobold.TTF, 40}, {&c.large, gobold.TTF, 30}, {&c.small, goregular.TTF, 22}} {
		parsed, err := opentype.Parse(f.file)
		if err != nil {
			return nil, err
		}
		*f.face, err = opentype.NewFace(parsed, &opentype.FaceOptions{Size: f.size, DPI: 72})
		if err != nil {
			return nil, err
		}
	}
	return c, nil
}

// PNG draws the verdict with its caveats, and the grid's worst rows.
func PNG(name string, r *report.Report) ([]byte, error) {
	c, err := newCanvas()
	if err != nil {
		return nil, err
	}
	var kinds []string
	for _, caveat := range r.Verdict.Caveats {
		kinds = append(kinds, caveat.Word())
	}
	y := c.head(name, r.Verdict.Text, reportdoc.Tone(r.Verdict.Classification, r.Verdict.Caveats), "Caveats", kinds)
	c.grid(r, y+56)
	return c.encode()
}

// head draws the background, the name, the answer, and any warnings under their title. It returns the last line's baseline.
func (c *canvas) head(name, answer string, tone present.Tone, title string, warnings []string) (y int) {
	const room = Width - 2*margin
	c.fill(c.Bounds(), color.White)
	c.fill(image.Rect(0, 0, 14, Height), colours[tone].text)
	c.write(c.small, muted, margin, 62, room, "Stallwatch · "+name)
	y = 70
	for _, line := range wrap(c.headline, answer, room, 3) {
		y += 50
		c.write(c.headline, ink, margin, y, room, line)
	}
	if len(warnings) > 0 {
		y += 38
		c.write(c.small, colours[present.Warn].text, margin, y, room, title+": "+strings.Join(warnings, ", "))
	}
	return y
}

func (c *canvas) encode() ([]byte, error) {
	var encoded bytes.Buffer
	err := png.Encode(&encoded, c.RGBA)
	return encoded.Bytes(), err
}

func (c *canvas) grid(r *report.Report, top int) {
	grid, omitted := r.WorstGrid(maxRows, maxColumns)
	columns := len(grid.Deployments)
	rows := grid.Rows
	if columns == 0 {
		return
	}
	width := min(260, (Width-2*margin-labelWidth)/columns)
	height := min(112, (Height-60-top)/len(rows))
	footer := r.ComparedOn().Title
	if len(r.Comparisons) > 0 {
		footer = "Change in " + r.ComparedOn().Cost() + " against the baseline"
	}
	if slices.ContainsFunc(r.Groups, func(g report.Group) bool { return g.SummaryOnly }) {
		footer += " · some figures are from summaries"
	}
	if omitted {
		footer += " · the page has more groups"
	}
	c.write(c.small, muted, margin, Height-22, Width-2*margin, footer)
	for column, deployment := range grid.Deployments {
		x := margin + labelWidth + column*width
		c.write(c.small, muted, x+14, top, width-20, r.Short(deployment))
		for i, row := range rows {
			y := top + 14 + i*height
			middle := y + height/2 - 4
			if column == 0 {
				c.write(c.small, ink, margin, middle+8, labelWidth-12, row.Title)
			}
			if row.Cells[column].Group == nil {
				continue
			}
			value, word, tone := describe(r.ComparedOn(), row.Cells[column])
			c.fill(image.Rect(x, y, x+width-8, y+height-8), colours[tone].fill)
			c.write(c.large, colours[tone].text, x+14, middle, width-30, value)
			c.write(c.small, muted, x+14, middle+28, width-24, word)
		}
	}
}

func describe(metric *report.Metric, cell report.Cell) (value, word string, tone present.Tone) {
	switch c := cell.Comparison; {
	case cell.Group.AllFailed():
		return "failed", "", present.Bad
	case !cell.Group.IsCompared:
		return metric.Show(cell.Group), "not compared", present.Plain
	case c == nil:
		return metric.Show(cell.Group), "baseline", present.Plain
	case c.LatencyRatio == nil:
		return metric.Show(cell.Group), "no ratio", present.Plain
	case len(c.Caveats) > 0:
		return figure.Change(*c.LatencyRatio), figure.Plural(len(c.Caveats), "caveat"), reportdoc.Tone(c.Classification, c.Caveats)
	default:
		return figure.Change(*c.LatencyRatio), c.Classification.Word(), reportdoc.Tone(c.Classification, nil)
	}
}

func (c *canvas) fill(area image.Rectangle, with color.Color) {
	draw.Draw(c.RGBA, area, image.NewUniform(with), image.Point{}, draw.Src)
}

// write draws one line on the baseline y, cut off with an ellipsis if it is wider than room.
func (c *canvas) write(face font.Face, colour color.Color, x, y, room int, text string) {
	const moreThanFit = 200
	runes := []rune(text)
	runes = runes[:min(len(runes), moreThanFit)]
	for font.MeasureString(face, text).Ceil() > room && len(runes) > 0 {
		runes = runes[:len(runes)-1]
		text = string(runes) + "…"
	}
	pen := font.Drawer{Dst: c.RGBA, Src: image.NewUniform(colour), Face: face, Dot: fixed.P(x, y)}
	pen.DrawString(text)
}

// wrap breaks text into at most so many lines. The last takes what is left.
func wrap(face font.Face, text string, room, most int) []string {
	lines := []string{""}
	for word := range strings.FieldsSeq(text) {
		last := len(lines) - 1
		if longer := strings.TrimSpace(lines[last] + " " + word); lines[last] == "" || len(lines) == most || font.MeasureString(face, longer).Ceil() <= room {
			lines[last] = longer
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}
