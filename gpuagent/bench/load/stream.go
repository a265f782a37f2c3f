package load

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"time"
)

// readStream times the events of an OpenAI-style completion. Only those with text count as tokens:
// the first event of a chat often has just a role, and comes before the prompt has been read.
func readStream(response *http.Response, r *Result) error {
	r.Figures = reply{header: response.Header}.figures()
	var (
		lastText   time.Time
		isFinished bool
	)
	lines := bufio.NewScanner(response.Body)
	lines.Buffer(nil, maxReply)
	for lines.Scan() {
		now := time.Now()
		event, isData := bytes.CutPrefix(lines.Bytes(), []byte("data:"))
		if !isData {
			continue
		}
		if err := (reply{body: event}).failure(); err != nil {
			return err
		}
		addFigures(&r.Figures, event)
		choice := bytes.TrimPrefix(member(event, "choices"), []byte("[")) // member reads no further than the first
		if string(bytes.TrimSpace(event)) == "[DONE]" || hasContent(member(choice, "finish_reason")) {
			isFinished = true
			r.End = now
		}
		if !hasText(choice) {
			continue
		}
		if lastText.IsZero() {
			r.TTFT = now.Sub(r.Start).Seconds()
		} else {
			r.Gaps = append(r.Gaps, float32(now.Sub(lastText).Seconds()))
		}
		lastText = now
	}
	switch {
	case lines.Err() != nil:
		return fmt.Errorf("the stream broke off: %w", lines.Err())
	case !isFinished:
		return errors.New("the stream ended with neither [DONE] nor a finish_reason")
	case r.OutputTokens == 0 && !lastText.IsZero():
		r.OutputTokens = len(r.Gaps) + 1
		r.ChunksAsTokens = true
	}
	return nil
}

func hasText(choice []byte) bool {
	delta := member(choice, "delta")
	for _, key := range []string{"content", "reasoning_content", "reasoning", "tool_calls"} {
		if hasContent(member(delta, key)) {
			return true
		}
	}
	return hasContent(member(choice, "text"))
}
