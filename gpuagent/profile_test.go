package main

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"stallwatch/internal/testkit"
)

func (s *server) awaitSteps(run string) {
	s.h.until("steps", func() bool { return s.run(run).StepCount > 5 })
}

func TestProfileOfTwoRanks(t *testing.T) {
	h := newHost(t)
	python, s := pythonWithTorch(t), h.serve()
	script := h.write("train.py", `
import os, time, torch, torch.distributed as dist
dist.init_process_group("gloo", f"file://{os.getcwd()}/meeting", rank=int(os.environ["RANK"]), world_size=2)
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(4, 1))
optimizer = torch.optim.SGD(model.parameters(), 0.01)
stop = torch.zeros(1)
while not stop:
    model(torch.ones(2, 4)).sum().backward()
    optimizer.step()
    time.sleep(0.05)
    stop += os.path.exists("stop")
    dist.all_reduce(stop)
dist.destroy_process_group()
`)
	var hosts []*process
	for rank := range 2 {
		agent := h.agent("run", "--server", s.URL, "--run", "r", "--", python, script)
		hosts = append(hosts, agent.with(fmt.Sprint("RANK=", rank), "GLOO_SOCKET_IFNAME=lo", "CUDA_VISIBLE_DEVICES=", "OMP_NUM_THREADS=1").start())
	}
	h.until("both ranks' steps", func() bool {
		var run struct {
			Ranks []struct {
				Steps int `json:"step_count"`
			}
		}
		s.get("/api/v1/runs/r", &run)
		return len(run.Ranks) == 2 && min(run.Ranks[0].Steps, run.Ranks[1].Steps) > 5
	})
	link := h.agent("profile", "--server", s.URL, "--run", "r", "--steps", "3").exits(0).out.String()
	h.write("stop", "")
	for _, host := range hosts {
		host.exits(0)
	}

	var report struct {
		Traces []struct {
			Rank  int
			Steps struct{ Count int }
		}
	}
	s.get("/api/v1/reports/"+path.Base(strings.TrimSpace(link)), &report)
	assert.Equal(t, "[{0 {3}} {1 {3}}]", fmt.Sprint(report.Traces))
	var run struct{ Breakdown map[string]float64 }
	s.get("/api/v1/runs/r", &run)
	assert.Positive(t, run.Breakdown["profiling"])
}

func TestNoProfilesRefuses(t *testing.T) {
	h := newHost(t)
	s := h.serve()
	script := `
import glob, os, time, stallwatch as sw
while not os.path.exists("stop"):
    with sw.step(): time.sleep(0.05)
assert not glob.glob(os.environ["STALLWATCH_SOCKET"] + ".profile*")`
	job := h.agent("run", "--server", s.URL, "--run", "r", "--no-profiles", "--", testkit.Program(t, "python3"), "-c", script).start()
	s.awaitSteps("r")
	p := h.agent("profile", "--server", s.URL, "--run", "r").exits(2)
	assert.Contains(t, p.err.String(), "No trace from rank 0: the agent runs with --no-profiles.")
	assert.Empty(t, p.out.String())

	s.misbehave(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/profiles") {
			http.NotFound(w, r)
		} else {
			next.ServeHTTP(w, r)
		}
	})
	assert.Contains(t, h.agent("profile", "--server", s.URL, "--run", "r").exits(2).err.String(), "a release that cannot profile")
	h.write("stop", "")
	job.exits(0)
}

func TestARunSaysWhatItWas(t *testing.T) {
	h := newHost(t)
	s := h.serve()
	git := func(args ...string) string {
		command := exec.Command(testkit.Program(t, "git"), append([]string{"-c", "user.name=test", "-c", "user.email=test@example.invalid"}, args...)...)
		command.Dir = h.folder
		command.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL=/dev/null")
		out, err := command.CombinedOutput()
		require.NoError(t, err, "%s", out)
		return strings.TrimSpace(string(out))
	}
	h.write("train.py", "")
	git("init")
	git("add", "train.py")
	git("commit", "-m", "First")
	h.write("train.py", "changed")
	flags := []string{"run", "--server", s.URL, "--run", "r", "--tag", "team=speech", "--tag", "a,b"}
	h.agent(append(flags, trainer("rank=3 steps=1 --hf-token made-up-secret")...)...).with("SLURM_JOB_ID=77").exits(0)

	var run struct {
		About map[string]any
		Ranks []any
	}
	s.get("/api/v1/runs/r", &run)
	assert.Len(t, run.Ranks, 1, "the agent's own rank is none of the run's")
	assert.Subset(t, run.About, map[string]any{
		"command": []any{self, "trainer", "rank=3", "steps=1", "--hf-token", "***"}, "tags": []any{"a", "b", "team:speech"},
		"git_commit": git("rev-parse", "HEAD"), "git_dirty": true, "slurm_job": "77",
	})
}
