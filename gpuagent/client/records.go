package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/klauspost/compress/gzip"

	"stallwatch/internal/training/span"
)

// Receipt is what a server made of some records. It has no more use for any of them.
type Receipt struct {
	Stored, Rejected int
	// Reason is why the first was rejected.
	Reason string
}

// Add counts another receipt in.
func (r *Receipt) Add(more Receipt) {
	*r = Receipt{r.Stored + more.Stored, r.Rejected + more.Rejected, cmp.Or(r.Reason, more.Reason)}
}

// RunURL is the address of a run's page.
func (c *Client) RunURL(run string) string { return c.String() + "/runs/" + url.PathEscape(run) }

// Send posts whole lines to a run, in smaller parts if the server or a proxy finds them too large. No lines count as contact.
func (c *Client) Send(ctx context.Context, run string, lines []byte) (total Receipt, _ error) {
	// The caller's next try would begin at the first part again, so a limit on the rate is waited out here.
	const maxWaits, wait = 5, time.Second
	for whole, size, waits := len(lines), len(lines), 0; ; {
		part := firstLines(lines, size)
		receipt, err := c.post(ctx, run, part)
		switch {
		case err == nil:
			total.Add(receipt)
			if lines, waits = lines[len(part):], 0; len(lines) == 0 {
				return total, nil
			}
		case hasStatus(err, http.StatusRequestEntityTooLarge) && len(firstLines(part, len(part)/2)) < len(part):
			size = len(part) / 2
		case hasStatus(err, http.StatusTooManyRequests) && size < whole && waits < maxWaits:
			waits++
			select {
			case <-time.After(wait):
			case <-ctx.Done():
			}
		default:
			return total, err
		}
	}
}

// firstLines are those that fit in size, or else the first one.
func firstLines(lines []byte, size int) []byte {
	if size >= len(lines) {
		return lines
	}
	return lines[:cmp.Or(bytes.LastIndexByte(lines[:size], '\n')+1, bytes.IndexByte(lines, '\n')+1, len(lines))]
}

func hasStatus(err error, status int) bool {
	refusal, ok := errors.AsType[*Refusal](err)
	return ok && refusal.Status == status
}

var packers = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}

func (c *Client) post(ctx context.Context, run string, lines []byte) (Receipt, error) {
	var body bytes.Buffer
	packer := packers.Get().(*gzip.Writer)
	packer.Reset(&body)
	_, _ = packer.Write(lines) // writing to memory cannot fail
	_ = packer.Close()
	packers.Put(packer)

	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	r, err := c.request(ctx, http.MethodPost, "/api/v1/runs/"+url.PathEscape(run)+"/spans", nil, &body)
	if err != nil {
		return Receipt{}, err
	}
	r.Header.Set("Content-Type", "application/x-ndjson")
	r.Header.Set("Content-Encoding", "gzip")
	answer, err := c.do(r)
	if err != nil {
		return Receipt{}, err
	}
	reply := span.Reply{Accepted: -1}
	if json.Unmarshal(answer, &reply) != nil || reply.Accepted < 0 {
		return Receipt{}, errForeign
	}
	receipt := Receipt{Stored: reply.Accepted + reply.Duplicates}
	if len(reply.Rejected) > 0 {
		receipt.Rejected, receipt.Reason = max(reply.RejectedCount, len(reply.Rejected)), reply.Rejected[0].Message
	}
	return receipt, nil
}
