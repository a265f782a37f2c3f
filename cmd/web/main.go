// Command web is stallwatch: the server, and the same analysis without one.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"stallwatch/internal/figure"
	"stallwatch/internal/report"
	"stallwatch/internal/report/gate"
	"stallwatch/internal/version"
)

type commands struct {
	Version kong.VersionFlag `env:"-" help:"Print the version."`

	Serve   serveCommand   `cmd:"" default:"withargs" help:"Run the server. This is the default."`
	Analyze analyzeCommand `cmd:"" help:"Print a bundle's report, without a server."`
	Compare compareCommand `cmd:"" help:"Compare two bundles, from before and after a change, without a server."`
	Token   tokenCommand   `cmd:"" help:"Create, list and revoke tokens, also while the server runs."`
	Backup  backupCommand  `cmd:"" help:"Copy the database and the archives, also while the server runs."`
	Rebuild rebuildCommand `cmd:"" help:"Analyse stored archives again, also while the server runs."`

	ReadBundle readBundleCommand `cmd:"" hidden:""`
}

// streams are where results go, and progress and errors.
type streams struct{ out, err io.Writer }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal kills
	os.Exit(run(ctx, os.Args[1:], streams{os.Stdout, os.Stderr}))
}

func run(ctx context.Context, args []string, to streams) int {
	to.err = figure.PrintableWriter{To: to.err}
	parser := kong.Must(&commands{},
		kong.Name("stallwatch"), kong.Description("Stallwatch tells a GPU team where its time went."),
		kong.Vars{"version": "stallwatch " + version.String(), "metrics": report.ComparedKeys()},
		kong.DefaultEnvars("STALLWATCH"), kong.Writers(to.out, to.err), kong.BindTo(ctx, (*context.Context)(nil)))
	command, err := parser.Parse(args)
	if err == nil {
		err = command.Run(to)
	}
	if err == nil {
		return int(gate.Passed)
	}
	if code, ok := errors.AsType[gate.ExitCode](err); ok {
		return int(code)
	}
	message := err.Error()
	if ctx.Err() != nil {
		message = strings.ReplaceAll(message, context.Canceled.Error(), "interrupted")
	}
	fmt.Fprintln(to.err, "stallwatch:", message)
	return int(gate.Unusable)
}
