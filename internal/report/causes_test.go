package report_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/report"
	"stallwatch/internal/testkit"
)

// traced has P1 at 40 s and P3 at 50 s, of which a tenth is serving, and P1's trace.
func traced(t *testing.T, more testkit.Files) *report.Report {
	files := testkit.Files{
		"P1/results.jsonl": onInstance("P1", 0, testkit.Around(40, 12)...), "P3/results.jsonl": onInstance("P3", 0, testkit.Around(50, 12)...),
		"P1/rank0.json": testkit.Profile(30, 3, 1, 2),
	}
	maps.Copy(files, more)
	return reportOf(t, files)
}

func TestAPlantedCauseIsFound(t *testing.T) {
	for i, kind := range report.GPUCauses {
		parts := [4]float64{30, 3, 1, 2}
		parts[i] += 9
		r := traced(t, testkit.Files{
			"profiles/p3/rank0.json":  testkit.Profile(parts[0], parts[1], parts[2], parts[3]),
			"P3/instance1/rank0.json": testkit.Profile(1, 0, 0, 99), // it served nothing
		})
		c := r.Comparisons[0]
		require.Equal(t, []report.CauseKind{kind, report.Serving}, []report.CauseKind{c.Causes[0].Cause, c.Causes[1].Cause})
		require.InDeltaSlice(t, []float64{9, 1, 0}, []float64{c.Causes[0].AddedS, c.Causes[1].AddedS, c.Causes[4].AddedS}, 1e-6)
		require.Contains(t, r.Verdict.Text, "; about 9.00 s of the added 10.0 s is ")
		require.Equal(t, kind, r.Bottlenecks[0].Cause)
		require.Empty(t, c.Caveats)
		require.Empty(t, c.CauseNotes)
		if kind == report.Communication {
			require.Equal(t, []report.KernelDelta{{Name: "ncclDevKernel_AllReduce", BaselineCalls: 10, Calls: 10, BaselineUS: 3e5, MeanUS: 12e5, AddedUS: 9e5}}, c.Kernels)
		}
	}
}

func TestThinEvidenceIsSaid(t *testing.T) {
	oneSided := traced(t, nil).Comparisons[0]
	require.Equal(t, report.Inference, oneSided.Causes[0].Cause)
	require.Contains(t, oneSided.CauseNotes[0], "With one of P3 too")

	waiting := traced(t, testkit.Files{"P3/rank0.json": testkit.Profile(30, 12, 1, 2), "P3/rank1.json": testkit.Profile(39, 3, 1, 2)})
	require.Contains(t, caveats(waiting)["peer_wait"], "The others wait for rank 1")

	gap := traced(t, testkit.Files{"P3/rank0.json": testkit.Trace(testkit.Event("kernel", "gemm", 1, 1), testkit.Event("kernel", "flash_fwd", 9e6, 1e6))})
	require.Contains(t, caveats(gap)["unrepresentative_trace"], "is 90% of P3/rank0.json")
	require.NotContains(t, gap.Verdict.Text, ";")

	other := traced(t, testkit.Files{"P3/rank0.json": testkit.Trace(testkit.Event("kernel", "[CUDA graph]", 1, 1e6))})
	require.Contains(t, caveats(other)["unrepresentative_trace"], "different work")
	require.Contains(t, strings.Join(other.Comparisons[0].CauseNotes, ""), "CUDA graphs hide 100%")
}

func TestTracesAloneGiveAReport(t *testing.T) {
	r := reportOf(t, testkit.Files{"t.json": testkit.Profile(6, 1, 0.5, 2.5)})
	require.Equal(t, "In 1 trace, GPU time is 60% compute, 10% uncovered communication, 5.0% uncovered copies and 25% idle.", r.Verdict.Text)
	require.Equal(t, "It is 25% of the traced time. For 100% of the idle time, in 10 gaps, the host had waited for the GPU, and so had nothing queued, above all in aten::item. "+
		"The largest gap is 250 ms, during aten::item.", r.Bottlenecks[1].Evidence)
}

func TestThrottlingIsFoundInOneLogOfTheWholeDay(t *testing.T) {
	log := func(headClock int) string {
		text := "timestamp, index, utilization.gpu [%], clocks.sm [MHz]\n"
		for at := -3000; at < 5000; at += 10 {
			utilization, clock := 0, 345
			switch {
			case at >= 0 && at < 480:
				utilization, clock = 99, 1965
			case at >= 1000 && at < 1600:
				utilization, clock = 99, headClock
			}
			stamp := time.Unix(int64(testkit.Epoch+at+8*3600), 0).UTC().Format("2006/01/02 15:04:05.000")
			text += fmt.Sprintf("%s, 0, %d %%, %d MHz\n%[1]s, 1, 0 %%, 345 MHz\n", stamp, utilization, clock)
		}
		return text
	}
	rows := steady("P1", 40) + testkit.Rows("P3", "s", 1000, nil, testkit.Around(50, 12)...)
	r := reportOf(t, testkit.Files{"results.jsonl": rows, "gpu.csv": log(1580)})
	require.Contains(t, caveats(r)["throttled"], "1,580 MHz, 19.6% below the 1,965 MHz of P1")
	require.Len(t, r.Telemetry, 2)
	require.Empty(t, caveats(reportOf(t, testkit.Files{"results.jsonl": rows, "gpu.csv": log(1950)})))
}
