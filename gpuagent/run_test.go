package main

import (
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func (s *server) job(name, script string, flags ...string) *process {
	return s.h.agent(append(append([]string{"run", "--server", s.URL, "--run", name}, flags...), trainer(script)...)...)
}

func (s *server) flush(flags ...string) *process {
	return s.h.agent(append([]string{"flush", "--server", s.URL, "--retry-for", "0s"}, flags...)...)
}

// spooled is the size of the segments anywhere on the host.
func (h *host) spooled() (size int64) {
	_ = filepath.WalkDir(h.folder, func(path string, entry fs.DirEntry, _ error) error {
		if info, err := os.Stat(path); err == nil && strings.HasSuffix(entry.Name(), ".jsonl.gz") {
			size += info.Size()
		}
		return nil
	})
	return size
}

func TestRunDeliversEveryRank(t *testing.T) {
	h := newHost(t)
	s := h.serve()
	const name = "llama/7b 100% ü?"
	p := s.job(name, "phases=100 rank=2 steps=20 rank=5 steps=20 exit=7").exits(7)

	run := s.run(name)
	assert.Equal(t, "failed", run.Status)
	assert.Equal(t, map[int]int{2: 7, 5: 7}, run.exitCodes())
	assert.Equal(t, []int{20, 2000, 0, 0}, []int{run.StepCount, run.phaseCount(), run.Restarts, run.Dropped})
	assert.Empty(t, p.out.String())
	assert.Contains(t, p.err.String(), s.URL+"/runs/llama%2F7b%20100%25%20%C3%BC%3F\n")
	assert.Regexp(t, `decoder +2,000`, p.err.String())
	assert.Zero(t, h.spooled())
}

func TestRunIsLive(t *testing.T) {
	h := newHost(t)
	s := h.serve()
	p := s.job("r", "rank=0 steps=3 await=go").start()
	h.until("the steps", func() bool { return s.run("r").StepCount == 3 })
	assert.Equal(t, "running", s.run("r").Status)
	h.write("go", "x")
	p.exits(0)
	assert.Equal(t, "finished", s.run("r").Status)
}

func TestRunWithoutServerOnlySummarises(t *testing.T) {
	h := newHost(t)
	p := h.agent(append([]string{"run"}, trainer("phases=2 rank=0 steps=4")...)...).exits(0)
	assert.Contains(t, strings.ToLower(p.err.String()), "goodput")
	assert.Regexp(t, `decoder +8 `, p.err.String())
	assert.Zero(t, h.spooled())
}

func TestRunWithOnlyASpoolIsFlushedLater(t *testing.T) {
	h := newHost(t)
	p := h.agent(append([]string{"run", "--run", "r", "--spool", "it's"}, trainer("rank=0 steps=4")...)...).exits(0)
	assert.Contains(t, p.err.String(), `gpuagent flush --server URL --spool '`+h.folder+`/it'\''s'`)
	s := h.serve()
	s.flush("--spool", "it's").exits(0)
	assert.Equal(t, 4, s.run("r").StepCount)
}

func TestRunLeavesStreamsAndArgumentsAlone(t *testing.T) {
	h := newHost(t)
	p := h.agent("run", "sh", "-c", `cat; printf '%s|' "$@"; echo oops >&2`, "sh", "--run", "", "--", "a b")
	p.Stdin = strings.NewReader("in\x00put")
	assert.Equal(t, "in\x00put--run||--|a b|", p.exits(0).out.String())
	assert.True(t, strings.HasPrefix(p.err.String(), "oops\ngpuagent: nothing was timed"), p.err.String())
}

func TestRunSetsTheEnvironment(t *testing.T) {
	h := newHost(t)
	show := []string{"--", "sh", "-c", `echo "${STALLWATCH_TIMING-unset} ${STALLWATCH_AUTO-unset} $PYTHONPATH"`}
	p := h.agent(append([]string{"run"}, show...)...).with("STALLWATCH_SPOOL_SIZE=", "STALLWATCH_NO_AUTO=")
	assert.Regexp(t, `^unset unset (\S+)/boot:[^:]+\n$`, p.exits(0).out.String())
	p = h.agent(append([]string{"run", "--timing", "events", "--no-auto"}, show...)...).with("PYTHONPATH=/mine")
	assert.Regexp(t, `^events 0 \S+/boot:[^:]+:/mine\n$`, p.exits(0).out.String())
}

func TestRunNeedsNoWritableHomeNorShortTemp(t *testing.T) {
	h := newHost(t)
	s := h.serve()
	long := filepath.Dir(h.write(strings.Repeat("t", 120)+"/x", "x"))
	p := s.job("r", "phases=1 rank=0 steps=5").with("HOME="+h.write("home", "a file"), "TMPDIR="+long).exits(0)
	assert.Contains(t, p.err.String(), "records wait in memory")
	assert.NotContains(t, p.err.String(), "cannot be unpacked")
	assert.Equal(t, []any{"finished", 5}, []any{s.run("r").Status, s.run("r").phaseCount()})
}

func TestCommandThatCannotStart(t *testing.T) {
	h := newHost(t)
	s := h.serve()
	p := h.agent("run", "--server", s.URL, "--run", "r", "--", "./absent").with("SLURM_PROCID=3").exits(127)
	assert.Contains(t, p.err.String(), "./absent")
	assert.Equal(t, map[int]int{3: 127}, s.run("r").exitCodes())
	h.agent("run", "--", h.folder).exits(126)
}

func TestKilledTrainerLeavesHalfALine(t *testing.T) {
	h := newHost(t)
	s := h.serve()
	s.job("r", `rank=0 steps=2 write=junk\n steps=3 write={"source":"a kill`).exits(137)
	run := s.run("r")
	assert.Equal(t, []any{"failed", 5, 2}, []any{run.Status, run.StepCount, run.Dropped})
}

func TestFailingServerLosesNothing(t *testing.T) {
	for name, f := range map[string]fault{
		"hangs up":     hangingUp,
		"500":          answering(500, ""),
		"401":          answering(401, `{"error": "no token"}`),
		"404":          answering(404, "nginx"),
		"413":          answering(413, ""),
		"redirects":    answering(302, ""),
		"sign-in page": answering(200, "<html>"),
		"other JSON":   answering(200, "{}"),
		"never answers": func(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
			_, _ = io.Copy(io.Discard, r.Body)
			<-r.Context().Done()
		},
		"loses its reply": func(_ http.ResponseWriter, r *http.Request, server http.Handler) {
			server.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t)
			s := h.serve()
			s.misbehave(f)
			assert.Contains(t, s.job("r", "phases=3 rank=0 steps=10").exits(0).err.String(), "gpuagent flush --server "+s.URL)
			if name != "never answers" {
				s.flush().exits(2)
			}
			s.recover()
			s.flush().exits(0)
			run := s.run("r")
			assert.Equal(t, []any{"finished", 10, 30}, []any{run.Status, run.StepCount, run.phaseCount()})
			assert.Zero(t, h.spooled())
		})
	}
}

func TestServerThatComesBackDuringTheRun(t *testing.T) {
	h := newHost(t)
	s := h.serve()
	var refused atomic.Int32
	s.misbehave(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if refused.Add(1) < 4 || r.Header.Get("Authorization") != "Bearer secret" {
			http.Error(w, "", http.StatusServiceUnavailable)
			return
		}
		r.Header.Del("Authorization")
		server.ServeHTTP(w, r)
	})
	p := s.job("r", "rank=0 steps=3 await=go").with("STALLWATCH_TOKEN=secret").start()
	h.until("the steps", func() bool { return s.run("r").StepCount == 3 })
	h.write("go", "x")
	assert.NotContains(t, p.exits(0).err.String(), "secret")
}

func TestProxyWithASmallBodyLimit(t *testing.T) {
	h := newHost(t)
	s := h.serve()
	s.misbehave(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.ContentLength > 4000 {
			http.Error(w, "", http.StatusRequestEntityTooLarge)
			return
		}
		server.ServeHTTP(w, r)
	})
	s.job("r", "phases=100 rank=0 steps=10").exits(0)
	s.flush().exits(0)
	assert.Equal(t, 1000, s.run("r").phaseCount())
}

func TestNextRunDeliversLeftoversButNotAnotherServers(t *testing.T) {
	h := newHost(t)
	s, other := h.serve(), h.serve()
	s.misbehave(hangingUp)
	s.job("first", "rank=0 steps=4").exits(0)
	s.recover()

	other.job("elsewhere", "rank=0 steps=1").exits(0)
	assert.Contains(t, other.flush().exits(0).err.String(), "records for another server")
	assert.Zero(t, other.run("first").StepCount)
	s.job("second", "rank=0 steps=2").exits(0)
	assert.Equal(t, []int{4, 2}, []int{s.run("first").StepCount, s.run("second").StepCount})
}

func TestRefusedRunHoldsUpNoOther(t *testing.T) {
	h := newHost(t)
	s := h.serve()
	s.misbehave(hangingUp)
	s.job("refused", "rank=0 steps=4").exits(0)
	s.job("welcome", "rank=0 steps=2").exits(0)
	s.misbehave(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if strings.Contains(r.URL.Path, "refused") {
			server = http.NotFoundHandler()
		}
		server.ServeHTTP(w, r)
	})
	assert.Contains(t, s.flush().exits(2).err.String(), `run "refused"`)
	assert.Equal(t, 2, s.run("welcome").StepCount)
	assert.NotZero(t, h.spooled())
}

func TestHostsShareARunAndASpool(t *testing.T) {
	h := newHost(t)
	s := h.serve()
	var agents []*process
	for rank := range 4 {
		agents = append(agents, s.job("r", fmt.Sprintf("phases=5 rank=%d steps=10 await=go steps=10", rank), "--spool", "spool").start())
	}
	h.until("every rank", func() bool { return len(s.run("r").Ranks) == 4 })
	h.write("go", "x")
	for _, agent := range agents {
		agent.exits(0)
	}
	run := s.run("r")
	assert.Equal(t, map[int]int{0: 0, 1: 0, 2: 0, 3: 0}, run.exitCodes())
	assert.Equal(t, []int{20, 100, 0}, []int{run.StepCount, run.phaseCount(), run.Restarts})
}

func TestFullSpoolKeepsStepsAndCountsPhases(t *testing.T) {
	h := newHost(t)
	s := h.serve()
	s.misbehave(hangingUp)
	s.job("r", "phases=100 rank=0 steps=200", "--spool-size", "40kB", "--sample-every", "1h").exits(0)
	assert.LessOrEqual(t, h.spooled(), int64(40_000))
	s.recover()
	s.flush().exits(0)
	run := s.run("r")
	assert.Equal(t, []any{"finished", 200}, []any{run.Status, run.StepCount})
	assert.Greater(t, run.Dropped, 10_000)
	const samples = 10 // the host's, at the start and at the end
	assert.InDelta(t, 20_000+samples/2, run.phaseCount()+run.Dropped, samples/2)
}

func TestKilledAgentLeavesTheTrainerAndItsSpool(t *testing.T) {
	h := newHost(t)
	s := h.serve()
	s.misbehave(hangingUp)
	p := s.job("r", "rank=0 steps=5 await=go steps=5 touch=done").with("TMPDIR=" + scratch)
	p.Stdout, p.Stderr = nil, nil
	p.start()
	h.until("the steps to be on disk", func() bool {
		found, _ := filepath.Glob(h.path(".local/state/stallwatch/spool/*/v1/r/*-core-*"))
		return slices.ContainsFunc(found, func(path string) bool { return !strings.Contains(path, "-core-0.") })
	})
	require.NoError(t, p.Process.Kill())
	p.exits(-1)
	h.write("go", "x")
	h.awaitFile("done")
	s.recover()
	s.flush().exits(0)
	assert.Equal(t, "running", s.run("r").Status)
}

// The first release wrote the spool in testdata, from generated records. One segment is sealed; the other is open
// and ends in a torn append. Every later release must deliver it.
func TestFlushDeliversAVersion1Spool(t *testing.T) {
	h := newHost(t)
	require.NoError(t, os.CopyFS(h.path("spool"), os.DirFS("testdata/spool")))
	s := h.serve()
	s.flush("--spool", "spool").exits(0)
	run := s.run("demo/a")
	assert.Equal(t, []any{"failed", 6, 12}, []any{run.Status, run.StepCount, run.phaseCount()})
	assert.Zero(t, h.spooled())
}

func TestFlushSetsADamagedSegmentAside(t *testing.T) {
	h := newHost(t)
	require.NoError(t, os.CopyFS(h.path("spool"), os.DirFS("testdata/spool")))
	details, _ := filepath.Glob(h.path("spool/v1/*/*-detail-*"))
	require.NoError(t, os.Truncate(details[0], 40))
	s := h.serve()
	assert.Contains(t, s.flush("--spool", "spool").exits(2).err.String(), ".damaged is damaged")
	assert.Equal(t, 6, s.run("demo/a").StepCount)
	s.flush("--spool", "spool").exits(0)
}

func TestClosedStandardErrorChangesNoStatus(t *testing.T) {
	h := newHost(t)
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	defer writer.Close()
	reader.Close()
	p := h.agent(append([]string{"run"}, trainer("rank=0 steps=1 exit=9")...)...)
	p.Stderr = writer
	p.exits(9)
}

func TestDefaultRunNames(t *testing.T) {
	assert.Equal(t, "my-train", scriptOf([]string{"torchrun", "--nproc-per-node", "2", "src/my train.py", "other.py"}))
	assert.Equal(t, "python", scriptOf([]string{"/usr/bin/python", "-m", "train"}))
	assert.Regexp(t, `^probe-\d{8}-\d{6}-\w{4}$`, newRunName("probe"))
}
