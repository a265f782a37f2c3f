package torchtrace_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/bundle/read/torchtrace"
	"stallwatch/internal/gpu"
	"stallwatch/internal/testkit"
)

func read(t testing.TB, text string) (*gpu.Recording, torchtrace.Damage) {
	r := gpu.NewRecording()
	damage, err := torchtrace.Parse(strings.NewReader(text), r)
	require.NoError(t, err)
	return r, damage
}

var before, after = testkit.Event("kernel", "gemm", 100, 10), testkit.Event("Kernel", "gemm", 120, 10)

func TestDamageIsReadAround(t *testing.T) {
	host := func(name string) string {
		return `{"ph": "X", "cat": "python_function", "name": "` + name + `", "ts": 1, "dur": 1}`
	}
	whole := testkit.Trace(before, after)
	for name, c := range map[string]struct {
		text string
		want torchtrace.Damage
	}{
		"whole":          {whole, torchtrace.Damage{}},
		"a bare array":   {"[" + before + "," + after + "]", torchtrace.Damage{}},
		"bare words":     {testkit.Trace(before, `{"ph": "X", "args": {"a": inf, "b": N/A}}`, after), torchtrace.Damage{}},
		"odd bytes":      {testkit.Trace(before, host("C:\\x\\y \xff\t"), after), torchtrace.Damage{}},
		"quotes":         {testkit.Trace(before, host(`f("x", {"y": [{}]})`), host("a\nb"), host(`C:\dir\`), after), torchtrace.Damage{Skipped: 4}},
		"in a kernel":    {testkit.Trace(before, after, `{"ph": "X", "cat": "kernel", "name": "a"b"}`), torchtrace.Damage{Skipped: 1, SkippedGPU: 1}},
		"before events":  {`{"INFO": ["a "b" c"], ` + whole[1:], torchtrace.Damage{Skipped: 1}},
		"cut in one":     {whole[:len(whole)-4] + `, {"ph": "X", "cat": "ker`, torchtrace.Damage{CutShort: true}},
		"cut in between": {whole[:len(whole)-4], torchtrace.Damage{CutShort: true}},
	} {
		r, damage := read(t, c.text)
		require.Equal(t, c.want, damage, name)
		require.Equal(t, gpu.Times{Span: 30_000, Compute: 20_000, Idle: 10_000}, r.Link().Profile().Devices[0].Times, name)
	}
}

func TestTimesAreExact(t *testing.T) {
	for start, want := range map[string]int64{
		"1712195495505582.988": 2012, `"1712195495505582.9"`: 2100, "1712195495505582": 3000, "1.7121954955055825e15": 2500, "1712195495505582.0005": 3000, "1712195495505582.0015": 2998,
	} {
		r, _ := read(t, testkit.Trace(`{"ph": "X", "cat": "kernel", "pid": 0, "dur": 0, "ts": `+start+"}", `{"ph": "X", "cat": "kernel", "pid": 0, "dur": 1.0, "ts": 1712195495505584}`))
		require.Equal(t, want, r.Link().Profile().Devices[0].Span, start)
	}
	r, _ := read(t, testkit.Trace(`{"ph": "X", "cat": "kernel", "pid": 0, "ts": 99999999999999999999, "dur": 1}`, `{"ph": "X", "cat": "kernel", "pid": 0, "ts": 5}`))
	require.Equal(t, 2, r.Dropped)
}

func TestDevicesRankAndCollectives(t *testing.T) {
	r, _ := read(t, `{"traceEvents": [
		{"args": {"device": 3, "Collective name": "_allgather_base", "In msg nelems": 100, "dtype": "BFloat16"}, "cat": "kernel", "dur": 5, "name": "ncclDevKernel_Generic", "ph": "X", "pid": 9, "ts": 1},
		{"ph": "X", "cat": "Memset", "pid": 2, "tid": "stream 7", "ts": 1, "dur": 1},
		{"ph": "X", "cat": "gpu_user_annotation", "pid": 4, "ts": 1, "dur": 1}, {"ph": "i", "cat": "kernel", "pid": 5, "ts": 1}
	], "deviceProperties": [{"id": 3, "name": "H100"}], "distributedInfo": {"rank": 6}}`)
	devices := r.Link().Profile().Devices
	require.Len(t, devices, 2)
	require.Equal(t, []any{6, 2, 3, "H100"}, []any{*r.Rank, devices[0].ID, devices[1].ID, devices[1].Name})
	require.Equal(t, []gpu.Total{{Name: "all-gather", Count: 1, Time: 5000, Longest: gpu.Span{Start: 1000, End: 6000}, Traffic: gpu.Traffic{Bytes: 200}}}, devices[1].Collectives)
}

func TestArgumentsAreReadInAnyLayout(t *testing.T) {
	p := &testkit.Profiler{}
	for i := range 2000 { // more layouts than are learnt
		p.Args = fmt.Sprintf(`"key %d": {"correlation": 0, "Input Dims": 1}, "Input Dims": [[2, 3], [3, 5]]`, i)
		p.Launch("aten::mm", "gemm", 1)
	}
	r, _ := read(t, testkit.Trace(append([]string{`{"ph": "X", "cat": "cpu_op", "name": "no args", "pid": 900, "tid": 7, "ts": 1, "dur": 1, "args": null}`}, p.Events()...)...))
	operators := r.Link().Profile().Operators
	require.Len(t, operators, 1)
	require.Equal(t, []any{2000, 2000 * 60.0}, []any{operators[0].Count, operators[0].Flops})
}

func TestACollectivesSizeMayBeOnItsOperator(t *testing.T) {
	r, _ := read(t, testkit.Trace(
		`{"ph": "X", "cat": "cpu_op", "name": "record_param_comms", "ts": 1, "dur": 9, "args": {"Collective name": "_allgather_base", "In msg nelems": 100, "Out msg nelems": 400, "dtype": "Half", "Group size": 4}}`,
		`{"ph": "X", "cat": "cuda_runtime", "name": "hipExtLaunchKernel", "ts": 2, "dur": 1, "args": {"correlation": 1}}`,
		`{"ph": "X", "cat": "kernel", "name": "ncclDevKernel_Generic", "pid": 0, "ts": 5, "dur": 1, "args": {"correlation": 1}}`))
	collective := r.Link().Profile().Devices[0].Collectives[0]
	require.Equal(t, []any{"all-gather", gpu.Traffic{Bytes: 200, BusBytes: 600, BusTime: 1000}}, []any{collective.Name, collective.Traffic})
}

// large has a kernel among nine host events, as real traces do.
func large(kernels int, between string) string {
	var events []string
	for i := range kernels {
		at := float64(4458676462410 + 100*i)
		link := fmt.Sprintf(`, "args": {"correlation": %d}}`, i)
		name := fmt.Sprintf("void at::native::elementwise_kernel<%d, %s>", i%50, strings.Repeat("Functor<float>, ", 15))
		events = append(events, strings.TrimSuffix(testkit.Event("kernel", name, at, 10.5), "}")+link)
		events = append(events, strings.TrimSuffix(testkit.Event("cuda_runtime", "cudaLaunchKernel", at-8, 2), "}")+link)
		for j := range 8 {
			events = append(events, strings.TrimSuffix(testkit.Event("cpu_op", "aten::add_", at+float64(10*j-10), 5.25), "}")+`, "args": {"External id": 1045, "Sequence number": 913, "Ev Idx": 8244}}`)
		}
	}
	return `{"traceEvents": [` + strings.Join(events, between) + `], "distributedInfo": {"rank": 1}}`
}

func TestChunksLoseNothing(t *testing.T) {
	for _, between := range []string{",", ",\n  ", `, {"ph": "X", "name": "a"b"}, `} {
		r, damage := read(t, large(2000, between))
		require.Equal(t, gpu.Times{Span: 1999*100_000 + 10_500, Compute: 2000 * 10_500, Idle: 1999 * 89_500}, r.Link().Profile().Devices[0].Times)
		require.Equal(t, torchtrace.Damage{Skipped: strings.Count(between, "ph") * 19_999}, damage)
		require.Equal(t, 1, *r.Rank)
	}
}

func TestAnExportReadsBackTheSame(t *testing.T) {
	r, _ := read(t, testkit.Profile(3, 1, 0.5, 0.25))
	var export bytes.Buffer
	require.NoError(t, r.WriteTrace(&export))
	require.True(t, json.Valid(export.Bytes()))
	again, _ := read(t, export.String())
	want, got := r.Link().Profile().Devices[0], again.Link().Profile().Devices[0]
	require.Equal(t, []any{want.Times, want.Gaps, want.KernelCount}, []any{got.Times, got.Gaps, got.KernelCount})
}

func FuzzRead(f *testing.F) {
	f.Add(testkit.Trace(before, `{"ph": "X", "cat": "gpu_memcpy", "ts": -1.5e2, "dur": "3", "args": {"device": 1}}`, testkit.Event("cpu_op", "ProfilerStep#1", 1, 500), after))
	p := &testkit.Profiler{Args: `"Input Dims": [[2, 3], [3, 5]], "Collective name": "allreduce", "Group size": 2`}
	f.Add(p.Steps(2, func() { p.Launch("aten::mm", "nccl", 5) }).String())
	f.Fuzz(func(t *testing.T, text string) {
		r, _ := read(t, text)
		for _, d := range r.Link().Profile().Devices {
			require.Equal(t, d.Span, d.Compute+d.ExposedComm+d.ExposedMemory+d.Idle)
			c := d.IdleCauses
			require.Equal(t, d.Idle, c.LateLaunch+c.InLaunch+c.Queued+c.Unknown)
			require.GreaterOrEqual(t, min(d.Compute, d.ExposedComm, d.ExposedMemory, d.Idle), int64(0))
		}
	})
}

// BenchmarkTrace reads and analyses some 200 MB, and a tenth of that.
func BenchmarkTrace(b *testing.B) {
	for _, kernels := range []int{10_000, 100_000} {
		text := large(kernels, ",\n")
		b.Run(fmt.Sprint(len(text)/1e6, " MB"), func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				r, _ := read(b, text)
				r.Link().Profile()
			}
		})
	}
}
