package load

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"stallwatch/gpuagent/bench/plan"
	"stallwatch/internal/jsonscan"
)

// followJob polls the job that a reply announces, fetches its content if the plan says so, and returns its last state.
func (c *Client) followJob(ctx context.Context, s *plan.Scenario, state reply) (reply, error) {
	id := member(state.body, "id")
	if len(id) == 0 || jsonscan.Text(id) == "" {
		return state, fmt.Errorf(`the reply has no job's "id": %s`, oneLine(string(state.body)))
	}
	get := func(path string) (reply, error) {
		return c.fetch(ctx, http.MethodGet, strings.ReplaceAll(path, "{id}", url.PathEscape(jsonscan.Text(id))), s.Headers)
	}
	for polls := 0; ; polls++ {
		status := strings.ToLower(strings.Trim(string(member(state.body, "status")), `"`))
		switch {
		case status == "completed" || status == "succeeded":
			if s.Job.Content == "" {
				return state, nil
			}
			_, err := get(s.Job.Content)
			return state, err
		case status == "failed" || status == "error" || status == "cancelled" || status == "canceled" || status == "expired":
			return state, fmt.Errorf("the job's status is %s", oneLine(status+" "+string(member(state.body, "error"))))
		case status == "" && polls > 0:
			return state, fmt.Errorf(`the job has no "status": %s`, oneLine(string(state.body)))
		}
		select {
		case <-time.After(s.Job.Every):
		case <-ctx.Done():
			return state, fmt.Errorf("the job is still %s: %w", oneLine(status), context.Cause(ctx))
		}
		var err error
		state, err = get(s.Job.Poll)
		if err != nil {
			return state, err
		}
	}
}
