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

	"stallwatch/gpuagent/retry"
	"stallwatch/internal/training/span"
)

// Receipt is what a server did with some records. Neither the stored nor the rejected need sending again.
type Receipt struct {
	Stored, Rejected int
	// Reason is why the first was rejected.
	Reason string
	// Profile is the request in the last reply, or nil.
	Profile *span.ProfileRequest
}

// Add counts another receipt in.
func (r *Receipt) Add(more Receipt) {
	r.Stored += more.Stored
	r.Rejected += more.Rejected
	r.Reason = cmp.Or(r.Reason, more.Reason)
	r.Profile = more.Profile
}

// RunURL is the address of a run's page.
func (c *Client) RunURL(run string) string { return c.String() + "/runs/" + url.PathEscape(run) }

// Send posts whole lines to a run, in smaller parts if the server or a proxy finds them too large.
// A post with no lines tells the server that the run is alive.
func (c *Client) Send(ctx context.Context, run string, lines []byte) (Receipt, error) {
	var total Receipt
	partSize := len(lines)
	post := c.post
	for {
		part := firstLines(lines, partSize)
		receipt, err := post(ctx, run, part)
		if hasStatus(err, http.StatusRequestEntityTooLarge) && canHalve(part) {
			partSize = len(part) / 2
			post = c.postPart
			continue
		}
		if err != nil {
			return total, err
		}
		total.Add(receipt)
		lines = lines[len(part):]
		if len(lines) == 0 {
			return total, nil
		}
	}
}

// postPart waits out a rate limit itself. The caller's next try would begin at the first part, and meet the limit again.
func (c *Client) postPart(ctx context.Context, run string, part []byte) (receipt Receipt, err error) {
	err = retry.Do(ctx, retry.Options{For: 5 * time.Second, PausesOnly: true}, func() error {
		receipt, err = c.post(ctx, run, part)
		if hasStatus(err, http.StatusTooManyRequests) {
			return err
		}
		return retry.Stop(err)
	})
	return receipt, err
}

func canHalve(lines []byte) bool { return len(firstLines(lines, len(lines)/2)) < len(lines) }

// firstLines returns the lines that fit in size bytes, or the first line if none does.
func firstLines(lines []byte, size int) []byte {
	if size >= len(lines) {
		return lines
	}
	if last := bytes.LastIndexByte(lines[:size], '\n'); last >= 0 {
		return lines[:last+1]
	}
	if first := bytes.IndexByte(lines, '\n'); first >= 0 {
		return lines[:first+1]
	}
	return lines
}

func hasStatus(err error, status int) bool {
	refusal, ok := errors.AsType[*Refusal](err)
	return ok && refusal.Status == status
}

var gzipWriters = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}

func (c *Client) post(ctx context.Context, run string, lines []byte) (Receipt, error) {
	var body bytes.Buffer
	packer := gzipWriters.Get().(*gzip.Writer)
	packer.Reset(&body)
	_, _ = packer.Write(lines) // writing to memory cannot fail
	_ = packer.Close()
	gzipWriters.Put(packer)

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
	reply := span.Reply{Accepted: -1} // it stays so if the answer has no such field
	if err := json.Unmarshal(answer, &reply); err != nil || reply.Accepted < 0 {
		return Receipt{}, errNotStallwatch
	}
	receipt := Receipt{Stored: reply.Accepted + reply.Duplicates, Profile: reply.Profile}
	if len(reply.Rejected) > 0 {
		receipt.Rejected = max(reply.RejectedCount, len(reply.Rejected))
		receipt.Reason = reply.Rejected[0].Message
	}
	return receipt, nil
}
