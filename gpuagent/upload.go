package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/cenkalti/backoff/v5"

	"stallwatch/gpuagent/client"
	"stallwatch/gpuagent/retry"
	"stallwatch/internal/figure"
	"stallwatch/internal/present"
	"stallwatch/internal/report/gate"
)

type uploadCommand struct {
	Path string `arg:"" help:"A folder, a single file, or a tar or zip archive."`
	serverFlags
	Name      string   `placeholder:"NAME" help:"The report's name. The default is the name of PATH."`
	Tag       []string `placeholder:"TAG" help:"Tag the report, as nightly or branch:main. It may be repeated."`
	Format    string   `enum:"text,json,markdown" default:"text" help:"What to print: text (the link alone), json or markdown."`
	Baseline  string   `placeholder:"NAME" help:"The deployment to compare with, by name or P-number. The default is P1."`
	Scenario  string   `placeholder:"NAME" help:"Report on this scenario only."`
	Metric    string   `placeholder:"NAME" help:"What to compare, such as p95 or ttft. The default is mean, the mean latency. With --against, it may be a list."`
	FailOn    string   `enum:",primary,secondary" default:"" placeholder:"CLASS" help:"Exit with 3 if a comparison is primary (20% slower), or at least secondary (10%); else with 1 if a request failed; else with 4 if it cannot be judged."`
	SLO       string   `name:"slo" placeholder:"BOUNDS" help:"Give each deployment's capacity within bounds, such as ttft_p99<500ms,tpot<50ms. Exit with 3 if one meets them at no load."`
	MaxFailed string   `placeholder:"PCT" help:"The percentage of a group's requests that may fail without exit status 1. The default is 0."`
	againstFlags
	MeasuredAt time.Time     `placeholder:"TIME" help:"When the benchmark ran, as 2026-11-30T03:00:00Z, for its place in a history. The default is the bundle's own time, else now."`
	All        bool          `help:"Pack a folder's media, weights and .git too."`
	Nsys       string        `placeholder:"PATH" help:"The nsys that converts .nsys-rep files. The default is the one on the PATH."`
	RetryFor   time.Duration `default:"1m" help:"How long to keep trying a server that is out of reach."`
}

func (c *uploadCommand) Run(to streams) error {
	server, err := c.client()
	if err != nil {
		return err
	}
	ctx, stop := interruptible()
	defer stop()
	report, err := c.send(ctx, server, to)
	if err == nil && report.WasKnown {
		to.log.Printf("the same bytes were uploaded on %s, as %q; that report gets any new tags", present.Moment(report.Created), report.Name)
	}
	if err == nil {
		report, err = c.await(ctx, server, report, to)
	}
	if err != nil {
		return err
	}
	if len(c.Against) > 0 {
		return c.compare(ctx, server, report, to)
	}
	if err := c.print(ctx, server, report, to); err != nil {
		return err
	}
	if c.FailOn == "" && c.SLO == "" { // unlike `stallwatch analyze`, an upload that is not a gate succeeds despite failed requests
		return nil
	}
	if report.Gate == nil {
		return sayGate(c.judgeHere(report), to)
	}
	return sayGate(*report.Gate, to)
}

// sayGate logs a decision, and returns its exit status.
func sayGate(decision gate.Result, to streams) error {
	const mostReasons = 10
	to.log.Print(decision.Text)
	for _, reason := range decision.Reasons[:min(len(decision.Reasons), mostReasons)] {
		to.log.Print(reason)
	}
	return decision.ExitCode.Err()
}

// judgeHere stands in for a server of release 0.1, which has no gate.
func (c *uploadCommand) judgeHere(report client.Report) gate.Result {
	var found gate.Findings
	for _, comparison := range report.Comparisons {
		if gate.Reaches(c.FailOn, comparison.Classification) {
			found.TooSlow = []string{report.Verdict.Text}
		}
	}
	if report.Failed > 0 {
		found.FailedRequests = []string{figure.Plural(report.Failed, "request") + " failed."}
	}
	if len(report.Comparisons) == 0 || c.SLO != "" {
		found.Unjudged = []string{"Nothing was compared, or the server is too old to judge a bound."}
	}
	return found.Decide(cmp.Or(c.FailOn, c.SLO))
}

func (c *uploadCommand) send(ctx context.Context, server *client.Client, to streams) (client.Report, error) {
	bundle, query, err := c.open(ctx, to)
	if err != nil {
		return client.Report{}, err
	}
	defer bundle.Close()
	if c.Baseline != "" {
		query.Set("baseline", c.Baseline) // it may make a folder such as run1 a deployment
	}
	if !c.MeasuredAt.IsZero() {
		query.Set("measured_at", c.MeasuredAt.Format(time.RFC3339Nano))
	}
	info, err := bundle.Stat()
	if err != nil {
		return client.Report{}, err
	}
	if info.Size() == 0 {
		return client.Report{}, fmt.Errorf("%s is empty", c.Path)
	}
	to.log.Printf("sending %s to %s", figure.Bytes(info.Size()), server)
	return withRetries(ctx, c.RetryFor, to, func() (client.Report, error) {
		shown := to.progress("sending", info.Size(), true)
		defer shown.clear()
		return server.Upload(ctx, bundle, info.Size(), query, shown.set)
	})
}

// withRetries repeats a request as --retry-for allows, and tells the user of each pause.
func withRetries[T any](ctx context.Context, retryFor time.Duration, to streams, request func() (T, error)) (result T, err error) {
	logPause := func(cause error, pause time.Duration) {
		to.log.Printf("%v; trying again in %s", cause, figure.Seconds(pause.Seconds()))
	}
	err = retry.Do(ctx, retry.Options{For: retryFor, PausesOnly: true, OnPause: logPause}, func() error {
		result, err = request()
		return err
	})
	return result, err
}

func (c *uploadCommand) view() url.Values {
	view := url.Values{}
	if len(c.Against) > 0 {
		return view // the options are the comparison's
	}
	for key, value := range map[string]string{
		"baseline": c.Baseline, "scenario": c.Scenario, "metric": c.Metric,
		"slo": c.SLO, "fail_on": c.FailOn, "max_failed": c.MaxFailed,
	} {
		if value != "" {
			view.Set(key, value)
		}
	}
	return view
}

// await polls until the analysis ends. Unlike one long request, that outlasts a proxy's timeout and a server's restart.
func (c *uploadCommand) await(ctx context.Context, server *client.Client, sent client.Report, to streams) (client.Report, error) {
	const steps = 100
	shown := to.progress("analysing", steps, false)
	defer shown.clear()
	// The pauses are short at first, since most bundles take a moment.
	pauses := backoff.ExponentialBackOff{InitialInterval: 20 * time.Millisecond, Multiplier: 2, MaxInterval: time.Second}
	ask := func() (client.Report, error) {
		report, err := server.Report(ctx, sent.ID, c.view())
		if err == nil && report.IsPending() && report.Error != "" {
			err = errors.New(report.Error) // the server is stuck, which gets the patience of an outage
		}
		return report, err
	}
	for {
		report, err := withRetries(ctx, c.RetryFor, to, ask)
		switch {
		case err != nil:
			return report, fmt.Errorf("the bundle is at %s, but: %w", sent.URL, err)
		case report.Status == "ready":
			return report, nil
		case !report.IsPending():
			return report, fmt.Errorf("%s cannot be used: %s", c.Path, report.Error)
		}
		shown.set(int64(report.Progress * steps))
		time.Sleep(pauses.NextBackOff())
	}
}

func (c *uploadCommand) print(ctx context.Context, server *client.Client, report client.Report, to streams) error {
	link := report.URL
	// The link is to the figures. Whether they passed is in the comment and the exit status.
	view := c.view()
	view.Del("fail_on")
	view.Del("max_failed")
	if len(view) > 0 {
		link += "?" + view.Encode()
	}
	markdown := func() ([]byte, error) { return server.Markdown(ctx, report.ID, c.view()) }
	return c.show(ctx, result{report.Verdict.Text, link, report.JSON, markdown}, to)
}

// result is a report or a comparison, in each of the formats.
type result struct {
	verdict, link string
	json          []byte
	markdown      func() ([]byte, error)
}

// show logs the verdict, and prints the format that was asked for.
func (c *uploadCommand) show(ctx context.Context, r result, to streams) (err error) {
	to.log.Print(r.verdict)
	text := []byte(r.link + "\n")
	switch c.Format {
	case "json":
		text = r.json
	case "markdown":
		text, err = withRetries(ctx, c.RetryFor, to, r.markdown)
	}
	if c.Format != "text" {
		to.log.Print(r.link)
	}
	if err == nil {
		_, err = to.out.Write(text)
	}
	return err
}
