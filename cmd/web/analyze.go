package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"stallwatch/internal/bundle"
	"stallwatch/internal/facts"
	"stallwatch/internal/figure"
	"stallwatch/internal/present"
	"stallwatch/internal/present/files"
	"stallwatch/internal/present/reportdoc"
	"stallwatch/internal/report"
	"stallwatch/internal/report/gate"
	"stallwatch/internal/upload/catalog"
	"stallwatch/views"
)

type analyzeCommand struct {
	Path         string `arg:"" help:"A folder, a single file, or a tar or zip archive."`
	Format       string `enum:"text,json,markdown,html" default:"text" help:"One of text, json, markdown and html (the page, as one file that opens offline)."`
	Out          string `placeholder:"DIR" help:"Also write the summary files into this folder."`
	Baseline     string `placeholder:"NAME" help:"The deployment to compare with, by name or P-number. The default is P1."`
	Scenario     string `placeholder:"NAME" help:"Report on this scenario only."`
	Metric       string `placeholder:"NAME" help:"What to compare: one of ${metrics}. The default is mean, the mean latency."`
	readingFlags `embed:""`
	FailOn       string `enum:",primary,secondary" default:"" placeholder:"CLASS" help:"Exit with 3 if a comparison is primary (20% slower), or at least secondary (10%); with 4 if that cannot be judged."`
	SLO          string `name:"slo" placeholder:"BOUNDS" help:"Give each deployment's capacity within bounds, such as ttft_p99<500ms,tpot<50ms. Exit with 3 if one meets them at no load."`
	MaxFailed    string `placeholder:"PCT" help:"The percentage of a group's requests that may fail without exit status 1. The default is 0."`

	Buckets     string `group:"Manifests" placeholder:"0,4,8,16,32" help:"The edges of the duration buckets, in seconds."`
	GPUMemGB    string `group:"Manifests" name:"gpu-mem-gb" placeholder:"80" help:"The GPU memory that the batch size formula assumes."`
	BudgetS     string `group:"Manifests" name:"budget-s" placeholder:"320" help:"The padded seconds that a batch may hold."`
	Manifest    string `group:"Manifests" placeholder:"PATH" help:"Which of several manifests the verdict, the Markdown and the files are about. The default is the first."`
	BucketCount string `group:"Manifests" placeholder:"N" help:"Find the best edges for so many buckets."`
}

func (c *analyzeCommand) Run(ctx context.Context, to streams) error {
	analysis, err := c.collect(ctx, c.Path, bundle.Options{Baseline: c.Baseline, Attachments: c.Out != "" || c.Format == "html"})
	if err != nil {
		return err
	}
	r, err := report.New(&analysis.Facts, report.Options{
		Baseline: c.Baseline, Scenario: c.Scenario, Metric: c.Metric, SLO: c.SLO, FailOn: c.FailOn, MaxFailed: c.MaxFailed,
		Bucketing: report.Bucketing{Edges: c.Buckets, GPUMemGB: c.GPUMemGB, BudgetS: c.BudgetS, Suggested: c.BucketCount, Manifest: c.Manifest},
	})
	if err != nil {
		return err
	}
	if c.Out != "" {
		if err := writeFiles(c.Out, r, analysis); err != nil {
			return err
		}
	}
	if err := c.print(ctx, to.out, r, analysis); err != nil {
		return err
	}
	if r.Gate != nil && r.ExitCode != gate.Passed && (c.Format == "json" || c.Format == "html") {
		explainGate(to, r.Gate)
	}
	return r.ExitCode.Err()
}

// explainGate tells a CI log why its step failed, where the output is not for people.
func explainGate(to streams, result *gate.Result) {
	const mostReasons = 10
	fmt.Fprintln(to.err, figure.Printable(result.Text))
	for _, reason := range result.Reasons[:min(len(result.Reasons), mostReasons)] {
		fmt.Fprintln(to.err, "-", figure.Printable(reason))
	}
}

func (c *analyzeCommand) print(ctx context.Context, w io.Writer, r *report.Report, analysis *facts.Analysis) error {
	switch c.Format {
	case "json":
		return files.JSON(w, r)
	case "html":
		return c.export(ctx, w, r, analysis)
	}
	return printDocument(w, reportdoc.NewReport(r, reportdoc.View{}, "").Document(), c.Format)
}

// printDocument takes the format text or markdown.
func printDocument(w io.Writer, document *present.Document, format string) error {
	write := document.Text
	if format == "markdown" {
		write = document.Markdown
	}
	_, err := io.WriteString(w, write())
	return err
}

func (c *analyzeCommand) export(ctx context.Context, w io.Writer, r *report.Report, analysis *facts.Analysis) error {
	path, err := filepath.Abs(c.Path)
	if err != nil {
		return err
	}
	entry := catalog.Entry{About: catalog.About{Name: filepath.Base(path)}, Created: time.Now().UTC()}
	entry.About = entry.WithBundles(analysis.Settings.Name, analysis.Settings.Tags)
	page := views.NewReportPage(views.Site{}, entry, r, reportdoc.View{})
	if err := page.Load(attachments(analysis)); err != nil {
		return err
	}
	return views.Export(page).Render(ctx, w)
}

func attachments(analysis *facts.Analysis) files.Attachments {
	return func(name string) ([]byte, error) { return analysis.Attachments[name], nil }
}

func writeFiles(folder string, r *report.Report, analysis *facts.Analysis) error {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	for _, file := range files.Of(r) {
		out, err := os.Create(filepath.Join(folder, file.Name))
		if err != nil {
			return err
		}
		if err := errors.Join(file.Write(out, r, attachments(analysis)), out.Close()); err != nil {
			return err
		}
	}
	return nil
}
