package timeline

import (
	"cmp"
	"fmt"
	"strings"

	"stallwatch/internal/gpu"
)

// View is a window of one device.
type View struct {
	// Window is on the trace's clock, and within the device's span.
	Window gpu.Span
	gpu.Figures
	Picture *Picture
}

// HasEvents reports whether a window can be measured. If not, the trace was stored by release 0.1.0.
func (t *Trace) HasEvents() bool { return t.Names != nil }

// Families returns a look-up of a kernel's family by its name.
func (t *Trace) Families() func(kernel string) string {
	if !t.HasEvents() {
		return func(kernel string) string { return gpu.Family(kernel, gpu.Classify(kernel)) }
	}
	families := map[string]string{}
	for _, kernel := range t.Names.Kernels {
		families[kernel.Name] = kernel.Family
	}
	return func(kernel string) string { return families[kernel] }
}

// View measures and draws a window of Devices[at], which must lie within its span.
// mark is the name of an operator or the title of a kernel that gets a lane of its own, or "".
func (t *Trace) View(at int, window gpu.Span, mark string, fetch Fetch) (View, error) {
	device := &t.Devices[at]
	view := View{Window: window, Figures: device.Figures}
	if window.Start == window.End {
		view.Picture = &Picture{Lanes: []*Lane{}}
		return view, nil
	}
	if !t.HasEvents() {
		view.Picture = fromBins(device)
		return view, nil
	}
	index := t.Indexes[at]
	view.Picture = newPicture(device.Whole(), window)
	lanes := newDeviceLanes(view.Picture, t.Names, device, index, mark)
	isWhole := window == device.Whole() // and so measured already
	tally := gpu.NewTally(t.Names, device.Whole(), window)
	reader := &tileReader{fetch: fetch}
	var w gpu.Work
	err := reader.each(index.Tiles, window, workFields, func(fields []int64) {
		w = decodeWork(fields)
		lanes.add(&w)
		if !isWhole {
			tally.Add(&w)
		}
	})
	if err != nil {
		return View{}, err
	}
	if !isWhole {
		view.Figures = tally.Figures()
	}
	for _, thread := range index.Threads {
		if err := t.drawThread(view.Picture, thread, reader); err != nil {
			return View{}, err
		}
	}
	view.Picture.finish()
	return view, nil
}

func (p *Picture) addSummaryLane() *Lane {
	lane := p.addLane("", "all")
	lane.IsSummary = true
	for _, colour := range kindColours {
		lane.layer(colour)
	}
	return lane
}

func fromBins(device *gpu.Device) *Picture {
	p := newPicture(device.Whole(), device.Whole())
	p.CanZoom = false
	lane := p.addSummaryLane()
	lane.Heading = fmt.Sprint("GPU ", device.ID)
	bins := cmp.Or(device.Bins, &gpu.Bins{})
	for kind, shares := range bins.Shares {
		for bin, share := range shares {
			start := device.Start + int64(bin)*bins.Width
			lane.shade(kindColours[kind], gpu.Span{Start: start, End: start + bins.Width}, float64(share)/1000)
		}
	}
	p.finish()
	return p
}

// deviceLanes draw a device's work.
type deviceLanes struct {
	names                               *gpu.Names
	summary, idle, marked, otherStreams *Lane
	streams                             map[int32]*Lane
	claims                              gpu.Claims
	mark                                string
	titles                              []string // by kernel, as they are needed
}

func newDeviceLanes(p *Picture, names *gpu.Names, device *gpu.Device, index DeviceIndex, mark string) *deviceLanes {
	l := &deviceLanes{names: names, streams: map[int32]*Lane{}, claims: gpu.NewClaims(p.window.Start), mark: mark, titles: make([]string, len(names.Kernels))}
	if len(device.Steps) > 0 {
		steps := p.addLane("", "steps")
		for _, step := range device.Steps {
			steps.add(stepColour, step.Window, func() (string, string) { return step.Name, "" })
		}
	}
	l.summary = p.addSummaryLane()
	l.idle = p.addLane("", "idle")
	if mark != "" {
		l.marked = p.addLane("", "marked")
	}
	for _, stream := range index.Streams {
		l.streams[stream] = p.addLane("", fmt.Sprint("stream ", stream))
	}
	if index.HasMoreStreams {
		l.otherStreams = p.addLane("", "other streams")
	}
	p.Lanes[0].Heading = fmt.Sprint("GPU ", device.ID)
	return l
}

func (l *deviceLanes) title(kernel int32) string {
	if l.titles[kernel] == "" {
		l.titles[kernel] = gpu.Title(l.names.Kernels[kernel].Name)
	}
	return l.titles[kernel]
}

func (l *deviceLanes) add(w *gpu.Work) {
	kind := l.names.Kernels[w.Kernel].Kind
	// What is new to a kind and those before it is that kind's, unless an earlier kind has it. It is then not the next kind's.
	for upTo := kind; upTo < gpu.Kinds; upTo++ {
		fresh := l.claims.Add(upTo, w.Span)
		l.summary.shade(kindColours[upTo], fresh, 1)
		if upTo+1 < gpu.Kinds {
			l.summary.shade(kindColours[upTo+1], fresh, -1)
		}
	}
	operator := &l.names.Labels[w.Operator]
	describe := func() (name, remark string) {
		return l.title(w.Kernel), strings.TrimSpace(operator.Name + " " + operator.Shapes)
	}
	lane := l.streams[w.Stream]
	if lane == nil {
		lane = l.otherStreams
	}
	lane.add(kindColours[kind], w.Span, describe)
	if l.marked != nil && (operator.Name == l.mark || l.title(w.Kernel) == l.mark) {
		l.marked.add(markColour, w.Span, describe)
	}
	l.idle.add(idleColour, w.GapSpan(), func() (name, remark string) {
		cause := gpu.IdleCauseWords[w.CausesIn(w.GapSpan()).Main()]
		if w.During == 0 || l.names.Labels[w.During].IsStep {
			return cause, ""
		}
		return "in " + l.names.Labels[w.During].Name, cause
	})
}

func (t *Trace) drawThread(p *Picture, thread Thread, reader *tileReader) error {
	heading := thread.Title
	for _, at := range thread.Tracks {
		track := t.Tracks[at]
		rows := []*Lane{p.addLane(heading, track.Title)}
		heading = ""
		for range track.Rows - 1 {
			rows = append(rows, p.addLane("", ""))
		}
		tiles := track.Tiles
		if track.Coarse != nil && float64(track.Grain) <= p.columnWidth() {
			tiles = track.Coarse
		}
		colour := roleColours[track.Role]
		err := reader.each(tiles, p.window, runFields, func(fields []int64) {
			r := decodeRun(fields)
			if length := r.End - r.Start; r.busy != length {
				rows[r.Depth].shade(colour, r.Span, float64(r.busy)/float64(length))
				return
			}
			label := &t.Names.Labels[r.Label]
			rows[r.Depth].add(colour, r.Span, func() (name, remark string) { return label.Name, label.Shapes })
		})
		if err != nil {
			return err
		}
	}
	return nil
}
