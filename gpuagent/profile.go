package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"stallwatch/gpuagent/client"
	"stallwatch/gpuagent/profiling"
	"stallwatch/gpuagent/retry"
	"stallwatch/internal/figure"
	"stallwatch/internal/report/gate"
)

type profileCommand struct {
	serverFlags
	RunName string `name:"run" required:"" placeholder:"NAME" help:"The live run to profile."`
	Steps   int    `default:"5" help:"How many steps each rank traces."`
}

// Run exits with 1 if the report lacks some ranks, and with 2 if there is no report.
func (c *profileCommand) Run(to streams) error {
	server, err := c.client()
	if err != nil {
		return err
	}
	ctx, stop := interruptible()
	defer stop()
	profile, err := server.AskForProfile(ctx, c.RunName, c.Steps)
	if err != nil {
		return err
	}
	profile, err = c.awaitTraces(ctx, server, profile, to)
	if err != nil {
		return fmt.Errorf("%w; the profile goes on, and will be on %s", err, server.RunURL(c.RunName))
	}
	if profile.ReportID == "" {
		return errors.New("there is no profile. " + profile.Problem)
	}
	var report client.Report
	err = poll(ctx, func() (isPending bool, err error) {
		report, err = server.Report(ctx, profile.ReportID, nil)
		return report.IsPending(), err
	})
	if err != nil {
		return err
	}
	if report.Error != "" {
		return fmt.Errorf("the traces gave no report (%s): %s", report.URL, report.Error)
	}
	fmt.Fprintln(to.out, report.URL)
	if profile.Problem != "" {
		to.log.Print(profile.Problem)
		return gate.ExitCode(1)
	}
	return nil
}

func (c *profileCommand) awaitTraces(ctx context.Context, server *client.Client, profile client.Profile, to streams) (client.Profile, error) {
	var told client.Profile
	err := poll(ctx, func() (bool, error) {
		if profile.Round != told.Round {
			to.log.Printf("asking %s for %s from step %d", figure.Plural(len(profile.Ranks), "rank"), figure.Plural(c.Steps, "step"), profile.FirstStep)
		}
		if profile.Problem != told.Problem && profile.Status == "packing" {
			to.log.Print(profile.Problem)
		}
		told = profile
		latest, err := server.Profile(ctx, c.RunName, profile.ID)
		if err == nil {
			profile = latest
		}
		return profile.IsPending(), err
	})
	return profile, err
}

// poll asks until the answer is no longer pending. It outlasts a server's restart.
func poll(ctx context.Context, ask func() (isPending bool, err error)) error {
	for {
		var isPending bool
		err := retry.Do(ctx, retry.Options{For: 2 * time.Minute}, func() (err error) {
			isPending, err = ask()
			return err
		})
		if err != nil || !isPending {
			return err
		}
		select {
		case <-time.After(300 * time.Millisecond):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// relayProfiles gives a job its relay, and returns what passes the server's requests to it.
func (f *jobFlags) relayProfiles(j *job, server *client.Client) func(string, client.Receipt) {
	ranks := func() []int { return slices.Sorted(maps.Keys(j.ranks())) }
	j.profiles = profiling.New(profiling.Config{Run: f.RunName, Server: server, Refuses: f.NoProfiles, Ranks: ranks, Log: j.log})
	return func(run string, receipt client.Receipt) {
		if run == f.RunName {
			j.profiles.Hear(receipt.Profile)
		}
	}
}
