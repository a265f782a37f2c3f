package bench

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"stallwatch/gpuagent/bench/load"
	"stallwatch/gpuagent/bench/plan"
	"stallwatch/gpuagent/keeper"
)

// launch is how one instance is started.
type launch struct {
	plan        *plan.Plan
	index, port int
	// out is the instance's own folder in the bundle.
	out string
}

func (l launch) values() plan.Values {
	values := plan.Values{"{port}": strconv.Itoa(l.port), "{instance}": strconv.Itoa(l.index), "{out}": l.out}
	if len(l.plan.GPUs) > 0 {
		values["{gpus}"] = l.plan.GPUs[l.index]
	}
	return values
}

func (l launch) command() string { return l.values().FillCommand(l.plan.Server.Command) }

// env is what the server gets beside the agent's own environment.
func (l launch) env() []string {
	env := []string{"PYTHONUNBUFFERED=1"} // a log's lines are matched with requests by when they arrive
	if len(l.plan.GPUs) > 0 {
		env = append(env, "CUDA_VISIBLE_DEVICES="+l.plan.GPUs[l.index])
	}
	for _, variable := range l.plan.Server.Env {
		env = append(env, l.values().Fill(variable))
	}
	return env
}

// instance is a running server.
type instance struct {
	launch
	client     *load.Client
	log        *serverLog
	process    *keeper.Process
	isStopping atomic.Bool
}

// death is the error of a server that ended by itself.
type death struct {
	instance int
	error
}

// start calls onDeath if the server ends before it is stopped.
func (l launch) start(onDeath func(error)) (*instance, error) {
	log, err := openServerLog(filepath.Join(l.out, "server.log"), l.plan.Secrets)
	if err != nil {
		return nil, err
	}
	in := &instance{launch: l, client: load.NewClient(l.port, l.plan.Server.Headers), log: log}
	in.process, err = keeper.Start(keeper.Command{Script: l.command(), Env: l.env(), Output: log.file, Grace: l.plan.Server.StopTimeout})
	if err != nil {
		return nil, errors.Join(err, log.close())
	}
	go func() {
		ending, isSuccess := in.process.Ending()
		if in.isStopping.Load() {
			return
		}
		if isSuccess {
			ending += " (a server's command must stay in the foreground)"
		}
		onDeath(death{l.index, in.fault("died: its command " + ending)})
	}()
	return in, nil
}

// fault names the instance, and shows the end of its log.
func (in *instance) fault(what string) error {
	return fmt.Errorf("instance %d (port %d) %s\n%s", in.index, in.port, in.plan.Secrets.Hide(what), in.log.ending())
}

func awaitReady(ctx context.Context, in *instance) error {
	const pause, longestAnswer = 100 * time.Millisecond, time.Minute
	server := in.plan.Server
	for deadline := time.Now().Add(server.ReadyTimeout); ; {
		err := in.client.Call(ctx, http.MethodGet, server.Ready, min(longestAnswer, server.ReadyTimeout))
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case time.Now().After(deadline):
			return in.fault(fmt.Sprintf("was not ready within %v, the plan's ready_timeout: %v", server.ReadyTimeout, err))
		}
		sleep(ctx, pause)
	}
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}

func (in *instance) stop() error {
	in.isStopping.Store(true)
	in.process.Stop()
	return in.log.close()
}

// choosePort gives a port on which nothing listens, since an older server would answer in the new one's place.
func choosePort(server plan.Server, index int, taken []int) (int, error) {
	if server.Port > 0 {
		port := server.Port + index
		if err := checkPort(port); err != nil {
			return 0, fmt.Errorf("instance %d cannot have port %d: %w", index, port, err)
		}
		return port, nil
	}
	// These lie below the ports of outgoing connections, any of which could take one while a model loads.
	// They are spaced, since servers also use the ports after their own.
	const first, spacing, choices = 20_000, 20, 600
	for _, choice := range rand.Perm(choices) {
		port := first + spacing*choice
		if !slices.Contains(taken, port) && checkPort(port) == nil {
			return port, nil
		}
	}
	return 0, errors.New("no free port was found; set the server's port in the plan")
}

func checkPort(port int) error {
	listener, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port))
	if failed, ok := errors.AsType[*os.SyscallError](err); ok {
		return failed.Err
	}
	if err != nil {
		return err
	}
	return listener.Close()
}
