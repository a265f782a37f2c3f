package isolate

import (
	"context"
	"encoding/gob"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"stallwatch/internal/fault"
	"stallwatch/internal/limit"
	"stallwatch/internal/upload/catalog"
)

// Reader runs jobs. Its zero value runs them in this process, unguarded and with no status.
type Reader struct {
	// Command starts a process that calls Serve.
	Command []string
	Work    limit.Work
}

// Self is this program. On Linux it stays the same when an upgrade replaces the file.
func Self() (string, error) {
	const self = "/proc/self/exe"
	if _, err := os.Stat(self); err == nil {
		return self, nil
	}
	return os.Executable()
}

// Run does a job, and tells watch its status now and then. A fault of the
// bundle's own has the code Unusable, OverLimit or Crashed.
func (r Reader) Run(ctx context.Context, job Job, watch func(Status)) (catalog.Result, error) {
	if r.Command == nil {
		return job.do(ctx, nil)
	}
	child := exec.CommandContext(ctx, r.Command[0], r.Command[1:]...)
	// In a group of its own it misses a terminal's Ctrl-C, and can be killed together with an nsys.
	child.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	child.Cancel = func() error { return syscall.Kill(-child.Process.Pid, syscall.SIGKILL) }
	var printed opening
	child.Args[0], child.Stderr, child.WaitDelay = os.Args[0], &printed, time.Second
	in, err := child.StdinPipe()
	if err != nil {
		return catalog.Result{}, err
	}
	out, err := child.StdoutPipe()
	if err != nil {
		return catalog.Result{}, err
	}
	if err := child.Start(); err != nil {
		return catalog.Result{}, err
	}
	last, err := converse(order{job, r.Work}, in, out, watch)
	_ = child.Cancel() // before Wait, while the group's number is still its own
	_ = child.Wait()   // the outcome counts, not the status
	switch {
	case ctx.Err() != nil:
		return catalog.Result{}, ctx.Err()
	case err != nil:
		crash := fault.New(fault.Crashed, "the process that read it died (%s), perhaps for lack of memory; the server's log has more", child.ProcessState)
		return catalog.Result{}, fmt.Errorf("%w: %s", crash, strings.TrimSpace(string(printed)))
	}
	return last.outcome()
}

func converse(o order, in io.Writer, out io.Reader, watch func(Status)) (message, error) {
	err := gob.NewEncoder(in).Encode(o)
	for from := gob.NewDecoder(out); err == nil; {
		var m message
		if err = from.Decode(&m); m.Done {
			return m, err
		}
		watch(m.Status)
	}
	return message{}, err
}

// opening keeps the start of what is written to it.
type opening []byte

func (o *opening) Write(p []byte) (int, error) {
	const size = 4 << 10
	*o = append(*o, p[:min(len(p), size-len(*o))]...)
	return len(p), nil
}
