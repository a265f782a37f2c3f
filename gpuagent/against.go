package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"stallwatch/gpuagent/client"
	"stallwatch/internal/present"
	"stallwatch/internal/report/gate"
)

// againstFlags set an upload against an earlier report.
type againstFlags struct {
	Against  []string `placeholder:"TAG|ID" help:"Print the comparison with the newest other report that has this tag, or with this report. Of a list, such as commit:abc,branch:main, the first that gives one counts."`
	FailOver string   `placeholder:"PCT" help:"With --against: exit with 3 if a group got worse by more than this percentage or began to fail; with 4 if that cannot be judged."`
}

// Validate refuses flags that would be ignored, since a gate that is ignored passes.
func (c *uploadCommand) Validate() error {
	switch {
	case len(c.Against) == 0 && c.FailOver != "":
		return errors.New("--fail-over needs --against; to judge one bundle by itself, use --fail-on")
	case len(c.Against) > 0 && (c.FailOn != "" || c.SLO != ""):
		return errors.New("--fail-on and --slo judge one bundle by itself; with --against, use --fail-over")
	}
	return nil
}

// compare prints a ready report's comparison with its base, and returns the gate's exit status.
func (c *uploadCommand) compare(ctx context.Context, server *client.Client, head client.Report, to streams) error {
	base, err := withRetries(ctx, c.RetryFor, to, func() (string, error) { return server.Base(ctx, head.ID, c.Against) })
	if err != nil {
		return fmt.Errorf("the bundle is at %s, but: %w", head.URL, err)
	}
	if base == "" {
		return c.sayNoBase(ctx, head, to)
	}
	query := url.Values{"base": {base}, "head": {head.ID}, "metric": {c.Metric}, "scenario": {c.Scenario}, "fail_over": {c.FailOver}, "max_failed": {c.MaxFailed}}
	comparison, err := withRetries(ctx, c.RetryFor, to, func() (client.Comparison, error) { return server.Compare(ctx, query) })
	if err != nil {
		return fmt.Errorf("the bundle is at %s, but: %w", head.URL, err)
	}
	markdown := func() ([]byte, error) { return server.CompareMarkdown(ctx, query) }
	to.log.Print(comparison.Base.About)
	if err := c.show(ctx, result{comparison.Verdict, comparison.URL, comparison.JSON, markdown}, to); err != nil {
		return err
	}
	if comparison.Gate == nil {
		return nil
	}
	return sayGate(*comparison.Gate, to)
}

// sayNoBase still prints something in the format that was asked for, so that the comment of an earlier push is replaced.
func (c *uploadCommand) sayNoBase(ctx context.Context, head client.Report, to streams) error {
	text := fmt.Sprintf("Nothing was compared: no other report has %s.", strings.Join(c.Against, " or "))
	comment := present.Document{Answer: present.Answer{Text: text}, Link: present.Link{Text: "The report of this upload", URL: head.URL}}
	var decision *gate.Result
	if c.FailOver != "" {
		found := gate.Findings{Unjudged: []string{"There is no base. Upload one with that tag first."}}
		decision = new(found.Decide("a threshold of " + strings.TrimSuffix(c.FailOver, "%") + "%"))
		comment.Answer.Details = present.Texts(decision.Text, decision.Reasons[0])
	}
	body, err := json.MarshalIndent(map[string]any{"url": head.URL, "verdict": text, "base": nil, "groups": []any{}, "gate": decision}, "", "  ")
	if err != nil {
		return err
	}
	markdown := func() ([]byte, error) { return []byte(comment.Markdown()), nil }
	if err := c.show(ctx, result{text, head.URL, append(body, '\n'), markdown}, to); err != nil || decision == nil {
		return err
	}
	return sayGate(*decision, to)
}
