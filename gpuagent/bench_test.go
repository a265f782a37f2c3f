package main

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"stallwatch/internal/bundle"
	"stallwatch/internal/bundle/archive"
	"stallwatch/internal/bundle/benchfile"
)

const (
	twoScenarios = `
  short: {path: /generate, json: {seconds: 0.02}}
  long: {path: /generate, json: {seconds: 0.07}}`
	oneScenario = `
  only: {path: /generate, json: {seconds: 0.02}}`
)

func modelCommand() string { return self + " model-server {port} {instance} {out}" }

// plan writes plan.yaml for two instances, with further lines at its top level.
func (h *host) plan(command, scenarios string, more ...string) {
	h.write("plan.yaml", fmt.Sprintf("server:\n  command: %q\n  ready: /health\ninstances: 2\nrequests: 3\nscenarios:%s\n%s\n", command, scenarios, strings.Join(more, "\n")))
}

func (h *host) bench(flags ...string) *process {
	return h.agent(append([]string{"bench", "plan.yaml", "--out", "out"}, flags...)...)
}

func (h *host) serversAlive() (alive int) {
	marks, _ := filepath.Glob(h.path("pid-*"))
	for _, mark := range marks {
		pid, _ := strconv.Atoi(strings.TrimPrefix(filepath.Base(mark), "pid-"))
		if syscall.Kill(pid, 0) == nil {
			alive++
		}
	}
	return alive
}

type benchReport struct {
	Completed, Failed int
	Groups            []struct {
		Deployment, Scenario string
		Completed, Failed    int
		Inference            float64 `json:"inference_mean_s"`
		Runs                 []struct{}
	}
	Comparisons []struct {
		Deployment, Scenario string
		Causes               []struct{ Cause string }
	}
	Stages []struct {
		Deployment, Scenario string
		Count                int
		Mean                 float64 `json:"mean_s"`
	}
	Traces []struct {
		Deployment, Scenario string
		Devices              []struct {
			Kernels int `json:"kernel_count"`
		}
	}
	Warnings []struct{ Path, Message string }
}

// analysis is the report on the folder "out". Its only warnings may be of a slow client, since tests share their host.
func (h *host) analysis(status int) (report benchReport) {
	said, err := buildServer()
	require.NoError(h, err, "%s", said)
	p := h.program(filepath.Join(scratch, "stallwatch"), "analyze", "out", "--format", "json").exits(status)
	require.NoError(h, json.Unmarshal(p.out.Bytes(), &report))
	for _, warning := range report.Warnings {
		assert.Contains(h, warning.Message, "load client", warning.Path)
	}
	return report
}

func (r benchReport) groupNames() (names []string) {
	for _, g := range r.Groups {
		names = append(names, g.Deployment[:2]+" "+g.Scenario)
	}
	return names
}

func (h *host) rows(file string) (rows []benchfile.Row) {
	for line := range strings.Lines(h.read(file)) {
		var row benchfile.Row
		require.NoError(h, json.Unmarshal([]byte(line), &row))
		rows = append(rows, row)
	}
	require.NotEmpty(h, rows, file)
	return rows
}

var allGroups = []string{"P1 long", "P1 short", "P2 long", "P2 short", "P3 short", "P4 long", "P5 long", "P5 short"}

func TestBenchRunsFivePhasesAndPrintsTheLink(t *testing.T) {
	h := newHost(t)
	s := h.serve()
	h.plan(modelCommand(), twoScenarios, "gpus_per_instance: 2")
	p := h.bench("--server", s.URL).with("CUDA_VISIBLE_DEVICES=4,5,6,7").exits(0)
	assert.Regexp(t, `^http://\S+\n$`, p.out.String())
	assert.Regexp(t, `\[8/14\] P5_mixed, short and long, repeat 2; about \d+ (s|min) left`, p.err.String())
	assert.Contains(t, p.err.String(), "the load client cost")
	assert.Zero(t, h.serversAlive())
	assert.Contains(t, h.read("out/servers/instance1/server.log"), "on GPUs 6,7")
	assert.Contains(t, h.read("out/record/host1.yaml"), "gpuagent: ")

	report := h.analysis(0)
	require.Equal(t, allGroups, report.groupNames())
	require.Len(t, report.Stages, len(report.Groups), "a stage line has no owner")
	seconds := map[string]float64{"short": 0.02, "long": 0.07}
	for i, g := range report.Groups {
		assert.Len(t, g.Runs, 2)
		assert.InDelta(t, seconds[g.Scenario], g.Inference, 1e-9)
		assert.Equal(t, g.Completed, report.Stages[i].Count, "%s has the lines of exactly its measured requests", g.Deployment)
		assert.InDelta(t, seconds[g.Scenario], report.Stages[i].Mean, 1e-9)
	}

	short := h.rows("out/P5_mixed/run1/short/instance0/results.jsonl")
	long := h.rows("out/P5_mixed/run1/long/instance1/results.jsonl")
	assert.True(t, short[0].Warmup && long[0].Warmup)
	long = slices.DeleteFunc(long, func(row benchfile.Row) bool { return row.Warmup })
	assert.Greater(t, short[len(short)-1].Ended, long[len(long)-1].Started, "the short scenario went on")
}

func TestBenchPrintsTheVerdictOrSaysThatItHasNone(t *testing.T) {
	h := newHost(t)
	said, err := buildServer()
	require.NoError(t, err, "%s", said)
	h.plan(modelCommand(), oneScenario, "repeats: 1")
	p := h.bench().with("PATH=/nowhere").exits(0)
	assert.Regexp(t, `P3_all_active +only +\d+ +0 `, p.out.String())
	assert.NotContains(t, p.out.String(), "P4")
	assert.Contains(t, p.err.String(), "plain means")
	h.bench("--fail-on", "primary").with("PATH=/nowhere").exits(4)

	p = h.bench().with("PATH=" + scratch).exits(0)
	assert.Contains(t, p.out.String(), "Comparisons")
	assert.Contains(t, p.err.String(), "3 of the 3 steps already")
	assert.NotContains(t, p.err.String(), "starting")
}

func TestBenchGoesOnAfterADeath(t *testing.T) {
	h := newHost(t)
	h.plan(modelCommand(), oneScenario, "repeats: 1")
	h.write("die-1", "x")
	p := h.bench().exits(2)
	assert.Regexp(t, `instance 1 \(port \d+\) died: its command exited with status 1`, p.err.String())
	assert.Contains(t, p.err.String(), "CUDA out of memory")
	assert.Zero(t, h.serversAlive())
	report := h.analysis(1)
	assert.Equal(t, []string{"P1 only", "P2 only", "P3 only"}, report.groupNames())
	assert.Equal(t, 1, report.Failed, "only the request that it died on")

	first := h.read("out/P1_alone/run1/only/instance0/results.jsonl")
	h.plan(modelCommand()+" --other", oneScenario, "repeats: 1")
	assert.Contains(t, h.bench().exits(2).err.String(), "another plan")

	require.NoError(t, os.Remove(h.path("die-1")))
	h.plan(modelCommand(), oneScenario, "repeats: 2")
	assert.Contains(t, h.bench("--dry-run").exits(0).out.String(), "P2_one_active, only, repeat 1: 1 of 2 loaded active (done already)")
	h.bench().exits(0)
	assert.Equal(t, first, h.read("out/P1_alone/run1/only/instance0/results.jsonl"))
	assert.Len(t, h.analysis(0).Groups[2].Runs, 2)
	assert.FileExists(t, h.path("out/record/host2.yaml"))
	assert.NoFileExists(t, h.path("out/P3_all_active/unmeasured.yaml"))
}

func TestBenchMarksThePhasesThatItNeverReached(t *testing.T) {
	h := newHost(t)
	h.plan(modelCommand(), twoScenarios, "repeats: 1")
	h.write("die-1", "x")
	h.bench().exits(2)
	analysis, err := bundle.Collect(t.Context(), archive.Source{Path: h.path("out")}, bundle.Options{})
	require.NoError(t, err)
	assert.Subset(t, analysis.SilentFolders, []string{"P4_all_active", "P5_mixed"})
	assert.NotContains(t, analysis.SilentFolders, "P1_alone")
}

func TestBenchLeavesABundleAndNoServerHoweverItEnds(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			h := newHost(t)
			// Each server leaves its session and loses its parent, and one ignores SIGTERM.
			if _, err := os.Stat("/usr/bin/setsid"); err == nil {
				h.plan("(/usr/bin/setsid "+modelCommand()+" &); sleep 1000", oneScenario, "repeats: 1")
			} else {
				h.plan(modelCommand(), oneScenario, "repeats: 1")
			}
			h.write("plan.yaml", strings.Replace(h.read("plan.yaml"), "  ready:", "  stop_timeout: 500ms\n  ready:", 1))
			h.write("stubborn-1", "x")
			h.write("hang-1", "x")
			p := h.bench().start()
			h.awaitFile("hanging")
			assert.Contains(t, h.bench().exits(2).err.String(), "another gpuagent bench")
			require.Equal(t, 2, h.serversAlive())
			require.NoError(t, syscall.Kill(-p.Process.Pid, signal))
			p.exits(map[syscall.Signal]int{syscall.SIGINT: -1, syscall.SIGTERM: 143, syscall.SIGKILL: -1}[signal])
			if signal == syscall.SIGKILL {
				h.until("the servers to end", func() bool { return h.serversAlive() == 0 })
			}
			assert.Zero(t, h.serversAlive())
			assert.Subset(t, h.analysis(0).groupNames(), []string{"P1 only", "P2 only"})

			require.NoError(t, os.Remove(h.path("hang-1")))
			assert.Contains(t, h.bench().exits(0).err.String(), "2 of the 3 steps already")
			assert.Len(t, h.analysis(0).Comparisons, 2)
		})
	}
}

func TestBenchNamesWhatStopsIt(t *testing.T) {
	const server = "server: {command: %q, ready: %s, ready_timeout: %s}\ninstances: 2\nrepeats: 1\nscenarios:"
	working := fmt.Sprintf(server, modelCommand(), "/health", "2m")
	for name, c := range map[string]struct{ plan, want string }{
		"never ready":    {fmt.Sprintf(server, "echo loading; sleep 1000 # {port}", "/health", "1s") + oneScenario, `(?s)instance 0 .* was not ready within 1s.*refused.*  loading`},
		"in background":  {fmt.Sprintf(server, modelCommand()+" &", "/health", "2m") + oneScenario, "must stay in the foreground"},
		"wrong route":    {working + "\n  a: {path: /nothing, json: {}}", "failed its warm-up on a: POST /nothing answered 404"},
		"stops serving":  {working + oneScenario, "instance 1 .* cannot serve only in P3_all_active: 10 requests in a row .* the engine is unwell"},
		"tool that dies": {working + "\n  a: {command: echo no data set; exit 3}", `(?s)the tool exited with status 3.*no data set`},
		"faulty plan":    {working + oneScenario + "\nrepeets: 1", `plan.yaml:6: the plan has no key "repeets"`},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t)
			h.write("refuse-1", "x")
			h.write("plan.yaml", c.plan)
			p := h.bench().exits(2)
			assert.Regexp(t, c.want, p.err.String())
			assert.Empty(t, p.out.String())
			assert.Zero(t, h.serversAlive())
		})
	}
}

func TestBenchTouchesNoFolderOrPortOfAnother(t *testing.T) {
	h := newHost(t)
	h.plan(modelCommand(), oneScenario)
	h.write("out/thesis.tex", "x")
	assert.Contains(t, h.bench().exits(2).err.String(), "did not write")
	require.NoError(t, os.Remove(h.path("out/thesis.tex")))

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	port := fmt.Sprintf("  port: %d\n  ready:", listener.Addr().(*net.TCPAddr).Port)
	h.write("plan.yaml", strings.Replace(h.read("plan.yaml"), "  ready:", port, 1))
	assert.Contains(t, h.bench().exits(2).err.String(), "address already in use")
}

func TestBenchCountsFailuresAndGoesOn(t *testing.T) {
	h := newHost(t)
	h.plan(modelCommand(), oneScenario, "repeats: 1")
	h.write("flaky-0", "x")
	assert.Contains(t, h.bench().exits(1).err.String(), "the engine is unwell")
	assert.Equal(t, 1, h.analysis(1).Groups[0].Failed)
}

func TestBenchRunsAnotherTool(t *testing.T) {
	h := newHost(t)
	h.plan(modelCommand(), oneScenario+"\n  tool: {command: '"+self+" load-tool {port} {out} {requests}'}", "repeats: 2")
	// The folder's name must stay one word in both commands.
	h.agent("bench", "plan.yaml", "--out", "it's $out").exits(0)
	require.NoError(t, os.Rename(h.path("it's $out"), h.path("out")))
	report := h.analysis(0)
	require.Equal(t, []string{"P1 only", "P1 tool", "P2 only", "P2 tool", "P3 only", "P4 tool", "P5 only", "P5 tool"}, report.groupNames())
	assert.Equal(t, 6, report.Groups[1].Completed, "one run of each repeat counts, and no warm-up")
	assert.Equal(t, 12, report.Groups[5].Completed)
	assert.Len(t, report.Groups[5].Runs, 2)
}

func TestBenchTakesProfilesThatGiveCauses(t *testing.T) {
	h := newHost(t)
	h.plan(modelCommand(), twoScenarios, "repeats: 1", "profile: {start: /absent, stop: /stop_profile}")
	assert.Regexp(t, `(?s)profiles are missing.*404`, h.bench().exits(0).err.String())
	measured := h.analysis(0).Completed

	h.plan(modelCommand(), twoScenarios, "repeats: 1", "profile: {start: /start_profile, stop: /stop_profile, requests: 2}")
	h.bench().exits(0)
	report := h.analysis(0)
	assert.Equal(t, measured, report.Completed)
	var owners []string
	for _, trace := range report.Traces {
		owners = append(owners, trace.Deployment[:2]+" "+trace.Scenario)
		assert.Equal(t, 2, trace.Devices[0].Kernels)
	}
	assert.ElementsMatch(t, allGroups, owners)
	require.Len(t, report.Comparisons, 6)
	for _, comparison := range report.Comparisons {
		assert.Contains(t, comparison.Causes, struct{ Cause string }{"compute"})
	}
}

func TestBenchRecordsItsHostAndNoSecret(t *testing.T) {
	h := newHost(t)
	h.write("bin/nvidia-smi", "#!/bin/sh\n[ $1 = topo ] && printf '\\t\\033[4mGPU0\\033[0m\\tGPU1\\nGPU0\\tX\\tNV18 \\n' || echo '0, NVIDIA H100'\n")
	h.write("plan.yaml", `
server:
  command: `+modelCommand()+` --api-key hunter2-in-a-flag --also $HF_TOKEN # hunter2-in-a-comment
  ready: /health
  version: echo model-server 7.1
  headers: {Authorization: Bearer hunter2-in-a-header}
instances: 1
repeats: 1
requests: 2
scenarios:
  only: {path: /generate, json: {max_tokens: 5, api_key: hunter2-in-a-body}}`)
	variables := []string{"HF_TOKEN=hunter2-in-a-variable", "VLLM_API_KEY=hunter2", "NCCL_ALGO=Ring", "PATH=" + h.path("bin") + ":" + os.Getenv("PATH")}
	dry := h.bench("--dry-run").with(variables...).exits(0)
	assert.Contains(t, dry.out.String(), "--api-key ***")
	assert.NotContains(t, dry.out.String(), "hunter2")
	assert.NoDirExists(t, h.path("out"))
	marks, _ := filepath.Glob(h.path("pid-*"))
	assert.Empty(t, marks)

	h.bench().with(variables...).exits(0)
	require.NoError(t, fs.WalkDir(os.DirFS(h.folder), "out", func(name string, _ fs.DirEntry, err error) error {
		assert.NotContains(t, h.read(name), "hunter2", name)
		return err
	}))
	assert.Contains(t, h.read("out/record/plan.yaml"), "max_tokens: 5")
	for _, want := range []string{"model-server 7.1", "NVIDIA H100", "    GPU0  X  NV18\n", "NCCL_ALGO=Ring"} {
		assert.Contains(t, h.read("out/record/host1.yaml"), want)
	}
	h.analysis(0)
}
