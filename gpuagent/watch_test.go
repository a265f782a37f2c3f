package main

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"stallwatch/internal/training/span"
)

const theHost = -1

// samples are the latest values in a file of watch, by GPU.
func (h *host) samples() map[int]map[string]float64 {
	var parser span.Parser
	latest := map[int]map[string]float64{}
	for line := range strings.Lines(h.read("out/samples.jsonl")) {
		if !strings.HasSuffix(line, "\n") {
			break
		}
		r, err := parser.Parse([]byte(line))
		require.NoError(h, err)
		require.NotNil(h, r.Attr("host"))
		gpu, err := strconv.Atoi(string(r.Attr("gpu")))
		if err != nil {
			gpu = theHost
		}
		if latest[gpu] == nil {
			latest[gpu] = map[string]float64{}
		}
		latest[gpu][r.Name] = r.Value
	}
	return latest
}

func (h *host) watch() *process {
	return h.agent(append([]string{"watch", "--out", "out/samples.jsonl", "--sample-every", "100ms"}, trainer("await=go exit=5")...)...)
}

// finish lets the watched command end once the samples are as wanted.
func (h *host) finish(p *process, ready func(map[int]map[string]float64) bool) map[int]map[string]float64 {
	h.until("samples", func() bool { return ready(h.samples()) })
	h.write("go", "x")
	p.exits(5)
	return h.samples()
}

func hasCPU(samples map[int]map[string]float64) bool {
	_, ok := samples[theHost]["host.cpu_pct"]
	return ok
}

func TestWatchSamplesTheHost(t *testing.T) {
	h := newHost(t)
	p := h.watch().start()
	host := h.finish(p, hasCPU)[theHost]
	assert.InDelta(t, 50, host["host.cpu_pct"], 50)
	assert.Greater(t, host["host.memory_used_bytes"], 1e6)
	assert.Empty(t, p.out.String()+p.err.String())
}

func TestWatchOfAShortCommandHasASample(t *testing.T) {
	h := newHost(t)
	assert.Equal(t, "hi\n", h.agent("watch", "--out", "out/samples.jsonl", "--", "echo", "hi").exits(0).out.String())
	assert.Contains(t, h.samples()[theHost], "host.memory_used_bytes")
}
