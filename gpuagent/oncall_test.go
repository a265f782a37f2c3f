package main

import (
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"stallwatch/internal/testkit"
	"stallwatch/internal/training/goodput"
	"stallwatch/internal/training/trouble"
)

const tenSteps = `
import ctypes, os, time, stallwatch as sw
for _ in range(10):
    with sw.step():
        pass
`

func (s *server) summary(name string) (summary goodput.Summary) {
	s.get("/api/v1/runs/"+name, &summary)
	return summary
}

// runScript is the agent's arguments for a Python script, as run r.
func (h *host) runScript(s *server, script string, flags ...string) []string {
	return append(append([]string{"run", "--server", s.URL, "--run", "r"}, flags...), "--", testkit.Program(h.T, "python3"), h.write("train.py", script))
}

func needsProc(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the agent looks into processes only on Linux")
	}
}

func TestAStallThatHoldsTheInterpretersLockIsFoundAndEnded(t *testing.T) {
	needsProc(t)
	for name, first := range map[string]string{
		"after our threads have run": "import time, stallwatch as sw; sw.event('begun'); time.sleep(1.5)",
		// As on a busy host, where a new thread may wait long for its first turn.
		"before our threads have run": "import threading, time; threading.Thread.run = lambda _: time.sleep(3600)",
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t)
			s := h.serve()
			script := first + tenSteps + "def read_shard():\n    ctypes.PyDLL(None).sleep(3600)\nread_shard()\n"
			p := h.agent(h.runScript(s, script, "--kill-stalled-after", "1s")...).exits(143)
			const where = "Rank 0 is in read_shard (train.py:7), in a native call that holds the interpreter's lock."
			assert.Contains(t, p.err.String(), where)
			run := s.summary("r")
			require.NotNil(t, run.Failure)
			assert.Equal(t, trouble.ByStall, run.Failure.Cause)
			assert.Contains(t, run.Failure.Text, where)
			assert.GreaterOrEqual(t, run.Breakdown[goodput.Stalling], 20.0)
		})
	}
}

func TestAStallTakesNoTimeFromTheStepsJustBeforeIt(t *testing.T) {
	needsProc(t)
	h := newHost(t)
	s := h.serve()
	script := `
import ctypes, time, stallwatch as sw
for _ in range(6):
    with sw.step():
        time.sleep(0.05)
while sw._session.session.sender.buffer:
    time.sleep(0.01)
time.sleep(0.3)
ctypes.PyDLL(None).sleep(3600)`
	h.agent(h.runScript(s, script, "--kill-stalled-after", "1s")...).exits(143)
	run := s.summary("r")
	require.Equal(t, 1, run.StallCount)
	assert.GreaterOrEqual(t, run.AvgStepS, 0.05)
}

func TestCauseOfDeath(t *testing.T) {
	for name, c := range map[string]struct {
		last   string
		status int
		cause  trouble.Cause
		text   string
	}{
		"exception": {`raise ValueError("bad label")`, 1, trouble.ByException, "The trainer raised, in <module> (train.py:6), ValueError: bad label."},
		"memory":    {`raise MemoryError`, 1, trouble.OutOfMemory, "The trainer raised, in <module> (train.py:6), MemoryError."},
		"signal":    {`time.sleep(2); os.kill(os.getpid(), 15)`, 143, trouble.BySignal, "The trainer was killed by SIGTERM."},
		"exit":      {`raise SystemExit(3)`, 3, trouble.ByExit, "The trainer exited with status 3."},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t)
			s := h.serve()
			h.agent(h.runScript(s, tenSteps+c.last)...).exits(c.status)
			failure := s.summary("r").Failure
			assert.Equal(t, []any{c.cause, c.text}, []any{failure.Cause, failure.Text})
		})
	}
}

func TestARestartRunsFromItsStartAndCountsThoughItTakesNoStep(t *testing.T) {
	h := newHost(t)
	s := h.serve()
	run := []string{"run", "--server", s.URL, "--run", "r"}
	h.agent(append(run, trainer("rank=0 steps=3 exit=1")...)...).exits(1)
	restart := h.agent(append(run, trainer("await=go exit=2")...)...).start()
	h.until("the status", func() bool { return s.summary("r").Status == goodput.Running })
	h.write("go", "x")
	restart.exits(2)
	got := s.summary("r")
	assert.Equal(t, []any{goodput.Failed, 1, "The trainer exited with status 2."}, []any{got.Status, got.Restarts, got.Failure.Text})
	assert.Positive(t, got.Breakdown[goodput.Restart])
}

func TestATrainerThatOutlivesItsWrapperIsWaitedFor(t *testing.T) {
	needsProc(t)
	h := newHost(t)
	s := h.serve()
	script := h.write("train.py", "import time; time.sleep(2)"+tenSteps+"raise ValueError('late')")
	h.agent("run", "--server", s.URL, "--run", "r", "--", "sh", "-c", `"$0" "$1" &`, testkit.Program(t, "python3"), script).exits(0)
	run := s.summary("r")
	require.Equal(t, []any{goodput.Failed, int64(10)}, []any{run.Status, run.StepCount})
	assert.Contains(t, run.Failure.Text, "ValueError: late")
}

func TestAnAgentThatIsFrozenAsTheJobEndsLosesNoStep(t *testing.T) {
	h := newHost(t)
	s := h.serve()
	script := "import atexit; atexit.register(lambda: open('ended', 'w').write('x'))" + tenSteps +
		"open('begun', 'w').write('x')\nwhile not os.path.exists('go'): time.sleep(0.01)" + strings.Replace(tenSteps, "10", "20000", 1)
	agent := h.agent(h.runScript(s, script)...).start()
	h.awaitFile("begun")
	require.NoError(t, agent.Process.Signal(syscall.SIGSTOP))
	h.write("go", "x")
	h.awaitFile("ended")
	require.NoError(t, agent.Process.Signal(syscall.SIGCONT))
	agent.exits(0)
	h.agent("flush", "--server", s.URL).exits(0) // a slow machine may not have delivered in time
	run := s.summary("r")
	assert.Equal(t, []int64{20010, 0}, []int64{run.StepCount, run.Dropped})
}
