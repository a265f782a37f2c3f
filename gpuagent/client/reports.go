package client

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"time"

	"stallwatch/internal/report/gate"
)

// Report is what the agent reads of a report.
type Report struct {
	ID, URL, Status, Error string
	Progress               float64
	Failed                 int
	Verdict                struct{ Text string }
	Comparisons            []struct{ Classification string }
	Gate                   *gate.Result
	Name                   string
	Created                time.Time `json:"created_at"`
	WasKnown               bool      `json:"uploaded_before"`
	// JSON is the whole of it, as it came.
	JSON []byte `json:"-"`
}

// IsPending reports whether the server has yet to finish the analysis.
func (r Report) IsPending() bool { return r.Status == "queued" || r.Status == "processing" }

func parseReport(body []byte, err error) (Report, error) {
	if err != nil {
		return Report{}, err
	}
	report := Report{JSON: body}
	if err := json.Unmarshal(body, &report); err != nil || report.ID == "" {
		return Report{}, errNotStallwatch
	}
	return report, nil
}

// An upload may take any time, but not stand still for longer than this. That includes the server's sync to disk.
const stallTimeout = 2 * time.Minute

var errStalled = errors.New("the upload has stood still for two minutes")

// Upload sends a bundle once. progress is told how many of its bytes have gone.
func (c *Client) Upload(ctx context.Context, bundle io.ReaderAt, size int64, query url.Values, progress func(sent int64)) (Report, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(stallTimeout, func() { cancel(errStalled) })
	defer stall.Stop()
	onProgress := func(sent int64) {
		stall.Reset(stallTimeout)
		progress(sent)
	}
	newBody := func() io.ReadCloser {
		return io.NopCloser(&progressReader{from: io.NewSectionReader(bundle, 0, size), progress: onProgress})
	}
	r, err := c.request(ctx, http.MethodPost, "/api/v1/reports", query, nil)
	if err != nil {
		return Report{}, err
	}
	r.Body = newBody()
	r.GetBody = func() (io.ReadCloser, error) { return newBody(), nil } // for a redirect
	r.ContentLength = size
	r.Header.Set("Content-Type", "application/octet-stream")
	r.Header.Set("Expect", "100-continue") // a refusal then comes before the gigabytes, and not as a broken pipe
	return parseReport(c.do(r))
}

type progressReader struct {
	from     io.Reader
	sent     int64
	progress func(sent int64)
}

func (m *progressReader) Read(p []byte) (int, error) {
	n, err := m.from.Read(p)
	m.sent += int64(n)
	m.progress(m.sent)
	return n, err
}

// Report fetches a report. The view holds its options, such as the baseline.
func (c *Client) Report(ctx context.Context, id string, view url.Values) (Report, error) {
	return parseReport(c.get(ctx, "/api/v1/reports/"+url.PathEscape(id), view))
}

// Markdown fetches a ready report's review comment.
func (c *Client) Markdown(ctx context.Context, id string, view url.Values) ([]byte, error) {
	return c.get(ctx, "/r/"+url.PathEscape(id)+".md", view)
}
