package bench

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"stallwatch/gpuagent/bench/load"
	"stallwatch/gpuagent/bench/plan"
	"stallwatch/gpuagent/keeper"
)

// toolOutput is the file for what a tool prints. The analysis reads vLLM's and SGLang's results from there too.
const toolOutput = "tool.log"

func (l launch) toolCommand(scenario *plan.Scenario, out string, requests int) string {
	values := l.values()
	values["{out}"] = out
	values["{requests}"] = strconv.Itoa(requests)
	return values.FillCommand(scenario.Command)
}

// toolLane runs a tool again and again. The files of its measured run are moved to keepIn, and the others' are dropped.
func (r *runner) toolLane(in *instance, scenario *plan.Scenario, requests int, keepIn string) load.Lane {
	send := func(ctx context.Context, turn load.Turn) (result load.Result) {
		result.Start = time.Now()
		out, err := r.folder.scratch()
		if err == nil {
			defer os.RemoveAll(filepath.Dir(out))
			err = r.runTool(ctx, in, scenario, requests, out, turn.Connected)
		}
		result.End = time.Now()
		if err == nil && turn.Measured {
			err = r.moveToolFiles(out, keepIn)
		}
		result.Err = err
		return result
	}
	return load.Lane{Workers: 1, Requests: 1, Once: true, StartsIdle: true, Send: send}
}

func (r *runner) runTool(ctx context.Context, in *instance, scenario *plan.Scenario, requests int, out string, connected func()) error {
	stopWatch := watchForConnection(in.port, connected)
	defer stopWatch()
	output := filepath.Join(out, toolOutput)
	command := keeper.Command{Script: in.toolCommand(scenario, out, requests), Grace: time.Second}
	if err := runToEnd(ctx, command, output, scenario.Timeout); err != nil {
		return fmt.Errorf("the tool %w\nThe tool's output ends:\n%s", err, lastLines(output, 0, r.plan.Secrets))
	}
	return nil
}

func (r *runner) moveToolFiles(from, to string) error {
	for name := range filesUnder(from) {
		if err := r.plan.Secrets.Scrub(filepath.Join(from, name)); err != nil {
			return err
		}
	}
	return move(from, to)
}

func move(from, to string) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil {
		return err
	}
	return os.Rename(from, to)
}

// runToEnd runs a command with its output in a file. Its error reads on from "the command".
func runToEnd(ctx context.Context, command keeper.Command, output string, timeout time.Duration) (err error) {
	command.Output, err = os.Create(output)
	if err != nil {
		return fmt.Errorf("could not start: %w", err)
	}
	defer command.Output.Close()
	process, err := keeper.Start(command)
	if err != nil {
		return fmt.Errorf("could not start: %w", err)
	}
	defer process.Stop()
	select {
	case <-process.Ended():
	case <-time.After(timeout):
		return fmt.Errorf("did not end within %v", timeout)
	case <-ctx.Done():
		return errors.New("was stopped")
	}
	if ending, isSuccess := process.Ending(); !isSuccess {
		return errors.New(ending)
	}
	return nil
}

// watchForConnection calls connected once there is a new connection to a port: a tool may take half a minute to send its
// first request. It looks at the kernel's table, since a proxy would add to the latency. Without that table it calls nothing.
func watchForConnection(port int, connected func()) (stop func()) {
	before := peersOf(port)
	ctx, cancel := context.WithCancel(context.Background())
	var watching sync.WaitGroup
	watching.Go(func() {
		for isLast := false; !isLast; {
			sleep(ctx, 25*time.Millisecond)
			isLast = ctx.Err() != nil
			for peer := range peersOf(port) {
				if !before[peer] {
					connected()
					return
				}
			}
		}
	})
	return func() {
		cancel()
		watching.Wait()
	}
}

// peersOf gives the other port of each TCP connection with this one, closed ones included for as long as the kernel lists them.
func peersOf(port int) map[string]bool {
	ours := fmt.Sprintf("%04X", port)
	peers := map[string]bool{}
	for _, table := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		text, _ := os.ReadFile(table)
		for line := range strings.Lines(string(text)) {
			fields := strings.Fields(line) // number, local address:port, remote address:port
			if len(fields) < 3 {
				continue
			}
			_, local, _ := strings.Cut(fields[1], ":")
			_, remote, _ := strings.Cut(fields[2], ":")
			if local == ours {
				peers[remote] = true
			} else if remote == ours {
				peers[local] = true
			}
		}
	}
	return peers
}
