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

	"github.com/klauspost/compress/gzip"

	"stallwatch/internal/span"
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
func (c *Client) Send(ctx context.Context, run string, lines []byte) (Receipt, error) {
	receipt, err := c.post(ctx, run, lines)
	if refusal, ok := errors.AsType[*Refusal](err); !ok || refusal.Status != http.StatusRequestEntityTooLarge {
		return receipt, err
	}
	cut := bytes.LastIndexByte(lines[:len(lines)/2], '\n') + 1
	if cut = cmp.Or(cut, bytes.IndexByte(lines, '\n')+1); cut == 0 || cut == len(lines) {
		return receipt, err
	}
	if receipt, err = c.Send(ctx, run, lines[:cut]); err != nil {
		return receipt, err
	}
	second, err := c.Send(ctx, run, lines[cut:])
	receipt.Add(second)
	return receipt, err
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
