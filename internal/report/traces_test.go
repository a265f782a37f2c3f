package report_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/report"
	"stallwatch/internal/report/compare"
	"stallwatch/internal/testkit"
)

// layers is a trace of so many steps, each with a multiplication, an activation, and a copy if that takes any time.
func layers(rank, steps int, multiply, copying float64) string {
	p := &testkit.Profiler{Rank: rank}
	return p.Steps(steps, func() {
		p.Launch("aten::mm", fmt.Sprint("gemm_", multiply), multiply)
		p.Launch("aten::silu", "elementwise", 50)
		if copying > 0 {
			p.Launch("aten::copy_", "direct_copy", copying)
		}
	}).String()
}

const grewSentence = "aten::mm takes 300 µs more a step, and a new aten::copy_ adds 90.0 µs."

func TestTracesAloneAreDiffedByStep(t *testing.T) {
	r := reportOf(t, testkit.Files{
		"P1_old/rank0.json": layers(0, 3, 400, 0),
		"P3/rank0.json":     layers(0, 7, 600, 90), "P3/rank1.json": layers(1, 4, 800, 90),
	})
	require.Equal(t, "On P3 against P1, "+grewSentence, r.Verdict.Text)
	require.Contains(t, r.Verdict.Details[0], "A step takes 900 µs on P3 against 490 µs on P1")
	require.Equal(t, report.Unknown, r.Verdict.Classification)
	require.Empty(t, r.Verdict.Caveats)
	diff := r.TraceDiffs[0]
	require.Equal(t, []string{"P1_old", "P3", "step"}, []string{diff.Baseline, diff.Deployment, diff.Per})
	require.Equal(t, []report.OperatorDiff{
		{Name: "aten::mm", BaseUS: 400, HeadUS: 700, AddedUS: 300, BaseCalls: 1, HeadCalls: 1},
		{Name: "aten::copy_", HeadUS: 90, AddedUS: 90, HeadCalls: 1},
		{Name: "aten::silu", BaseUS: 50, HeadUS: 50, BaseCalls: 1, HeadCalls: 1},
	}, diff.Operators)
}

func TestAStepThatTheOperatorsDoNotExplainComesFirst(t *testing.T) {
	steps := func(pause, multiply float64) string {
		p := &testkit.Profiler{}
		return p.Steps(5, func() {
			p.Pause("cpu_op", "prepare", pause)
			p.Launch("aten::mm", "gemm", multiply)
		}).String()
	}
	for want, head := range map[string]string{
		"a step takes 800 µs less. Of its operators, aten::mm takes 100 µs more a step.":        steps(100, 500),
		"a step takes 600 µs more. Of its operators, aten::mm takes 100 µs more a step.":        steps(1500, 500),
		"a step takes 500 µs more, though no operator differs by more than 1% of the GPU time.": steps(1500, 400),
		"aten::mm takes 300 µs more a step.":                                                    steps(1100, 700),
	} {
		r := reportOf(t, testkit.Files{"base/t.json": steps(1000, 400), "head/t.json": head})
		require.Equal(t, "On head against base, "+want, r.Verdict.Text)
	}
}

func TestWhichTracesAreSides(t *testing.T) {
	for paths, want := range map[[2]string]string{
		{"before.json", "after.pt.trace.json"}:             "before after",
		{"old/traces/rank0.json", "new/traces/rank0.json"}: "old new",
		{"run1/t.json", "run2/t.json"}:                     "run1 run2",
		{"instance0/t.json", "instance1/t.json"}:           "",
		{"P1/first.json", "P1/second.json"}:                "",
		{"node0/t.json", "node1/t.json"}:                   "",
	} {
		got := ""
		for _, diff := range reportOf(t, testkit.Files{paths[0]: layers(0, 3, 400, 0), paths[1]: layers(0, 3, 700, 90)}).TraceDiffs {
			got += diff.Baseline + " " + diff.Deployment
		}
		require.Equal(t, want, got, paths)
	}
	require.Empty(t, reportOf(t, testkit.Files{"a.json": layers(0, 3, 400, 0), "b.json": layers(1, 3, 700, 0)}).TraceDiffs, "two ranks of one job")

	swapped, err := report.New(factsOf(t, testkit.Files{"a/t.json": layers(0, 3, 400, 0), "b/t.json": layers(0, 3, 700, 90)}), report.Options{Baseline: "b"})
	require.NoError(t, err)
	require.Equal(t, "On a against b, aten::mm takes 300 µs less a step, and aten::copy_ is gone, which saves 90.0 µs.", swapped.Verdict.Text)
}

func TestWithoutStepsTheTimeOfACallDecides(t *testing.T) {
	capture := func(calls int, length float64) string {
		p := &testkit.Profiler{}
		for range calls {
			p.Launch("aten::mm", "gemm", length)
			p.Launch("aten::add", "elementwise", 50)
		}
		return p.String()
	}
	r := reportOf(t, testkit.Files{"base/t.json": capture(10, 400), "head/t.json": capture(20, 200)})
	require.Equal(t, "trace", r.TraceDiffs[0].Per)
	require.Equal(t, "On head against base, aten::mm takes 200 µs less a call (200 µs against 400 µs).", r.Verdict.Text)
}

func TestTheDiffJoinsRequestsAndTwoReports(t *testing.T) {
	r := traced(t, testkit.Files{"P1/rank0.json": layers(0, 5, 400, 0), "P3/rank0.json": layers(0, 5, 700, 90)})
	require.Contains(t, r.Verdict.Details, "On P3 against P1, "+grewSentence)
	require.Len(t, r.TraceDiffs, 1)
	require.Empty(t, caveats(r), "the kernels have other names, but the operators are the same")
	require.Empty(t, traced(t, nil).Comparisons[0].OperatorSentence())

	const between = "On the head against the base, " + grewSentence
	base := testkit.Files{"before.json": layers(0, 5, 400, 0)}
	head := testkit.Files{"after.json": layers(0, 5, 700, 90)}
	require.Equal(t, between, compare.New(reportOf(t, base), reportOf(t, head), "", nil).Verdict)
	base["r.jsonl"] = steady("P1", 40)
	head["r.jsonl"] = steady("P1", 50)
	result := compare.New(reportOf(t, base), reportOf(t, head), "", nil)
	require.Equal(t, between, result.Groups[0].Comparison.OperatorSentence())
	require.Len(t, result.TraceDiffs, 1)
}

func TestFlopsAreSetAgainstThePeakOfTheirType(t *testing.T) {
	p := &testkit.Profiler{Device: "NVIDIA A100-SXM4-80GB"}
	p.Args = `"Input Dims": [[1000], [1000, 7800], [7800, 1000], [], []], "Input type": ["c10::Half", "c10::Half", "c10::Half", "Scalar", "Scalar"]`
	p.Launch("aten::addmm", "gemm", 100)
	p.Args = `"Input Dims": [[4, 100, 200], [4, 200, 50]], "Input type": ["float", "float"]`
	p.Launch("aten::bmm", "gemm", 8)
	p.Args = `"Input Dims": [[[1], [2]], "odd"]`
	p.Launch("aten::mm", "gemm", 1)
	trace := reportOf(t, testkit.Files{"t.json": p.String()}).Traces[0]
	require.Equal(t, []report.Operator{
		{Name: "aten::addmm", Calls: 1, GPUUS: 100, Flops: new(15.6e9), TFLOPS: new(156.0), PeakShare: new(0.5)},
		{Name: "aten::bmm", Calls: 1, GPUUS: 8, Flops: new(8e6), TFLOPS: new(1.0)},
		{Name: "aten::mm", Calls: 1, GPUUS: 1},
	}, trace.Operators)
	require.Equal(t, "Half 1000, 1000×7800, 7800×1000", trace.Devices[0].Shapes[0].Shapes)
}

func TestWaitingIsToldFromTransfer(t *testing.T) {
	rank := func(rank int, compute, collective float64) string {
		p := &testkit.Profiler{Rank: rank}
		return p.Steps(10, func() {
			p.Args = ""
			p.Launch("aten::mm", "gemm", compute)
			p.Args = `"Collective name": "allreduce", "In msg nelems": 1000000, "dtype": "Float", "Group size": 2`
			p.Launch("record_param_comms", "ncclDevKernel_Generic", collective)
		}).String()
	}
	r := reportOf(t, testkit.Files{"rank0.json": rank(0, 400, 350), "rank1.json": rank(1, 700, 50)})
	waiting := r.Traces[0].Devices[0]
	require.Equal(t, []float64{3000, 0, 80}, []float64{*waiting.CommWaitUS, *r.Traces[1].Devices[0].CommWaitUS, *waiting.Collectives[0].BusGBps})
	require.Contains(t, r.Bottlenecks[1].Evidence, "75% is waiting for peers and the rest is transfer. The others wait for rank 1")
	require.Nil(t, reportOf(t, testkit.Files{"rank0.json": rank(0, 400, 350)}).Traces[0].Devices[0].CommWaitUS)
}

// pausing is a trace whose host does something before each step's kernel.
func pausing(pause func(*testkit.Profiler)) string {
	p := &testkit.Profiler{}
	return p.Steps(10, func() {
		pause(p)
		p.Launch("aten::mm", "gemm", 5)
	}).String()
}

func pauseIn(category, name string, length float64) func(*testkit.Profiler) {
	return func(p *testkit.Profiler) { p.Pause(category, name, length) }
}

func TestAdviceFollowsTheCause(t *testing.T) {
	for advice, pause := range map[string]func(*testkit.Profiler){
		"num_workers above 0": func(p *testkit.Profiler) {
			p.Range("enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__", func() { p.Pause("cpu_op", "aten::stack", 5000) })
		},
		"prefetch_factor":   pauseIn("user_annotation", "enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__", 5000),
		"CUDA graphs":       func(*testkit.Profiler) {},
		"allocator's cache": pauseIn("cuda_runtime", "cudaMalloc", 5000),
		"Move that work":    pauseIn("user_annotation", "tokenise", 500),
		"Remove the waits":  pauseIn("cpu_op", "aten::item", 500),
		"Record again with with_stack=False": func(p *testkit.Profiler) {
			for range 100 {
				p.Pause("python_function", "module.py(1): __getattr__", 2)
			}
		},
	} {
		b := reportOf(t, testkit.Files{"t.json": pausing(pause)}).Bottlenecks[0]
		require.Equal(t, report.Host, b.Cause)
		require.Contains(t, b.Next, advice, b.Evidence)
		require.NotContains(t, b.Next, "cores")
	}
}

func TestAComparisonsAdviceIsAboutWhatGrew(t *testing.T) {
	loading := pauseIn("user_annotation", "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__", 8000)
	r := traced(t, testkit.Files{"P1/rank0.json": pausing(loading), "P3/rank0.json": pausing(func(p *testkit.Profiler) {
		loading(p)
		p.Launch("aten::mm", "gemm", 1)
		p.Pause("cuda_runtime", "cudaMalloc", 2000)
	})})
	require.Contains(t, r.Bottlenecks[0].Evidence, "allocated or freed memory, above all in cudaMalloc")
}

func hostSamples(percent float64) (text string) {
	for second := range 20 {
		text += fmt.Sprintf(`{"kind": "metric", "name": "host.cpu_pct", "start_ns": %d, "value": %g}`+"\n", int64(testkit.Epoch+second)*1e9, percent)
	}
	return text
}

func TestHostSamplesAreEvidence(t *testing.T) {
	full := traced(t, testkit.Files{"P1/watch.jsonl": hostSamples(30), "P3/watch.jsonl": hostSamples(100)})
	require.True(t, strings.HasSuffix(full.Verdict.Text, "; its host's CPUs were saturated."), full.Verdict.Text)
	require.Contains(t, caveats(full)["host_saturated"], "of P3 were at 90% or more in 20 of 20 samples")
	require.Contains(t, full.Bottlenecks[0].Next, "cores of its own")
	require.Empty(t, caveats(traced(t, testkit.Files{"P3/watch.jsonl": hostSamples(60)})))

	require.Equal(t, "host_saturated", reportOf(t, testkit.Files{"r.jsonl": steady("P1", 40), "watch.jsonl": hostSamples(99)}).Verdict.Caveats[0].Kind)

	idle := pausing(func(*testkit.Profiler) {})
	alone := reportOf(t, testkit.Files{"job/t.json": idle, "job/watch.jsonl": hostSamples(99)})
	require.Equal(t, "host_saturated", alone.Verdict.Caveats[0].Kind)
	require.Contains(t, alone.Bottlenecks[0].Next, "cores of its own")
	roomy := reportOf(t, testkit.Files{"t.json": idle, "watch.jsonl": hostSamples(12)}).Bottlenecks[0]
	require.Contains(t, roomy.Evidence, "12% busy on average")
	require.NotContains(t, roomy.Next, "cores")
}

func TestOneCollectiveAtTheStartIsNoBottleneck(t *testing.T) {
	p := &testkit.Profiler{}
	p.Launch("all_reduce", "ncclDevKernel_AllReduce", 1e6)
	p.Steps(20, func() {
		p.Launch("aten::mm", "gemm", 5000)
		p.Launch("all_reduce", "ncclDevKernel_AllReduce", 15)
	})
	alone := reportOf(t, testkit.Files{"t.json": p.String()})
	require.Contains(t, alone.Verdict.Caveats[0].Text, "It is at the start")
	require.Len(t, alone.Bottlenecks, 1)
	require.Equal(t, report.Compute, alone.Bottlenecks[0].Cause)

	compared := traced(t, testkit.Files{"P3/rank0.json": p.String()})
	require.Contains(t, caveats(compared)["unrepresentative_trace"], "One call of ncclDevKernel_AllReduce")
	require.NotContains(t, fmt.Sprint(compared.Verdict.Text, compared.Bottlenecks), "communication")
}

func TestStepsWithoutGPUWorkAreSaid(t *testing.T) {
	serving := func(emptySteps int) *report.Report {
		p := &testkit.Profiler{}
		for range 10 {
			p.Steps(2, func() { p.Launch("aten::mm", "gemm", 500) })
			p.Steps(emptySteps, func() { p.Pause("cpu_op", "poll", 200) })
		}
		return reportOf(t, testkit.Files{"t.json": p.String()})
	}
	require.Contains(t, serving(5).Verdict.Caveats[0].Text, "50 of 70 steps launched no GPU work")
	few := serving(1).Verdict
	require.Empty(t, few.Caveats)
	require.Contains(t, strings.Join(few.Details, " "), "10 of 30 steps launched no GPU work")
}

func TestTheHeadlineSaysWhatWasNotRead(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	cut, _, _ := strings.Cut(testkit.Trace(testkit.Event("cpu_op", "aten::mm", 1, 5), testkit.Event("kernel", "gemm", 10, 5)), "gemm")
	for want, files := range map[string]testkit.Files{
		"t.json: it is cut short.":      {"t.json": cut},
		"a.nsys-rep: it was not opened": {"a.nsys-rep": "NVIDIA Tegra Profiler Report"},
		`it has 1 device event of a kind that is not read, such as "xpu_work".`: {
			"t.json": testkit.Trace(`{"ph": "X", "cat": "xpu_work", "ts": 1, "dur": 1, "args": {"device": 0, "stream": 1}}`),
		},
	} {
		text := reportOf(t, files).Verdict.Text
		require.Contains(t, text, want)
		require.NotContains(t, text, "no GPU time was found")
	}
}
