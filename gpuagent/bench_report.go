package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"stallwatch/gpuagent/bench"
	"stallwatch/internal/figure"
	"stallwatch/internal/report/gate"
)

// report gives the finished bundle to whatever can judge it. The agent cannot, since it has none of the readers.
func (c *benchCommand) report(summary bench.Summary, to streams) (err error) {
	analyzer, findErr := findAnalyzer()
	switch {
	case c.Server != "":
		err = c.upload(to)
	case findErr == nil:
		return c.analyze(analyzer, to)
	default:
		err = c.printMeans(summary.Totals, to)
	}
	hasFailures := slices.ContainsFunc(summary.Totals, func(total bench.Total) bool { return total.Failed > 0 })
	if err == nil && c.FailOn == "" && hasFailures {
		to.log.Print("some requests failed")
		return gate.FailedRequests
	}
	return err
}

func (c *benchCommand) upload(to streams) error {
	upload := uploadCommand{
		Path: c.Out, serverFlags: c.serverFlags, Name: c.Name, Tag: c.Tag, Format: "text",
		Metric: c.Metric, FailOn: c.FailOn, MaxFailed: c.MaxFailed, RetryFor: time.Minute,
	}
	err := upload.Run(to)
	if _, isVerdict := errors.AsType[gate.ExitCode](err); err != nil && !isVerdict {
		return fmt.Errorf("%w; nothing is lost: run again with --out %s to send the bundle", err, c.Out)
	}
	return err
}

// findAnalyzer prefers the stallwatch beside the agent, which is of the same release.
func findAnalyzer() (string, error) {
	if self, err := os.Executable(); err == nil {
		if beside, err := exec.LookPath(filepath.Join(filepath.Dir(self), "stallwatch")); err == nil {
			return beside, nil
		}
	}
	return exec.LookPath("stallwatch")
}

func (c *benchCommand) analyze(program string, to streams) error {
	command := exec.Command(program, "analyze")
	for flag, value := range map[string]string{"--metric": c.Metric, "--fail-on": c.FailOn, "--max-failed": c.MaxFailed} {
		if value != "" {
			command.Args = append(command.Args, flag+"="+value)
		}
	}
	command.Args = append(command.Args, "--", c.Out)
	// To analyze, that variable means a folder for its summary files.
	command.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "STALLWATCH_OUT=") })
	command.Stdout = to.out
	command.Stderr = to.err
	err := command.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		return gate.ExitCode(exit.ExitCode())
	}
	return err
}

// printMeans gives what the agent itself knows, and does not call it a verdict.
func (c *benchCommand) printMeans(totals []bench.Total, to streams) error {
	table := tabwriter.NewWriter(to.out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "Deployment\tScenario\tCompleted\tFailed\tMean latency\tAgainst P1")
	baseline := map[string]float64{}
	for _, total := range totals {
		mean := total.Latency / float64(total.Completed)
		change := figure.Absent
		if strings.HasPrefix(total.Deployment, "P1") {
			baseline[total.Scenario] = mean
		} else if ratio := mean / baseline[total.Scenario]; ratio > 0 && baseline[total.Scenario] > 0 {
			change = figure.Change(ratio)
		}
		latency := figure.Absent
		if total.Completed > 0 {
			latency = figure.Seconds(mean)
		}
		fmt.Fprintf(table, "%s\t%s\t%d\t%d\t%s\t%s\n", total.Deployment, total.Scenario, total.Completed, total.Failed, latency, change)
	}
	to.log.Printf("there is no stallwatch on this host, so these are plain means, without any tool's results; for the verdict, run `stallwatch analyze %s`, or add --server", c.Out)
	if err := table.Flush(); err != nil {
		return err
	}
	if c.FailOn != "" {
		return sayGate(gate.Findings{Unjudged: []string{"The bundle has not been analysed."}}.Decide(c.FailOn), to)
	}
	return nil
}
