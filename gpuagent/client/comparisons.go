package client

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"

	"stallwatch/internal/report/gate"
)

// Comparison is what the agent reads of a comparison of two reports.
type Comparison struct {
	URL, Verdict string
	Base         struct{ About string }
	Gate         *gate.Result
	// JSON is the whole of it, as it came.
	JSON []byte `json:"-"`
}

// Base finds the report to compare one with, by the first of the tags or ids that gives one. It is "" if none does.
func (c *Client) Base(ctx context.Context, head string, against []string) (id string, err error) {
	body, err := c.get(ctx, "/api/v1/reports/"+url.PathEscape(head)+"/base", url.Values{"against": against})
	if hasStatus(err, http.StatusNotFound) {
		return "", errors.Join(err, errors.New("--against needs a server newer than release 0.1"))
	}
	if err != nil {
		return "", err
	}
	var answer struct{ Base struct{ ID string } }
	if json.Unmarshal(body, &answer) != nil {
		return "", errNotStallwatch
	}
	return answer.Base.ID, nil
}

// Compare fetches a comparison. The query names its base and head, and holds its options.
func (c *Client) Compare(ctx context.Context, query url.Values) (Comparison, error) {
	body, err := c.get(ctx, "/api/v1/compare", query)
	if err != nil {
		return Comparison{}, err
	}
	comparison := Comparison{JSON: body}
	if json.Unmarshal(body, &comparison) != nil || comparison.Verdict == "" {
		return Comparison{}, errNotStallwatch
	}
	return comparison, nil
}

// CompareMarkdown fetches a comparison's review comment.
func (c *Client) CompareMarkdown(ctx context.Context, query url.Values) ([]byte, error) {
	return c.get(ctx, "/compare.md", query)
}
