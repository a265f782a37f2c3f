//go:build linux && cgo

package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"stallwatch/internal/testkit"
)

type samples = map[int]map[string]float64

// withDriver gives the host a stand-in for NVIDIA's library, so that the real binding is what loads and calls it.
func withDriver(t *testing.T, fault string) *host {
	h := newHost(t)
	cc := testkit.Program(t, "cc", "gcc", "clang")
	said, err := exec.Command(cc, "-shared", "-fPIC", "-D"+fault, "-o", h.path("libnvidia-ml.so.1"), "testdata/nvml.c").CombinedOutput()
	require.NoError(t, err, "%s", said)
	h.env = append(h.env, "LD_LIBRARY_PATH="+h.folder, "STALLWATCH_GPUS=")
	return h
}

func hasGPUs(indices ...int) func(samples) bool {
	return func(s samples) bool {
		for _, index := range indices {
			if s[index] == nil {
				return false
			}
		}
		return hasCPU(s)
	}
}

func TestGPUSamples(t *testing.T) {
	h := withDriver(t, "SOUND")
	got := h.finish(h.watch().start(), hasGPUs(0, 1, 2))
	assert.Equal(t, map[string]float64{
		"gpu.utilization_pct": 91, "gpu.memory_used_bytes": 5e9, "gpu.power_w": 312.5, "gpu.sm_clock_mhz": 1410, "gpu.throttle_reasons": 0x44,
	}, got[1])
	assert.Contains(t, h.read("out/samples.jsonl"), `"uuid":"GPU-a1`)
	assert.Equal(t, map[string]float64{"gpu.memory_used_bytes": 5e9, "gpu.sm_clock_mhz": 1410, "gpu.throttle_reasons": 0x44}, got[2],
		"what is not supported or not available is absent")
}

func TestOnlyVisibleGPUsAreSampled(t *testing.T) {
	for _, list := range []string{"1", "GPU-a1"} {
		t.Run(list, func(t *testing.T) {
			h := withDriver(t, "SOUND")
			assert.Len(t, h.finish(h.watch().with("CUDA_VISIBLE_DEVICES="+list).start(), hasGPUs(1)), 2, "the host and GPU 1")
		})
	}
}

func TestOldDriver(t *testing.T) {
	h := withDriver(t, "OLD")
	got := h.finish(h.watch().start(), hasGPUs(0))[0]
	assert.Equal(t, []float64{6e9, 0x20}, []float64{got["gpu.memory_used_bytes"], got["gpu.throttle_reasons"]})
}

func TestXidIsReported(t *testing.T) {
	h := withDriver(t, "XID")
	got := h.finish(h.watch().start(), func(s samples) bool { return s[1]["gpu.xid"] != 0 })
	assert.Equal(t, []float64{0, 79}, []float64{got[0]["gpu.xid"], got[1]["gpu.xid"]})
}

func TestHungGPUHoldsUpNoOther(t *testing.T) {
	h := withDriver(t, "HANGS")
	assert.NotContains(t, h.finish(h.watch().start(), hasGPUs(1, 2)), 0)
}

func TestBrokenDriverCostsOnlyGPUSamples(t *testing.T) {
	for fault, want := range map[string]string{"INIT_HANGS": "", "INIT_FAILS": "version mismatch", "CRASHES": "exit status 127"} {
		t.Run(fault, func(t *testing.T) {
			h := withDriver(t, fault)
			said, err := os.Create(h.path("said"))
			require.NoError(t, err)
			defer said.Close()
			p := h.watch()
			p.Stderr = said
			got := h.finish(p.start(), func(s samples) bool { return hasCPU(s) && strings.Contains(h.read("said"), want) })
			assert.Len(t, got, 1)
		})
	}
}

func TestRealGPU(t *testing.T) {
	if exec.Command("nvidia-smi", "-i", "0").Run() != nil {
		t.Skip("there is no NVIDIA GPU")
	}
	h := newHost(t)
	p := h.watch().with("STALLWATCH_GPUS=0", "LD_LIBRARY_PATH="+os.Getenv("LD_LIBRARY_PATH")).start()
	assert.InDelta(t, 2000, h.finish(p, hasGPUs(0))[0]["gpu.sm_clock_mhz"], 1990)
}
