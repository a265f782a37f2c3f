package preview

import (
	"image"

	"stallwatch/internal/present"
)

// AnswerPNG draws a document's answer with its figures. It is the image of a run.
func AnswerPNG(name string, answer present.Answer) ([]byte, error) {
	c, err := newCanvas()
	if err != nil {
		return nil, err
	}
	var caveats []string
	for _, caveat := range answer.Caveats {
		caveats = append(caveats, caveat.Tag)
	}
	c.head(name, answer.Text, answer.Tone, "Findings", caveats)
	const columns, width, height, top = 4, (Width - 2*margin) / 4, 120, Height - 280
	shown := 0
	for _, f := range answer.Figures {
		if f.Value == present.Absent.Text || shown == 2*columns {
			continue
		}
		x := margin + shown%columns*width
		y := top + shown/columns*height
		c.fill(image.Rect(x, y, x+width-10, y+height-10), colours[present.Plain].fill)
		c.write(c.large, ink, x+16, y+48, width-36, f.Value)
		label := f.Name
		if f.Remark != "" {
			label += ", " + f.Remark
		}
		c.write(c.small, muted, x+16, y+84, width-36, label)
		shown++
	}
	return c.encode()
}
