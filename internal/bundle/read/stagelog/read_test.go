package stagelog_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/bundle/read/stagelog"
	"stallwatch/internal/facts/label"
)

func read(t *testing.T, text string) stagelog.Log {
	log, err := stagelog.Parse(strings.NewReader(text), nil)
	require.NoError(t, err)
	return log
}

func TestStageLines(t *testing.T) {
	for _, c := range []struct {
		line, stage string
		seconds     float64
		total       bool
	}{
		{"INFO 03-02 09:00:01 [DiffusionPipelineProfiler] WanPipeline.vae.decode took 2.5s", "WanPipeline.vae.decode", 2.5, false},
		{"[DiffusionPipelineProfiler] WanPipeline.text_encoder.forward took 0.25s", "WanPipeline.text_encoder.forward", 0.25, false},
		{"[DiffusionPipelineProfiler] WanPipeline.forward took 40.0s", "WanPipeline.forward", 40, true},
		{"[Stage-1] Post-processing completed in 0.75 seconds", "Post-processing", 0.75, false},
		{"Video response encoding (MP4 bytes): 1500 ms", "Video response encoding (MP4 bytes)", 1.5, false},
		{"[OmniTiming] req=a total=12.50s engine=-0.10s stages=[0:12.4s]", "OmniTiming", 12.5, true},
		{"Pixel data generated successfully in \x1b[92m9.25\x1b[0m seconds", "Pixel data generated", 9.25, true},
		{" 90%|###| 9/10 [00:09<00:01, 1.0s/it]\r100%|####| 10/10[03-02 09:00:01] [RefineStage] finished in 3 seconds\r", "RefineStage", 3, false},
		{"[Profile] Single GPU - Level2_Log Run DiT cost 30.5 seconds (non-sync)", "Run DiT", 30.5, false},
		{"[Profile] Rank 3 - Level1_Log segment end2end 2/5 cost 6 seconds", "segment end2end", 6, false},
		{"[Profile] Rank 0 - RUN pipeline cost 33 seconds, peak_allocated 5.5 GiB", "RUN pipeline", 33, true},
		{"[decode_stage|DecodingStage] Execution completed in 250.0 ms", "DecodingStage", 0.25, false},
		{"stage=upscale start_time=1790000000.5 duration_ms=1,250.0", "upscale", 1.25, false},
		{"time=10:20:03 stage: mux time: 2e-1 s", "mux", 0.2, false},
		{`{"level": "info", "stage": "encode", "duration_s": 4}`, "encode", 4, false},
		{"stage=mux duration_ms=1,234", "mux", 1.234, false},
		{"stage=mux time=1m30s", "mux", 90, false},
		{"stage=mux\u00a0time=250μs", "mux", 250e-6, false},
		{"stage=mux time=1500 (MS)", "mux", 1.5, false},
		{"stage=mux duration_in_ms=500 m=3", "mux", 0.5, false},
		{"stage=mux name=req-1 queue_time_s=0.1 gpu_time=8 time=9 h=720", "mux", 9, false},
		{"stage=init_latents backend_time_s=3", "init_latents", 3, false},
		{"stage sample time 7", "sample", 7, false},
		{"timing name=total duration=2 min", "total", 120, true},
	} {
		log := read(t, c.line)
		require.Equal(t, []string{c.stage}, log.Stages, c.line)
		require.Len(t, log.Records, 1, c.line)
		require.InDelta(t, c.seconds, log.Records[0].Seconds, 1e-12, c.line)
		require.Equal(t, c.total, label.IsTotalStage(c.stage), c.line)
	}
}

func TestLinesThatAreNoStage(t *testing.T) {
	for _, line := range []string{
		"[RefineStage] average time per step: 0.5 seconds",
		"[RefineStage] Error during execution after 12.0 ms: out of memory",
		"[OmniTiming] req=a turn=3 reason=stop",
		"[Profile] Rank 0 - Level2_Log Load models cost 80 seconds",
		"[Profile] Rank 0 - Level1_Log Total Cost cost 200 seconds",
		"[DiffusionPipelineProfiler] WanPipeline.warmup took 9s",
		"stage=mux end_time=12.5",
		"stage=mux time=10:20:03",
		"stage=mux status=failed time_s=3",
		"stage_id=0 name=diffusion boot_time=300",
		"this stage may take some time: 5 min",
		"filename=stage.txt time=3",
	} {
		require.Empty(t, read(t, line).Records, line)
	}
}

func TestRanksAndTimestamps(t *testing.T) {
	log := read(t, "(Worker_TP1 pid=7) INFO 03-02 09:00:01 [DiffusionPipelineProfiler] P.diffuse took 1s\nstage=a time_s=1\n")
	require.Equal(t, []int32{1, -1}, []int32{log.Records[0].Rank, log.Records[1].Rank})
	require.Equal(t, []bool{true, false}, []bool{log.Records[0].Stamp.Known(), log.Records[1].Stamp.Known()})
}

func TestNamesWithoutEndAreBounded(t *testing.T) {
	var text strings.Builder
	for i := range 600 {
		fmt.Fprintf(&text, "stage=request-%d time_s=1\n", i)
	}
	log := read(t, text.String())
	require.Len(t, log.Stages, 500)
	require.Equal(t, 501, *log.Faults.Warnings("f")[0].Line)
}

func FuzzRead(f *testing.F) {
	f.Add("[03-02 09:00:01] [A] finished in 3 seconds\nstage=a time_ms=1 name: b duration 2")
	f.Fuzz(func(t *testing.T, text string) {
		log := read(t, text)
		for _, r := range log.Records {
			require.NotEmpty(t, log.Stages[r.Stage])
			require.GreaterOrEqual(t, r.Seconds, 0.0)
		}
	})
}

func BenchmarkRead(b *testing.B) {
	text := strings.Repeat("[03-02 09:00:01] [DenoisingStage] finished in 3.1234 seconds\n"+
		strings.Repeat("[Stage-0] INFO 03-02 09:00:01 [launcher.py:46] 127.0.0.1:4000 - \"POST /v1/videos HTTP/1.1\" 200 OK\n", 9), 1000)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		_, _ = stagelog.Parse(strings.NewReader(text), nil)
	}
}
