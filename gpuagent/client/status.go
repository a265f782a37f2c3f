package client

import (
	"context"
	"encoding/json"
	"net/url"
)

// RunStatus is how the server says that a run stands.
func (c *Client) RunStatus(ctx context.Context, run string) (string, error) {
	answer, err := c.get(ctx, "/api/v1/runs/"+url.PathEscape(run), nil)
	if err != nil {
		return "", err
	}
	var reply struct{ Status string }
	err = json.Unmarshal(answer, &reply)
	return reply.Status, err
}
