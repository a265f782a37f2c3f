package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"stallwatch/gpuagent/bench"
	"stallwatch/gpuagent/bench/plan"
	"stallwatch/internal/figure"
	"stallwatch/internal/report/gate"
)

type benchCommand struct {
	Plan string `arg:"" help:"The YAML file that describes the servers and their scenarios."`
	Out  string `placeholder:"DIR" help:"The bundle's folder. A run that was cut short goes on from what is there. The default is a new folder, named after the plan and the time."`
	serverFlags
	DryRun      bool     `help:"Check the plan and print what would run, but start nothing."`
	Name        string   `placeholder:"NAME" help:"The report's name. The default is the plan's, else the folder's."`
	Tag         []string `placeholder:"TAG" help:"Tag the report, as nightly or branch:main. It may be repeated."`
	Metric      string   `placeholder:"NAME" help:"What to compare, such as p95 or ttft. The default is mean, the mean latency."`
	FailOn      string   `enum:",primary,secondary" default:"" placeholder:"CLASS" help:"Exit with 3 if a comparison is primary (20% slower), or at least secondary (10%); with 4 if that cannot be judged."`
	MaxFailed   string   `placeholder:"PCT" help:"With --fail-on, the percentage of a group's requests that may fail without exit status 1. The default is 0."`
	sampleFlags `embed:"" set:"every=1s"`
}

func (c *benchCommand) Run(to streams) error {
	experiment, err := plan.Read(c.Plan)
	if err != nil {
		return err
	}
	sampling, err := c.config()
	if err != nil {
		return err
	}
	sampling.GPUs = cmp.Or(c.GPUs, experiment.AllGPUs(), sampling.GPUs)
	if c.Server != "" {
		if _, err := c.client(); err != nil {
			return err
		}
	}
	for _, note := range experiment.Notes {
		to.log.Print(note)
	}
	planName := strings.TrimSuffix(filepath.Base(c.Plan), filepath.Ext(c.Plan))
	c.Out = cmp.Or(c.Out, planName+time.Now().Format("-20060102-150405"))
	if c.DryRun {
		return bench.DryRun(to.out, experiment, c.Out)
	}
	summary, err := c.measure(experiment, bench.Options{Out: c.Out, Sampling: sampling}, to)
	if err != nil {
		return c.stopped(err, summary, to)
	}
	if summary.ProfileFault != nil {
		to.log.Printf("warning: profiles are missing, so the report cannot say why time was added; run again with --out %s to take them: %v", c.Out, summary.ProfileFault)
	}
	logClientCost(summary.Totals, to)
	to.log.Printf("the bundle is in %s", c.Out)
	return c.report(summary, to)
}

// signalled is the error of an experiment that a signal stopped.
type signalled struct{ syscall.Signal }

func (s signalled) Error() string { return fmt.Sprintf("stopped by a signal (%v)", s.Signal) }

func (c *benchCommand) measure(experiment *plan.Plan, options bench.Options, to streams) (bench.Summary, error) {
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	defer signal.Stop(signals)
	go func() {
		select {
		case s := <-signals:
			signal.Stop(signals) // a second one kills the agent, and the keepers then end the servers
			cancel(signalled{s.(syscall.Signal)})
		case <-ctx.Done():
		}
	}()
	options.Progress = &bench.Progress{}
	status := to.status(options.Progress)
	defer status.stop()
	options.Log = log.New(status, to.log.Prefix(), 0)
	return bench.Run(ctx, experiment, options)
}

// stopped says why the experiment did not finish, and how to go on.
func (c *benchCommand) stopped(cause error, summary bench.Summary, to streams) error {
	to.log.Print(cause)
	if summary.Steps > 0 {
		to.log.Printf("%s is a bundle of what was measured; run again with --out %[1]s to go on", c.Out)
	}
	if s, ok := errors.AsType[signalled](cause); ok {
		return commandEnded{Status: 128 + int(s.Signal), Interrupted: s.Signal == syscall.SIGINT}
	}
	return gate.Unusable
}

func logClientCost(totals []bench.Total, to streams) {
	var completed int
	var client, latency float64
	for _, total := range totals {
		completed += total.Completed
		client += total.Client
		latency += total.Latency
	}
	if completed > 0 {
		to.log.Printf("the load client cost %s a request, which is %s of the latency", figure.Seconds(client/float64(completed)), figure.Percent(client/latency))
	}
}
