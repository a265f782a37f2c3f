package reportdoc

import (
	"math"
	"net/url"
	"strconv"

	"stallwatch/internal/fault"
	"stallwatch/internal/gpu"
)

// shortestWindow, in nanoseconds, is where zooming ends.
const shortestWindow = 100

// TraceView is everything that a reader can change on a trace's page. It lives in the URL.
type TraceView struct {
	// GPU is a device's number, and Search a part of a kernel's name or family.
	GPU, Search string
	// From and To are microseconds after the device's first activity. Step counts from 1, and takes their place.
	From, To, Step string
	// Mark is an operator, or a kernel's title, that has a lane of its own.
	Mark string
}

func (v *TraceView) parameters() map[string]*string {
	return map[string]*string{"gpu": &v.GPU, "q": &v.Search, "from": &v.From, "to": &v.To, "step": &v.Step, "mark": &v.Mark}
}

// ParseTraceView reads a view from a query.
func ParseTraceView(query url.Values) TraceView {
	var v TraceView
	readParameters(query, v.parameters())
	return v
}

// Values are the parameters that are not at their default.
func (v TraceView) Values() url.Values { return givenParameters(v.parameters()) }

// Window is the view's part of a device's span, on the trace's clock. What reaches past the span is cut off.
func (v TraceView) Window(device *gpu.Device) (gpu.Span, error) {
	whole := device.Whole()
	window := whole
	if v.Step != "" {
		number, err := strconv.Atoi(v.Step)
		if err != nil || number < 1 || number > len(device.Steps) {
			return window, fault.InField("step", "there is no step %q; GPU %d has %d", v.Step, device.ID, len(device.Steps))
		}
		window = device.Steps[number-1].Window
	} else {
		for _, end := range []struct {
			name, text string
			moment     *int64
		}{{"from", v.From, &window.Start}, {"to", v.To, &window.End}} {
			if end.text == "" {
				continue
			}
			us, err := strconv.ParseFloat(end.text, 64)
			if err != nil || math.IsNaN(us) {
				return window, fault.InField(end.name, "%s must be a number of microseconds, not %q", end.name, end.text)
			}
			*end.moment = whole.Start + int64(math.Round(min(max(0, us*1000), float64(device.Span))))
		}
	}
	window.Start = max(window.Start, whole.Start)
	window.End = min(window.End, whole.End)
	if window != whole && window.Start >= window.End {
		field := "to"
		if v.Step != "" {
			field = "step"
		}
		return window, fault.InField(field, "that window has no part of the time in which GPU %d was traced", device.ID)
	}
	return window, nil
}

// Showing returns the view with another window, which is moved and shortened to fit the device's span.
func (v TraceView) Showing(device *gpu.Device, window gpu.Span) TraceView {
	length := min(max(window.End-window.Start, shortestWindow), device.Span)
	from := min(max(0, window.Start-device.Start), device.Span-length)
	micros := func(ns int64) string { return strconv.FormatFloat(float64(ns)/1000, 'f', -1, 64) }
	v.Step = ""
	v.From = micros(from)
	v.To = micros(from + length)
	if length == device.Span {
		v.From = ""
		v.To = ""
	}
	return v
}
