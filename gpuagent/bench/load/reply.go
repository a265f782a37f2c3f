package load

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"net/http"

	"stallwatch/internal/bundle/benchfile"
	"stallwatch/internal/jsonscan"
)

// maxReply is how much of a JSON reply is kept. Images come inside one.
const maxReply = 256 << 20

// reply is an answer that has been read to its end. Its body is empty unless it is a JSON object.
type reply struct {
	header http.Header
	body   []byte
}

func readReply(response *http.Response) (reply, error) {
	const head = 512
	var body bytes.Buffer
	_, err := body.ReadFrom(io.LimitReader(response.Body, head))
	if err == nil && bytes.HasPrefix(bytes.TrimSpace(body.Bytes()), []byte("{")) {
		body.Grow(int(min(max(response.ContentLength, 0), maxReply)) + bytes.MinRead)
		_, err = body.ReadFrom(io.LimitReader(response.Body, maxReply))
	} else {
		body.Reset()
	}
	if err == nil {
		_, err = io.Copy(io.Discard, response.Body)
	}
	if err != nil {
		return reply{}, fmt.Errorf("the reply broke off: %w", err)
	}
	return reply{response.Header, body.Bytes()}, nil
}

// member gives the raw value at a path of keys, or nil. It decodes nothing, so an image of many megabytes costs little.
func member(object []byte, keys ...string) []byte {
	for _, wanted := range keys {
		start := jsonscan.Space(object, 0)
		if start == len(object) || object[start] != '{' {
			return nil
		}
		var found []byte
		jsonscan.Object(object, start, func(key, value []byte) {
			if string(key) == wanted {
				found = value
			}
		})
		object = found
	}
	return object
}

// number is nil unless the raw value is a finite one of 0 or more.
func number(raw []byte) *float64 {
	if len(raw) == 0 {
		return nil
	}
	value, ok := jsonscan.Float(raw)
	if !ok || !(value >= 0 && value <= math.MaxInt32) {
		return nil
	}
	return &value
}

func (r reply) figures() (f benchfile.Figures) {
	f.Inference = number([]byte(r.header.Get("X-Inference-Time-S")))
	addFigures(&f, r.body)
	return f
}

// addFigures takes what a reply, or an event of a stream, says of the server's time and of tokens.
func addFigures(f *benchfile.Figures, object []byte) {
	if seconds := number(member(object, "inference_time_s")); seconds != nil {
		f.Inference = seconds
	}
	usage := member(object, "usage")
	if tokens := number(member(usage, "prompt_tokens")); tokens != nil {
		f.InputTokens = int(*tokens)
	}
	if tokens := number(member(usage, "completion_tokens")); tokens != nil {
		f.OutputTokens = int(*tokens)
	}
}

// failure is the error in a reply whose status was a success, or nil.
func (r reply) failure() error {
	raw := member(r.body, "error")
	if !hasContent(raw) {
		return nil
	}
	return fmt.Errorf("the server reported an error: %s", oneLine(string(raw)))
}

func hasContent(raw []byte) bool {
	switch string(raw) {
	case "", "null", "false", "0", `""`, "{}", "[]":
		return false
	}
	return true
}
