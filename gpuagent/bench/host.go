package bench

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/cpu"
	"github.com/shirou/gopsutil/v4/mem"

	"stallwatch/gpuagent/keeper"
	"stallwatch/internal/bundle/benchfile"
	"stallwatch/internal/figure"
	"stallwatch/internal/version"
)

// hostRecord is what the measurements were made with. Where a command failed, its field says how.
type hostRecord struct {
	Began        time.Time `yaml:"began"`
	Agent        string    `yaml:"gpuagent"`
	Server       string    `yaml:"server_version"`
	Host         string    `yaml:"host"`
	System       string    `yaml:"system"`
	CPU          string    `yaml:"cpu"`
	Memory       string    `yaml:"memory"`
	InstanceGPUs []string  `yaml:"instance_gpus,omitempty"`
	GPUs         string    `yaml:"gpus"`
	Topology     string    `yaml:"gpu_topology"`
	Environment  []string  `yaml:"environment,omitempty"`
}

// recordedVariables start the names of those that bear on speed. No others are recorded.
var recordedVariables = []string{"CUDA_", "NCCL_", "OMP_", "MKL_", "PYTORCH_", "TORCH", "VLLM_", "SGLANG_", "LLAMA_", "HIP_", "ROCR_"}

// recordHost writes the plan, and a further record of the host each time that the experiment goes on.
func (r *runner) recordHost(ctx context.Context) error {
	if err := os.MkdirAll(r.folder.join(recordsDir), 0o777); err != nil {
		return err
	}
	text := benchfile.Record + " the plan, with its secrets blanked\n" + r.plan.Text
	if err := os.WriteFile(r.folder.join(recordsDir, planName), []byte(text), 0o666); err != nil {
		return err
	}
	record := hostRecord{
		Began: time.Now().Truncate(time.Second), Agent: version.String(), InstanceGPUs: r.plan.GPUs, System: r.outputOf(ctx, "uname -srm"),
		Server: "unknown: the plan's server has no version command", GPUs: "unknown: there is no nvidia-smi", Topology: "unknown",
		CPU: figure.Plural(runtime.NumCPU(), "thread"),
	}
	record.Host, _ = os.Hostname()
	if r.plan.Server.Version != "" {
		record.Server = r.outputOf(ctx, r.plan.Server.Version)
	}
	if _, err := exec.LookPath("nvidia-smi"); err == nil {
		record.GPUs = r.outputOf(ctx, "nvidia-smi --format=csv --query-gpu=index,name,uuid,pci.bus_id,memory.total,memory.used,power.limit,driver_version")
		record.Topology = r.outputOf(ctx, "nvidia-smi topo -m")
	}
	if processors, err := cpu.Info(); err == nil && len(processors) > 0 {
		record.CPU += " of " + processors[0].ModelName
	}
	if memory, err := mem.VirtualMemory(); err == nil {
		record.Memory = figure.Bytes(int64(memory.Total))
	}
	for _, variable := range os.Environ() {
		for _, prefix := range recordedVariables {
			if strings.HasPrefix(variable, prefix) {
				record.Environment = append(record.Environment, r.plan.Secrets.Hide(variable))
			}
		}
	}
	earlier, err := os.ReadDir(r.folder.join(recordsDir))
	if err != nil {
		return err
	}
	// The plan is one of the folder's files, so the first number is 1.
	return writeRecord(r.folder.join(recordsDir, fmt.Sprintf("host%d.yaml", len(earlier))), "the host and its versions", record)
}

// outputOf gives what a command prints, with how it ended if it failed.
func (r *runner) outputOf(ctx context.Context, script string) string {
	const timeout, mostBytes = 2 * time.Minute, 64 << 10 // vllm --version imports PyTorch
	output := r.folder.join(scratchName, "output")
	err := runToEnd(ctx, keeper.Command{Script: script}, output, timeout)
	printed, _ := os.ReadFile(output) // there is none if it did not start
	text := strings.TrimSpace(colourCode.ReplaceAllString(string(printed[:min(len(printed), mostBytes)]), ""))
	if err != nil {
		text = fmt.Sprintf("unknown: the command %v\n%s", err, text)
	}
	// YAML would put a table that has tabs, or spaces at the end of a line, on one line.
	return r.plan.Secrets.Hide(spaceAtLineEnd.ReplaceAllString(strings.ReplaceAll(text, "\t", "  "), ""))
}

var (
	colourCode     = regexp.MustCompile(`\x1b\[[\d;]*m`)
	spaceAtLineEnd = regexp.MustCompile(`(?m) +$`)
)
