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
	var printed firstBytes
	child.Stderr = &printed
	child.Args[0] = os.Args[0] // so that ps shows our name, and not /proc/self/exe
	child.WaitDelay = time.Second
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
	last, err := exchange(request{job, r.Work}, in, out, watch)
	_ = child.Cancel() // before Wait, after which the group's id could be another's
	_ = child.Wait()   // its last message says how it went, and its exit status adds nothing
	switch {
	case ctx.Err() != nil:
		return catalog.Result{}, ctx.Err()
	case err != nil:
		crash := fault.New(fault.Crashed, "the process that read it died (%s), perhaps for lack of memory; the server's log has more", child.ProcessState)
		return catalog.Result{}, fmt.Errorf("%w: %s", crash, strings.TrimSpace(string(printed)))
	}
	return last.outcome()
}

// exchange sends the request, passes each status to watch, and returns the last message.
func exchange(r request, in io.Writer, out io.Reader, watch func(Status)) (message, error) {
	if err := gob.NewEncoder(in).Encode(r); err != nil {
		return message{}, err
	}
	child := gob.NewDecoder(out)
	for {
		var m message
		err := child.Decode(&m)
		if err != nil || m.Done {
			return m, err
		}
		watch(m.Status)
	}
}

// firstBytes keeps the start of what is written to it.
type firstBytes []byte

func (b *firstBytes) Write(p []byte) (int, error) {
	const size = 4 << 10
	room := size - len(*b)
	*b = append(*b, p[:min(len(p), room)]...)
	return len(p), nil
}
