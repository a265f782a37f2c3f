package main

import (
	"context"
	"io"

	"stallwatch/internal/bundle"
	"stallwatch/internal/present/files"
	"stallwatch/internal/present/reportdoc"
	"stallwatch/internal/report/compare"
	"stallwatch/internal/report/gate"
)

type compareCommand struct {
	Base         string   `arg:"" help:"The bundle from before the change: a folder, a single file, or an archive."`
	Head         string   `arg:"" help:"The bundle from after it."`
	Format       string   `enum:"text,json,markdown" default:"text" help:"One of text, json and markdown."`
	Metric       []string `placeholder:"NAME" help:"What to compare: any of ${metrics}. Each is judged. The default is mean, the mean latency."`
	Scenario     string   `placeholder:"NAME" help:"Compare this scenario only."`
	FailOver     string   `placeholder:"PCT" help:"Exit with 3 if a group got worse by more than this percentage or began to fail; with 4 if that cannot be judged."`
	MaxFailed    string   `placeholder:"PCT" help:"The percentage of a group's requests that may begin to fail. The default is 0."`
	readingFlags `embed:""`
}

func (c *compareCommand) Run(ctx context.Context, to streams) error {
	request := compare.Request{Metrics: c.Metric, Scenario: c.Scenario, FailOver: c.FailOver, MaxFailed: c.MaxFailed}
	if err := request.Check(); err != nil {
		return err
	}
	base, err := c.collect(ctx, c.Base, bundle.Options{})
	if err != nil {
		return err
	}
	head, err := c.collect(ctx, c.Head, bundle.Options{})
	if err != nil {
		return err
	}
	result, err := request.Run(compare.Side{Name: c.Base, Facts: &base.Facts}, compare.Side{Name: c.Head, Facts: &head.Facts})
	if err != nil {
		return err
	}
	if err := c.print(to.out, result); err != nil || result.Gate == nil {
		return err
	}
	if c.Format == "json" && result.Gate.ExitCode != gate.Passed {
		explainGate(to, result.Gate)
	}
	return result.Gate.ExitCode.Err()
}

func (c *compareCommand) print(w io.Writer, result *compare.Result) error {
	if c.Format == "json" {
		// The fields are those of the API, where url is the page's.
		return files.JSON(w, struct {
			URL *string `json:"url"`
			*compare.Result
		}{Result: result})
	}
	return printDocument(w, reportdoc.Comparison{Result: result}.Document(), c.Format)
}
