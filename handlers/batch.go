package handlers

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"net/http"

	"github.com/klauspost/compress/gzip"

	"stallwatch/internal/fault"
	"stallwatch/internal/figure"
	"stallwatch/internal/limit"
	"stallwatch/internal/training/span"
)

// A few kilobytes of gzip can hold a whole batch, so posts that grow past smallBatch take turns.
const smallBatch = 1 << 20

var largeBatches = make(chan struct{}, 2)

// withRecords lends a post's lines. It knows gzip by its content, since proxies and scripts get the header wrong.
func (s *Server) withRecords(r *http.Request, use func(lines []byte) error) error {
	most := cmp.Or(s.Limits.Batch, span.MaxPost)
	tooLarge := limit.Exceeded("the post holds more records", figure.Bytes(most), "--max-batch")
	if r.ContentLength > most {
		return tooLarge
	}
	lines := bytes.NewBuffer(make([]byte, 0, min(max(r.ContentLength, 0), 4<<20)+bytes.MinRead))
	_, err := lines.ReadFrom(io.LimitReader(r.Body, most+1))
	if sent := lines; err == nil && int64(sent.Len()) <= most && bytes.HasPrefix(sent.Bytes(), []byte("\x1f\x8b")) {
		var plain io.Reader
		lines = &bytes.Buffer{}
		if plain, err = gzip.NewReader(sent); err == nil {
			plain = io.LimitReader(plain, most+1)
			_, err = lines.ReadFrom(io.LimitReader(plain, smallBatch))
		}
		if err == nil && lines.Len() == smallBatch {
			select {
			case largeBatches <- struct{}{}:
				defer func() { <-largeBatches }()
			case <-r.Context().Done():
				return r.Context().Err()
			}
			_, err = lines.ReadFrom(plain)
		}
	}
	switch {
	case int64(lines.Len()) > most:
		return tooLarge
	case err != nil:
		return errors.Join(err, fault.New(fault.Invalid, "the records could not be read, and none was stored: %s", err.Error()))
	}
	return use(lines.Bytes())
}
