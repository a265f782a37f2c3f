// Command gpuagent runs beside a training job or a benchmark, and sends what it measures to a Stallwatch server.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"stallwatch/gpuagent/child"
	"stallwatch/gpuagent/keeper"
	"stallwatch/gpuagent/sampler"
	"stallwatch/internal/figure"
	"stallwatch/internal/report/gate"
	"stallwatch/internal/version"
)

type commands struct {
	Version kong.VersionFlag `env:"-" help:"Print the version."`

	Run     runCommand     `cmd:"" help:"Run a training command, time it, and send its records."`
	Profile profileCommand `cmd:"" help:"Trace a few steps of a live run, and print the link to their report."`
	Flush   flushCommand   `cmd:"" help:"Deliver the records that earlier runs left in the spool."`
	Bench   benchCommand   `cmd:"" help:"Start the servers of a plan, run P1 to P5 on them, and give the verdict."`
	Upload  uploadCommand  `cmd:"" help:"Send a bundle, and print the link to its report."`
	Watch   watchCommand   `cmd:"" help:"Run a command, and write GPU and host samples to a file."`
	Probe   probeCommand   `cmd:"" help:"Train a small model on this host, and print its phases."`
}

// streams are where results go, and progress and errors.
type streams struct {
	out io.Writer
	err *os.File
	log *log.Logger
}

// commandEnded ends the agent in the way that its command ended.
type commandEnded child.Ending

func (e commandEnded) Error() string { return fmt.Sprintf("the command ended with %d", e.Status) }

func main() {
	if len(os.Args) > 1 && os.Args[1] == sampler.ReaderCommand {
		sampler.ReadGPUs(os.Args[2:], os.Stdin, os.Stdout)
		return
	}
	if len(os.Args) > 1 && os.Args[1] == keeper.Argument {
		keeper.Keep(os.Args[2:], os.Stdin, os.Stdout)
		return
	}
	// A closed standard error, as after `| head`, must not end the agent before its command.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	child.KeepIgnoring()
	unsetEmptySettings()
	os.Exit(run(os.Args[1:], streams{os.Stdout, os.Stderr, log.New(figure.PrintableWriter{To: os.Stderr}, "gpuagent: ", 0)}))
}

// unsetEmptySettings is for job templates, which leave a variable empty where they mean it to be unset.
func unsetEmptySettings() {
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		if value == "" && strings.HasPrefix(name, "STALLWATCH_") {
			os.Unsetenv(name)
		}
	}
}

func run(args []string, to streams) int {
	parser := kong.Must(&commands{},
		kong.Name("gpuagent"), kong.Description("The Stallwatch agent times training jobs and runs and uploads benchmarks."),
		kong.Vars{"version": "gpuagent " + version.String()}, kong.DefaultEnvars("STALLWATCH"), kong.Writers(to.out, to.err))
	if len(args) == 0 {
		args = []string{"--help"}
	}
	command, err := parser.Parse(args)
	if err == nil {
		err = command.Run(to)
	}
	if err == nil {
		return int(gate.Passed)
	}
	if ending, ok := errors.AsType[commandEnded](err); ok {
		if ending.Interrupted {
			child.DieOfInterrupt()
		}
		return ending.Status
	}
	if code, ok := errors.AsType[gate.ExitCode](err); ok {
		return int(code)
	}
	to.log.Print(err)
	return int(gate.Unusable)
}

// interruptible is the context of a command that wraps no other.
func interruptible() (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal kills
	return ctx, stop
}
