package bench

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"stallwatch/gpuagent/bench/load"
	"stallwatch/gpuagent/bench/plan"
	"stallwatch/internal/bundle/benchfile"
	"stallwatch/internal/figure"
)

// lane is an instance's work on a scenario. A tool's measured run leaves its files in keepIn.
func (r *runner) lane(in *instance, scenario *plan.Scenario, requests int, keepIn string) load.Lane {
	lane := r.requestLane(in, scenario, requests)
	if scenario.IsTool() {
		lane = r.toolLane(in, scenario, requests, keepIn)
	}
	send := lane.Send
	lane.Send = func(ctx context.Context, turn load.Turn) load.Result {
		logFrom := in.log.size()
		result := send(ctx, turn)
		result.LogFrom = logFrom
		result.LogTo = in.log.size()
		if result.Err == nil {
			r.progress.sawTurn(scenario, result.Latency())
		}
		return result
	}
	return lane
}

func (r *runner) requestLane(in *instance, scenario *plan.Scenario, requests int) load.Lane {
	send := func(ctx context.Context, turn load.Turn) load.Result {
		return in.client.Send(ctx, scenario, promptFor(scenario, turn, r.plan.Requests), strconv.FormatInt(r.unique.Add(1), 10))
	}
	return load.Lane{Workers: scenario.Concurrency, LeadIn: min(r.plan.Warmup, 1), Requests: requests, Send: send}
}

// promptFor measures the same prompts in every step, even where a lane goes on for longer. Other requests take the prompts after those.
func promptFor(scenario *plan.Scenario, turn load.Turn, requests int) string {
	if len(scenario.Prompts) == 0 {
		return ""
	}
	index := requests + turn.Index
	if turn.Measured {
		index = turn.Index % requests
	}
	return scenario.Prompts[index%len(scenario.Prompts)]
}

func (r *runner) lanes(s step, files string) (lanes []load.Lane) {
	for i, scenario := range s.work {
		lanes = append(lanes, r.lane(r.instances[i], scenario, r.plan.Requests, filepath.Join(files, s.folderOf(i))))
	}
	return lanes
}

// drive gives a server's death as the cause of the failures that it brings.
func (r *runner) drive(ctx context.Context, s step, lanes []load.Lane) (load.Outcome, error) {
	outcome, err := load.Drive(ctx, lanes, r.progress.setShare)
	if err != nil || outcome.EndsInFailure() {
		awaitDeath(ctx)
	}
	if ctx.Err() != nil {
		return outcome, context.Cause(ctx)
	}
	if failing, ok := errors.AsType[*load.Failing](err); ok {
		err = r.instances[failing.Lane].fault(fmt.Sprintf("cannot serve %s in %s: %v", s.work[failing.Lane].Name, s.deployment, failing))
	}
	return outcome, err
}

// awaitDeath waits briefly, since a server's connections close a moment before its end is reported.
func awaitDeath(ctx context.Context) { sleep(ctx, time.Second) }

// measure runs a step, and keeps what it measured even if it was cut short.
func (r *runner) measure(ctx context.Context, s step, files string) error {
	began := time.Now()
	r.samples.begin()
	outcome, err := r.drive(ctx, s, r.lanes(s, files))
	samples := r.samples.end()
	if err != nil {
		blameDeath(outcome, err)
		outcome.CutAtTrouble()
	}
	record := stepRecord{Complete: err == nil, Seconds: time.Since(began).Seconds()}
	hasMeasured := false
	for i, results := range outcome.Results {
		folder := filepath.Join(files, s.folderOf(i))
		isTool := s.work[i].IsTool()
		counts := func(result load.Result) bool { return result.Measured && (result.Err == nil || !isTool) }
		if !slices.ContainsFunc(results, counts) {
			os.RemoveAll(folder) // a tool's run may have ended after the trouble began
			continue
		}
		hasMeasured = true
		writeErr := os.MkdirAll(folder, 0o777)
		if writeErr == nil && !isTool {
			var total Total
			total, writeErr = r.writeRows(filepath.Join(folder, "results.jsonl"), s, i, outcome)
			record.Totals = addTotal(record.Totals, total)
		}
		if writeErr == nil {
			writeErr = r.instances[i].log.copyMeasured(filepath.Join(folder, "measured.log"), results)
		}
		if writeErr != nil {
			return errors.Join(err, writeErr)
		}
	}
	if !hasMeasured {
		return err
	}
	if len(samples) > 0 {
		if writeErr := os.WriteFile(filepath.Join(files, "samples.jsonl"), samples, 0o666); writeErr != nil {
			return errors.Join(err, writeErr)
		}
	}
	record.Warnings = r.warnings(s, outcome, record.Totals)
	return errors.Join(err, r.keep(s, files, record))
}

// blameDeath makes failures of the requests that a server was working on when it died.
func blameDeath(outcome load.Outcome, cause error) {
	dead, ok := errors.AsType[death](cause)
	if !ok || dead.instance >= len(outcome.Results) {
		return
	}
	for i, result := range outcome.Results[dead.instance] {
		if result.Cancelled {
			outcome.Results[dead.instance][i].Cancelled = false
			outcome.Results[dead.instance][i].Err = errors.New("the server died")
		}
	}
}

func (r *runner) writeRows(path string, s step, instance int, outcome load.Outcome) (Total, error) {
	total := Total{Deployment: s.deployment, Scenario: s.work[instance].Name}
	file, err := os.Create(path)
	if err != nil {
		return total, err
	}
	buffered := bufio.NewWriter(file)
	rows := json.NewEncoder(buffered)
	for _, result := range outcome.Results[instance] {
		if result.Cancelled {
			continue
		}
		row := r.row(s, instance, result, outcome.Lag)
		switch {
		case row.Warmup:
		case row.Success:
			total.Completed++
			total.Latency += row.Latency
			total.Client += row.Client
		default:
			total.Failed++
		}
		if err = rows.Encode(row); err != nil {
			break
		}
	}
	return total, errors.Join(err, buffered.Flush(), file.Sync(), file.Close())
}

func (r *runner) row(s step, instance int, result load.Result, lag time.Duration) benchfile.Row {
	scenario := s.work[instance]
	// Times follow the monotonic clock from the run's start, so that a step of the wall clock cannot shift requests against one another.
	epoch := func(t time.Time) float64 { return float64(r.began.Add(t.Sub(r.began)).UnixMicro()) / 1e6 }
	row := benchfile.Row{
		Version: 1, Deployment: s.deployment, Scenario: scenario.Name, Instance: instance, Repeat: s.round,
		Concurrency: scenario.Concurrency, Model: scenario.Model, Warmup: !result.Measured, Success: result.Err == nil,
		Started: epoch(result.Start), Ended: epoch(result.End), Latency: result.Latency().Seconds(),
		Client: (result.Turnaround + lag).Seconds(), Figures: result.Figures,
	}
	if scenario.Job != nil {
		row.PollEvery = scenario.Job.Every.Seconds()
		row.Client += row.PollEvery / 2 // a job's end is seen this late, on average
	}
	if result.Err != nil {
		row.Error = r.plan.Secrets.Hide(result.Err.Error())
	}
	return row
}

// warnings are the reasons to doubt a step's figures.
func (r *runner) warnings(s step, outcome load.Outcome, totals []Total) (warnings []string) {
	for _, total := range totals {
		first := slices.IndexFunc(s.work, func(scenario *plan.Scenario) bool { return scenario.Name == total.Scenario })
		if total.Client > benchfile.MostClientShare*total.Latency {
			remedy := "give the agent a free core, or lower the concurrency"
			if s.work[first].Job != nil {
				remedy = "poll more often, or give the agent a free core"
			}
			warnings = append(warnings, fmt.Sprintf("the load client falls behind: it cost each request of %s %s, which is %s of its latency; %s",
				total.Scenario, figure.Seconds(total.Client/float64(total.Completed)), figure.Percent(total.Client/total.Latency), remedy))
		}
	}
	for i, results := range outcome.Results {
		failures := slices.DeleteFunc(slices.Clone(results), func(result load.Result) bool { return result.Err == nil || result.Cancelled })
		if len(failures) > 0 && !s.work[i].IsTool() {
			warnings = append(warnings, fmt.Sprintf("%s of %d failed on instance %d, the first with: %s",
				figure.Plural(len(failures), "request"), len(results), i, r.plan.Secrets.Hide(failures[0].Err.Error())))
		}
	}
	if outcome.PartlyIdle {
		warnings = append(warnings, "an instance was idle for a part of the measurement while its tool started, so contention is understated; make the tool's runs longer")
	}
	if outcome.NeverConnected && len(s.work) > 1 {
		warnings = append(warnings, "a tool was not seen to connect, so its instance was taken to be busy whenever the tool ran")
	}
	return warnings
}
