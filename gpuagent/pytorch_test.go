package main

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"

	"stallwatch/internal/testkit"
)

func pythonWithTorch(t *testing.T) string {
	path := testkit.Program(t, "python3")
	if exec.Command(path, "-c", "import importlib.util as u; assert u.find_spec('torch')").Run() != nil {
		testkit.Unavailable(t, path+" has no PyTorch")
	}
	return path
}

func TestModuleNeedsNoInstalling(t *testing.T) {
	h := newHost(t)
	script := "import stallwatch as sw\nfor _ in range(3):\n  with sw.step(), sw.phase('head'): pass"
	p := h.agent("run", "--", testkit.Program(t, "python3"), "-c", script).exits(0)
	assert.Regexp(t, `head +3 `, p.err.String())
}

func TestTorchrunWithAnUnchangedScript(t *testing.T) {
	h := newHost(t)
	python, s := pythonWithTorch(t), h.serve()
	script := h.write("train.py", `
import torch, torch.distributed as dist
dist.init_process_group("gloo")
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(4, 1))
optimizer = torch.optim.SGD(model.parameters(), 0.01)
for _ in range(5):
    model(torch.ones(2, 4)).sum().backward()
    optimizer.step()
dist.barrier()
dist.destroy_process_group()
`)
	h.agent("run", "--server", s.URL, "--run", "r", "--", python, "-m", "torch.distributed.run", "--nproc-per-node", "2",
		"--rdzv-backend", "c10d", "--rdzv-endpoint", "127.0.0.1:0", "--local-addr", "127.0.0.1", script,
	).with("GLOO_SOCKET_IFNAME=lo", "CUDA_VISIBLE_DEVICES=").exits(0)
	run := s.run("r")
	assert.Equal(t, map[int]int{0: 0, 1: 0}, run.exitCodes())
	assert.Equal(t, []int{5, 0}, []int{run.StepCount, run.Restarts})
}

func TestProbe(t *testing.T) {
	h := newHost(t)
	python, s := pythonWithTorch(t), h.serve()
	p := h.agent("probe", "--server", s.URL, "--run", "p", "--steps", "3", "--python", python).with("OMP_NUM_THREADS=1").exits(0)
	assert.Regexp(t, `^On .*, the probe's step takes `, p.out.String())
	assert.Regexp(t, `matching +3 `, p.out.String())
	assert.Equal(t, []any{"finished", 3}, []any{s.run("p").Status, s.run("p").StepCount})
}

func TestProbeVerifiesWhatItCanAndSaysWhatItDidNot(t *testing.T) {
	h := newHost(t)
	p := h.agent("probe", "--verify", "--steps", "3", "--python", pythonWithTorch(t)).with("CUDA_VISIBLE_DEVICES=").exits(0)
	assert.Regexp(t, `(?s)sync timing.*ok +steps +18 of 18.*ok +weights.*events timing.*ok +backward.*overhead.*Not checked`, p.out.String())
}

func TestTheAgentSaysWhyNothingWasTimed(t *testing.T) {
	h := newHost(t)
	python := pythonWithTorch(t)
	for want, command := range map[string][]string{
		"hook never loaded":         {"--", "env", "PYTHONPATH=src", python, "-c", "import torch"},
		"no training step was seen": {"--", python, "-c", "import torch"},
		"automatic timing is off":   {"--no-auto", "--", python, "-c", "pass"},
	} {
		p := h.agent(append([]string{"run"}, command...)...).exits(0)
		assert.Contains(t, p.err.String(), want)
	}
	p := h.agent("run", "--", python, "-c", "import os; os.kill(os.getpid(), 9)").exits(137)
	assert.Contains(t, p.err.String(), "nothing was timed before the command failed. The trainer was killed by SIGKILL.")
}
