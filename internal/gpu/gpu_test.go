package gpu_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"stallwatch/internal/gpu"
	"stallwatch/internal/testkit"
)

func TestMain(m *testing.M) {
	testkit.SeedProperties()
	m.Run()
}

func plain(name []byte) string { return string(name) }

func add(r *gpu.Recording, name string, start, end int64) {
	r.Add(&gpu.Activity{Span: gpu.Span{Start: start, End: end}, Name: []byte(name), IsCopy: name == "copy", Correlation: gpu.NoCorrelation}, plain)
}

func TestKernelNames(t *testing.T) {
	for name, want := range map[string]string{
		"ncclKernel_AllGather_RING_LL(ncclDevComm*)": "communication", "vllm::cross_device_reduce_1stage<half, 2>": "communication",
		"multimem_all_reduce_kernel": "communication", "deep_ep::internode::dispatch<8>": "communication", "twoshotAllreduce": "communication",
		"triton_poi_fused_all_reduce_0": "elementwise", "small_reduce": "other", "fused<ncclHalf>(ncclComm*)": "other",
		"sm80_xmma_fprop_implicit_gemm": "convolution", "reshape_and_cache_flash_kernel": "other", "Cijk_Alik_Bljk": "matrix multiply",
		"cutlass::device_kernel<flash::FlashAttnFwdSm90>":             "attention",
		"cudnn_generated_fort_native_sdpa_sm90_flash_fprop_wgmma_f16": "attention", "cudnn_generated_flash_bprop_wgmma": "attention",
	} {
		require.Equal(t, want, gpu.Family(name, gpu.Classify(name)), name)
	}
	require.Equal(t, gpu.Memory, gpu.Classify("__amd_rocclr_copyBuffer"))
	require.Equal(t, "elementwise_kernel (MulFunctor)", gpu.Title("void at::native::elementwise_kernel<4, gpu_kernel_impl<BinaryFunctor<MulFunctor<float>>>>(int)"))
}

func TestThePartsAgreeWithCountingInstants(t *testing.T) {
	names := []string{"gemm", "ncclKernel", "copy"}
	rapid.Check(t, func(t *rapid.T) {
		r, origin := gpu.NewRecording(), rapid.Int64Range(1, 1.8e18).Draw(t, "origin")
		var running [120][3]bool
		first, last := int64(120), int64(0)
		for range rapid.IntRange(1, 15).Draw(t, "activities") {
			kind, start := rapid.IntRange(0, 2).Draw(t, "kind"), rapid.Int64Range(0, 99).Draw(t, "start")
			end := start + rapid.Int64Range(0, 20).Draw(t, "length")
			add(r, names[kind], origin+start, origin+end)
			for at := start; at < end; at++ {
				running[at][kind] = true
			}
			first, last = min(first, start), max(last, end)
		}
		want := gpu.Times{Span: last - first}
		for _, on := range running[first:last] {
			switch {
			case on[0]:
				want.Compute++
			case on[1]:
				want.ExposedComm++
			case on[2]:
				want.ExposedMemory++
			default:
				want.Idle++
			}
			if on[1] {
				want.Comm++
			}
		}
		d := r.Link().Profile().Devices[0]
		require.Equal(t, want, d.Times)
	})
}

func TestGapsNameTheInnermostOperationOfTheirProcess(t *testing.T) {
	r := gpu.NewRecording()
	for _, start := range []int64{1, 1e6, 3e6} {
		r.Add(&gpu.Activity{Span: gpu.Span{Start: start, End: start + 10}, Name: []byte("gemm"), Scope: 5}, plain)
	}
	host := func(process int64, name string, start, end int64) {
		r.AddHost(&gpu.HostEvent{Span: gpu.Span{Start: start, End: end}, Thread: gpu.Thread{Scope: process}, Role: gpu.Operator, Name: []byte(name)}, plain)
	}
	host(5, "ProfilerStep#1", 4e5, 4e6)
	host(5, "aten::item", 1.1e6, 2.9e6)
	host(6, "another process", 1.2e6, 2.8e6)
	for i := range int64(200_000) {
		host(5, "brief", 1+10*i, 5+10*i)
	}
	p := r.Link().Profile()
	require.Equal(t, []gpu.Gap{
		{Start: 1e6 + 9, Length: 2e6 - 10, HostOp: "aten::item", Causes: gpu.IdleCauses{Unknown: 2e6 - 10}},
		{Start: 10, Length: 1e6 - 11, HostOp: "ProfilerStep#1", Causes: gpu.IdleCauses{Unknown: 1e6 - 11}},
	}, p.Devices[0].Gaps)
	require.Equal(t, []gpu.Step{{Name: "ProfilerStep#1", Start: 4e5, Length: 3.6e6}}, p.Steps)
}

func TestImpossibleTimes(t *testing.T) {
	r := gpu.NewRecording()
	add(r, "at zero", 0, 0)
	add(r, "backwards", 9, 8)
	add(r, "long", 100, 1e6)
	add(r, "short", 200, 300)
	add(r, "overlapping a little", 1e6-10, 2e6)
	d := r.Link().Profile().Devices[0]
	require.Equal(t, []int{2, 3, 1}, []int{r.Dropped, d.KernelCount, d.Overruns})
}
