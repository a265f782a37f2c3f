package timeline

import (
	"math"

	"stallwatch/internal/gpu"
)

const (
	// Columns divide a window. What is shorter than one is not sent by name, but as a share of its column.
	Columns = 1200
	// maxBlocks bounds a lane whose events overlap.
	maxBlocks = 2 * Columns
)

// Colour is the name of a colour of the stylesheet.
type Colour string

// The colours. The first four are also those of the parts of a device's time.
const (
	computeColour       Colour = "compute"
	communicationColour Colour = "communication"
	memoryColour        Colour = "memory"
	idleColour          Colour = "host"
	markColour          Colour = "marked"
	stepColour          Colour = "step"
)

var (
	kindColours = [gpu.Kinds]Colour{computeColour, communicationColour, memoryColour}
	roleColours = map[gpu.Role]Colour{gpu.Annotation: "range", gpu.Operator: "operator", gpu.Call: "call"}
)

// Picture is a window of a device's timeline, for static/js/timeline.js. Its times are nanoseconds after the device's first activity.
type Picture struct {
	From   int64 `json:"from"`
	To     int64 `json:"to"`
	Length int64 `json:"length"` // of the whole span
	// CanZoom is false if no more is stored than this shows.
	CanZoom bool    `json:"canZoom"`
	Lanes   []*Lane `json:"lanes"`
	// Texts are what blocks refer to. The first is empty.
	Texts []string `json:"texts"`

	window gpu.Span
	origin int64
	textAt map[string]int
}

// Lane is one row of a picture.
type Lane struct {
	// Heading starts a group of lanes.
	Heading string `json:"heading,omitempty"`
	Title   string `json:"title"`
	// IsSummary marks the lane that divides the time as the figures do. What its layers leave is idle.
	IsSummary bool     `json:"isSummary,omitempty"`
	Layers    []*Layer `json:"layers"`

	picture *Picture
	blocks  int
}

// Layer is what a lane has of one colour.
type Layer struct {
	Colour Colour `json:"colour"`
	// Blocks are each a start, an end, and the places in Texts of a name and of a remark.
	Blocks [][4]int64 `json:"blocks,omitempty"`
	// Shares are those of each column that everything else takes, in thousandths.
	Shares []int16 `json:"shares,omitempty"`

	covered []float64 // in columns
}

func newPicture(device, window gpu.Span) *Picture {
	return &Picture{
		From: window.Start - device.Start, To: window.End - device.Start, Length: device.End - device.Start, CanZoom: true,
		Texts: []string{""}, window: window, origin: device.Start, textAt: map[string]int{"": 0},
	}
}

func (p *Picture) addLane(heading, title string) *Lane {
	lane := &Lane{Heading: heading, Title: title, Layers: []*Layer{}, picture: p}
	p.Lanes = append(p.Lanes, lane)
	return lane
}

func (p *Picture) text(text string) int64 {
	at, known := p.textAt[text]
	if !known {
		at = len(p.Texts)
		p.textAt[text] = at
		p.Texts = append(p.Texts, text)
	}
	return int64(at)
}

func (p *Picture) columnWidth() float64 { return float64(p.To-p.From) / Columns }

func (l *Lane) layer(colour Colour) *Layer {
	for _, layer := range l.Layers {
		if layer.Colour == colour {
			return layer
		}
	}
	layer := &Layer{Colour: colour}
	l.Layers = append(l.Layers, layer)
	return layer
}

// add draws an event: by name if it is wide enough, and only then is describe called.
func (l *Lane) add(colour Colour, s gpu.Span, describe func() (name, remark string)) {
	p := l.picture
	shown := gpu.Overlap(s, p.window)
	if shown == 0 {
		return
	}
	if float64(s.End-s.Start) < p.columnWidth() || l.blocks == maxBlocks {
		l.shade(colour, s, 1)
		return
	}
	name, remark := describe()
	layer := l.layer(colour)
	layer.Blocks = append(layer.Blocks, [4]int64{s.Start - p.origin, s.End - p.origin, p.text(name), p.text(remark)})
	l.blocks++
}

// shade adds a share of a span to the columns that it crosses. The share may be negative.
func (l *Lane) shade(colour Colour, s gpu.Span, share float64) {
	p := l.picture
	if gpu.Overlap(s, p.window) == 0 {
		return
	}
	layer := l.layer(colour)
	if layer.covered == nil {
		layer.covered = make([]float64, Columns)
	}
	from := float64(max(s.Start, p.window.Start)-p.window.Start) / p.columnWidth()
	to := float64(min(s.End, p.window.End)-p.window.Start) / p.columnWidth()
	for column := int(from); column < Columns && float64(column) < to; column++ {
		layer.covered[column] += share * (min(to, float64(column+1)) - max(from, float64(column)))
	}
}

// finish rounds the shares. What rounding takes from one column goes to the next, so that many slivers still add up.
func (p *Picture) finish() {
	for _, lane := range p.Lanes {
		for _, layer := range lane.Layers {
			var owed float64
			for _, covered := range layer.covered {
				owed += 1000 * min(1, covered)
				share := math.Round(owed)
				owed -= share
				layer.Shares = append(layer.Shares, int16(share))
			}
		}
	}
}
