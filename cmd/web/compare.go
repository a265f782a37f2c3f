package main

import (
	"context"
	"fmt"
	"io"

	"stallwatch/internal/bundle"
	"stallwatch/internal/facts"
	"stallwatch/internal/present/files"
	"stallwatch/internal/present/reportdoc"
	"stallwatch/internal/report"
	"stallwatch/internal/report/compare"
	"stallwatch/internal/report/gate"
)

type compareCommand struct {
	Base         string   `arg:"" help:"The bundle from before the change: a folder, a single file, or an archive."`
	Head         string   `arg:"" help:"The bundle from after it."`
	Format       string   `enum:"text,json,markdown" default:"text" help:"One of text, json and markdown."`
	Metric       []string `placeholder:"NAME" help:"What to compare: any of ${metrics}. Each is judged. The default is mean, the mean latency."`
	FailOver     string   `placeholder:"PCT" help:"Exit with 3 if a group got worse by more than this percentage or began to fail; with 4 if that cannot be judged."`
	MaxFailed    string   `placeholder:"PCT" help:"The percentage of a group's requests that may begin to fail. The default is 0."`
	readingFlags `embed:""`
}

func (c *compareCommand) Run(ctx context.Context, to streams) error {
	limits, err := c.limits()
	if err != nil {
		return err
	}
	results, err := c.compare(ctx)
	if err != nil {
		return err
	}
	result := results[0]
	result.Others = results[1:]
	if c.FailOver != "" {
		result.Gate = new(compare.Judge(results, limits))
	}
	if err := c.print(to.out, result); err != nil || result.Gate == nil {
		return err
	}
	if c.Format == "json" && result.Gate.ExitCode != gate.Passed {
		explainGate(to, result.Gate)
	}
	return result.Gate.ExitCode.Err()
}

func (c *compareCommand) limits() (limits compare.Limits, err error) {
	const anySlowdown = 1e6
	limits.Worse, err = report.ParsePercent("fail_over", c.FailOver, anySlowdown)
	if err != nil {
		return limits, fmt.Errorf("--fail-over: %w", err)
	}
	limits.Failed, err = report.ParsePercent("max_failed", c.MaxFailed, 100)
	if err != nil {
		return limits, fmt.Errorf("--max-failed: %w", err)
	}
	return limits, nil
}

// compare gives a result for each metric.
func (c *compareCommand) compare(ctx context.Context) ([]*compare.Result, error) {
	base, err := c.collect(ctx, c.Base, bundle.Options{})
	if err != nil {
		return nil, err
	}
	head, err := c.collect(ctx, c.Head, bundle.Options{})
	if err != nil {
		return nil, err
	}
	metrics := c.Metric
	if len(metrics) == 0 {
		metrics = []string{""}
	}
	var results []*compare.Result
	for _, metric := range metrics {
		before, err := reportOn(c.Base, base, metric)
		if err != nil {
			return nil, err
		}
		after, err := reportOn(c.Head, head, metric)
		if err != nil {
			return nil, err
		}
		results = append(results, compare.New(before, after))
	}
	return results, nil
}

func reportOn(path string, analysis *facts.Analysis, metric string) (*report.Report, error) {
	r, err := report.New(&analysis.Facts, report.Options{Metric: metric})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return r, nil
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
