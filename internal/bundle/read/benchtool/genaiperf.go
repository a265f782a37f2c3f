package benchtool

import (
	"bytes"
	"math"

	"stallwatch/internal/bundle/parsed"
	"stallwatch/internal/jsonscan"
)

// genaiPerfRows is the profile export of GenAI-Perf and Perf Analyzer. Each experiment is a run,
// and each request holds its whole prompt and every chunk of its response.
var genaiPerfRows = Format{
	Tool: "GenAI-Perf", split: true,
	matches: func(first outline) bool {
		return first["experiments.requests"] && first.any("experiments.experiment", "service_kind")
	},
	read: func(d *valueReader, into *fileBuilder) {
		d.Object(func(key string) {
			if key == "experiments" {
				d.Array(func() { readExperiment(d, into.newRun()) })
			}
		})
	},
}

// maxChunk is how much of a response's chunk is looked at. A longer one has content.
const maxChunk = 64 << 10

func readExperiment(d *valueReader, run *runBuilder) {
	d.Object(func(key string) {
		switch key {
		case "experiment":
			load := d.settings("mode", "value")
			switch load["mode"] {
			case "concurrency":
				run.Demand = limitedDemand(load.number("value"), 0)
			case "request_rate":
				run.Demand = limitedDemand(0, load.number("value"))
			}
		case "requests":
			d.Array(func() {
				q := readExchange(d)
				if !d.Damaged() {
					run.add(q)
				}
			})
		}
	})
}

// readExchange reads one request, and the chunks of its response.
func readExchange(d *valueReader) request {
	var sent int64
	var received []int64
	r := response{tokens: math.NaN()}
	d.Object(func(key string) {
		switch key {
		case "timestamp":
			sent = d.nanoseconds()
		case "response_timestamps":
			d.Array(func() { received = append(received, d.nanoseconds()) })
		case "response_outputs":
			d.Array(func() { r.readChunk(d) })
		}
	})
	q := unknownRequest()
	if r.failed || len(received) == 0 {
		q.outcome = parsed.Failed
	}
	if len(received) == 0 {
		return q
	}
	q.start = float64(sent) / 1e9
	q.latency = float64(received[len(received)-1]-sent) / 1e9
	q.tokens = r.tokens
	if r.chunks != len(received) { // then there is no telling which time is which chunk's
		r.empty = 0
	}
	// A response that came whole has no first token to time.
	if r.empty < len(received) && (r.streamed || len(received) > 1) {
		q.ttft = float64(received[r.empty]-sent) / 1e9
	}
	q.tpot = q.perToken()
	return q
}

// response is what the chunks of one answer show.
type response struct {
	chunks int
	// empty counts the chunks before the first with content. The tool does not time those either.
	empty            int
	streamed, failed bool
	tokens           float64 // as the server counted them; the tool's own count needs a tokenizer
}

func (r *response) readChunk(d *valueReader) {
	awaitsContent := r.empty == r.chunks
	content := true
	d.Object(func(key string) {
		if key != "response" {
			return // Triton's own protocol names its outputs, and marks nothing
		}
		raw := d.Scalar(maxChunk)
		// After the first content, only an error or the count of tokens is worth parsing a chunk for.
		if awaitsContent || bytes.Contains(raw, []byte("error")) || bytes.Contains(raw, []byte("completion_tokens")) {
			content = false
			for line := range bytes.Lines([]byte(jsonscan.Text(raw))) {
				content = r.readLine(bytes.TrimSpace(line)) || content
			}
		}
	})
	r.chunks++
	if awaitsContent && !content {
		r.empty++
	}
}

// readLine takes a line of a stream of server-sent events, or a whole body, and reports whether it may hold output.
func (r *response) readLine(line []byte) (content bool) {
	switch field, value, found := bytes.Cut(line, []byte(":")); {
	case len(field) == 0, found && (string(field) == "id" || string(field) == "retry"):
		return false
	case string(field) == "event":
		r.failed = r.failed || bytes.Contains(bytes.ToLower(value), []byte("error"))
		return false
	case string(field) == "data":
		r.streamed = true
		line = bytes.TrimSpace(value)
	}
	if len(line) == 0 || line[0] != '{' {
		return len(line) > 0 && string(line) != "[DONE]"
	}
	content = true
	jsonscan.Object(line, 0, func(key, value []byte) {
		switch string(key) {
		case "error":
			r.failed = r.failed || isFilled(value)
		case "object":
			r.failed = r.failed || string(value) == `"error"`
		case "choices":
			content = hasOutput(bytes.TrimLeft(value, "[ "))
		case "usage":
			members(value, func(key, value []byte) {
				if tokens, ok := jsonscan.Float(value); ok && string(key) == "completion_tokens" {
					r.tokens = tokens
				}
			})
		}
	})
	return content
}

// members visits those of a value that is an object.
func members(value []byte, member func(key, value []byte)) {
	if len(value) > 0 && value[0] == '{' {
		jsonscan.Object(value, 0, member)
	}
}

func isFilled(value []byte) bool {
	return !jsonscan.IsNull(value) && string(value) != `""` && string(value) != "[]" && string(value) != "false"
}

// hasOutput reports whether a choice holds more than a role or a reason to finish.
func hasOutput(choice []byte) (found bool) {
	members(choice, func(key, value []byte) {
		switch string(key) {
		case "delta", "message":
			found = found || hasOutput(value)
		case "text", "content", "reasoning", "reasoning_content", "tool_calls":
			found = found || isFilled(value)
		}
	})
	return found
}
