package torchtrace

import (
	"bytes"
	"encoding/json"

	"stallwatch/internal/gpu"
	"stallwatch/internal/jsonscan"
)

// chunk is a stretch of the file that starts at an event, or at the file's start.
// It needs to know nothing of what came before: between objects, a string is a
// key of the top level, and brackets and commas are only separators.
type chunk struct {
	data []byte
	done chan any // a panic, or nil
	findings
}

// findings are what parsing gives. Their slices point into the chunk's data.
type findings struct {
	Damage
	activities                        []gpu.Activity
	host                              []gpu.HostEvent
	foreign                           [][]byte // the category of each event of another kind of device
	dropped                           int
	distributedInfo, deviceProperties []byte // raw
	endsEvents                        bool   // the list of events ends here
}

// startParsing parses the first length bytes in the background. first and last say where in the file they are.
func (c *chunk) startParsing(length int, first, last bool) {
	c.findings = findings{activities: c.activities[:0], host: c.host[:0], foreign: c.foreign[:0]}
	c.done = make(chan any, 1)
	go func() {
		defer func() { c.done <- recover() }()
		c.parse(c.data[:length], first, last)
	}()
}

func (c *chunk) parse(b []byte, first, last bool) {
	at := jsonscan.Space(b, 0)
	if first && at < len(b) && b[at] == '{' && !startsEvent(b, at) {
		at++ // into the object of the top level
	}
	var e event
	layout := jsonscan.Layout{Field: e.field, InnerField: e.argument}
	for {
		at = jsonscan.Space(b, at)
		if at == len(b) {
			return
		}
		end := at + 1
		switch b[at] {
		case ',', '[', '}':
		case ']':
			c.endsEvents = true
		case '{':
			e = event{}
			c.endsEvents = false
			end = layout.Object(b, at)
			if end >= 0 {
				c.add(&e)
			}
		case '"':
			e = event{}
			end = c.topLevel(b, at)
		default:
			e = event{}
			end = jsonscan.Bad
		}
		if end < 0 {
			// An event that the file ends in is reported as the cut, and not as damage too.
			ranOut := end == jsonscan.Short && last
			end = resume(b, at+1)
			if end < len(b) || !ranOut {
				c.countSkipped(&e)
			}
		}
		at = end
	}
}

func (c *chunk) countSkipped(e *event) {
	c.Skipped++
	if track, _ := trackOf(e.category); track == kernel || track == memory {
		c.SkippedGPU++
	}
}

// topLevel reads a member of the top level. It steps into the list of events.
func (c *chunk) topLevel(b []byte, at int) int {
	keyEnd := jsonscan.String(b, at)
	if keyEnd < 0 {
		return keyEnd
	}
	colon := jsonscan.Space(b, keyEnd)
	if colon == len(b) {
		return jsonscan.Short
	}
	if b[colon] != ':' {
		return jsonscan.Bad
	}
	key := string(b[at+1 : keyEnd-1])
	start := jsonscan.Space(b, colon+1)
	if key == "traceEvents" {
		return start
	}
	end := jsonscan.Value(b, start)
	if end >= 0 && key == "distributedInfo" {
		c.distributedInfo = b[start:end]
	}
	if end >= 0 && key == "deviceProperties" {
		c.deviceProperties = b[start:end]
	}
	return end
}

// resume finds the next event, or member of the top level, after damage.
func resume(b []byte, at int) int {
	for ; at < len(b); at++ {
		switch b[at] {
		case '{':
			if startsEvent(b, at) {
				return at
			}
		case '"':
			for _, key := range []string{`"distributedInfo"`, `"deviceProperties"`, `"traceEvents"`} {
				if bytes.HasPrefix(b[at:], []byte(key)) {
					return at
				}
			}
		case ']':
			// The list of events ends after an object; a list inside an event does not.
			if before := bytes.TrimRight(b[max(0, at-64):at], " \t\r\n"); bytes.HasSuffix(before, []byte("}")) {
				return at
			}
		}
	}
	return at
}

// record hands what was found to the recording.
func (c *chunk) record(into *gpu.Recording) {
	for i := range c.activities {
		into.Add(&c.activities[i], jsonscan.Text)
	}
	for i := range c.host {
		into.AddHost(&c.host[i], jsonscan.Text)
	}
	into.Dropped += c.dropped

	// These only label what was found, so one that has another shape is passed over.
	var distributed struct{ Rank *int }
	if json.Unmarshal(c.distributedInfo, &distributed) == nil && distributed.Rank != nil && *distributed.Rank >= 0 {
		into.Rank = distributed.Rank
	}
	var devices []struct {
		ID   int
		Name string
	}
	if json.Unmarshal(c.deviceProperties, &devices) == nil {
		for _, device := range devices {
			into.DeviceNames[device.ID] = device.Name
		}
	}
}
