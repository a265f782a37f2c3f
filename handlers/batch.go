package handlers

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"

	"github.com/klauspost/compress/gzip"

	"stallwatch/internal/fault"
	"stallwatch/internal/figure"
	"stallwatch/internal/limit"
	"stallwatch/internal/training/span"
)

// A few kilobytes of gzip can hold a whole batch, so only two posts at a time may expand past smallBatch.
const smallBatch = 1 << 20

var largeBatches = make(chan struct{}, 2)

// withRecords calls use with a post's lines. It knows gzip by its content, since proxies and scripts get the header wrong.
func (s *Server) withRecords(r *http.Request, use func(lines []byte) error) error {
	const maxReserved = 4 << 20 // Content-Length is only a claim
	most := cmp.Or(s.Limits.Batch, span.MaxPost)
	if r.ContentLength > most {
		return checkRecords(r.ContentLength, most, nil)
	}
	reserved := min(max(r.ContentLength, 0), maxReserved) + bytes.MinRead
	sent := bytes.NewBuffer(make([]byte, 0, reserved))
	size, err := sent.ReadFrom(io.LimitReader(r.Body, most+1))
	if err := checkRecords(size, most, err); err != nil {
		return err
	}
	if bytes.HasPrefix(sent.Bytes(), []byte("\x1f\x8b")) {
		return withExpanded(r.Context(), sent, most, use)
	}
	return use(sent.Bytes())
}

func withExpanded(ctx context.Context, packed io.Reader, most int64, use func(lines []byte) error) error {
	expander, err := gzip.NewReader(packed)
	if err != nil {
		return checkRecords(0, most, err)
	}
	plain := io.LimitReader(expander, most+1)
	var lines bytes.Buffer
	_, err = lines.ReadFrom(io.LimitReader(plain, smallBatch))
	if err == nil && lines.Len() == smallBatch {
		select {
		case largeBatches <- struct{}{}:
			defer func() { <-largeBatches }()
		case <-ctx.Done():
			return ctx.Err()
		}
		_, err = lines.ReadFrom(plain)
	}
	if err := checkRecords(int64(lines.Len()), most, err); err != nil {
		return err
	}
	return use(lines.Bytes())
}

// checkRecords refuses a post that is too large, or that could not be read.
func checkRecords(size, most int64, readErr error) error {
	switch {
	case size > most:
		return limit.Exceeded("the post holds more records", figure.Bytes(most), "--max-batch")
	case readErr != nil:
		return errors.Join(readErr, fault.New(fault.Invalid, "the records could not be read, and none was stored: %v", readErr))
	}
	return nil
}
