package gpu_test

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"stallwatch/internal/gpu"
)

// script builds a recording of one device.
type script struct {
	*gpu.Recording
	thread      int64
	correlation int64
}

func newScript() *script { return &script{Recording: gpu.NewRecording()} }

func (s *script) host(role gpu.Role, name string, start, end int64) {
	e := gpu.HostEvent{Span: gpu.Span{Start: start, End: end}, Thread: gpu.Thread{ID: s.thread}, Role: role, Name: []byte(name), Correlation: s.correlation}
	s.AddHost(&e, plain)
}

// launch makes a call of 5 ns at asked.
func (s *script) launch(call string, asked int64, kernel string, start, end int64) {
	s.correlation++
	s.host(gpu.Call, call, asked, asked+5)
	s.Add(&gpu.Activity{Span: gpu.Span{Start: start, End: end}, Name: []byte(kernel), Correlation: s.correlation}, plain)
}

func (s *script) device() gpu.Device { return s.Link().Profile().Devices[0] }

// briefly gives each total as "name count time".
func briefly(totals []gpu.Total) (lines []string) {
	for _, total := range totals {
		lines = append(lines, fmt.Sprint(total.Name, " ", total.Count, " ", total.Time))
	}
	return lines
}

func TestWorkGoesToTheInnermostOperatorOfItsThread(t *testing.T) {
	s := newScript()
	s.host(gpu.Operator, "aten::addmm", 100, 150)
	s.host(gpu.Operator, "aten::linear", 100, 200)
	s.launch("cudaLaunchKernel", 100, "gemm", 1000, 1400)
	s.launch("cudaLaunchKernel", 120, "splitk", 1400, 1500)
	s.launch("cudaLaunchKernel", 150, "bias", 1500, 1530) // addmm has just ended
	s.launch("cudaGraphLaunch", 300, "first", 1600, 1620)
	s.Add(&gpu.Activity{Span: gpu.Span{Start: 1620, End: 1640}, Name: []byte("second"), Correlation: s.correlation}, plain)
	s.thread = 1
	s.launch("cudaLaunchKernel", 110, "other", 1700, 1710)
	add(s.Recording, "never launched", 1800, 1801)
	require.Equal(t, []string{"aten::addmm 1 500", "(CUDA graph) 1 40", "aten::linear 1 30", "(no operator) 2 11"}, briefly(s.device().Operators))
}

func TestAnnotationsHaveTheirInnerRangesAndTheBackwardPass(t *testing.T) {
	s := newScript()
	s.host(gpu.Annotation, "ProfilerStep#1", 1, 900)
	s.host(gpu.Annotation, "block", 10, 200)
	s.host(gpu.Annotation, "block", 20, 100)
	s.host(gpu.Annotation, "attention", 30, 50)
	s.host(gpu.Annotation, "backward", 300, 800)
	s.launch("cudaLaunchKernel", 30, "a", 1000, 1100)
	s.launch("cudaLaunchKernel", 150, "b", 1100, 1110)
	s.thread = 1
	s.host(gpu.Operator, "autograd::engine::evaluate_function: MmBackward0", 310, 400)
	s.launch("cudaLaunchKernel", 320, "c", 1200, 1500)
	s.thread = 2 // it has nothing to do with the main thread's ranges
	s.launch("cudaLaunchKernel", 330, "d", 1500, 1501)
	require.Equal(t, []string{"backward 1 300", "block 2 110", "attention 1 100"}, briefly(s.device().Annotations))
}

func TestIdleCausesAgreeWithCountingInstants(t *testing.T) {
	type work struct{ asked, start, end int64 }
	rapid.Check(t, func(t *rapid.T) {
		s := newScript()
		var works []work
		for range rapid.IntRange(1, 12).Draw(t, "works") {
			w := work{asked: rapid.Int64Range(0, 110).Draw(t, "asked"), start: rapid.Int64Range(1, 100).Draw(t, "start")}
			w.end = w.start + rapid.Int64Range(0, 10).Draw(t, "length")
			if w.asked == 0 {
				w.asked = 1000 // it has no launch, and so loses any tie
				add(s.Recording, "gemm", w.start, w.end)
			} else {
				s.launch("cudaLaunchKernel", w.asked, "gemm", w.start, w.end)
			}
			works = append(works, w)
		}
		slices.SortFunc(works, func(a, b work) int { return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.asked, b.asked)) })
		var want gpu.IdleCauses
		for at := works[0].start; at < works[len(works)-1].start; at++ {
			next := works[slices.IndexFunc(works, func(w work) bool { return w.start > at })]
			switch {
			case slices.ContainsFunc(works, func(w work) bool { return w.start <= at && at < w.end }):
			case next.asked == 1000:
				want.Unknown++
			case at < next.asked:
				want.LateLaunch++
			case at < next.asked+5:
				want.InLaunch++
			default:
				want.Queued++
			}
		}
		require.Equal(t, want, *s.device().IdleCauses)
	})
}

func TestManyEventsInAnyOrder(t *testing.T) {
	const calls = 5000 // several pages
	s := newScript()
	for n := range int64(calls) {
		at := 100 * (1 + n*1237%calls)
		s.correlation = n * 769 % calls * 2
		s.launch("cudaLaunchKernel", at+2, "gemm", at+10, at+40)
		s.host(gpu.Operator, "outer", at, at+9)
		s.host(gpu.Operator, "twin", at, at+8)
		s.host(gpu.Operator, "later twin", at, at+8)
	}
	d := s.device()
	require.Equal(t, []string{"later twin 5000 150000"}, briefly(d.Operators))
	require.Equal(t, gpu.IdleCauses{LateLaunch: 62 * (calls - 1), InLaunch: 5 * (calls - 1), Queued: 3 * (calls - 1)}, *d.IdleCauses)
}

func TestStepsFollowTheirLaunches(t *testing.T) {
	s := newScript()
	s.host(gpu.Annotation, "ProfilerStep#1", 1, 1000) // it holds several of the finer ones
	s.host(gpu.Annotation, "execute_32_context_0(sq0sk0)_generation_32(sq32sk64)", 10, 100)
	s.host(gpu.Annotation, "execute_context_1(8)_generation_0(0)", 100, 200)
	s.host(gpu.Annotation, "execute_context_0(0)_generation_0(0)", 600, 700)
	s.launch("cudaLaunchKernel", 20, "gemm", 30, 250)
	s.launch("cudaLaunchKernel", 110, "gemm", 260, 500)
	s.launch("cudaLaunchKernel", 800, "gemm", 810, 820)
	d := s.device()
	require.Equal(t, []int64{3, 2, 100}, []int64{int64(d.StepCount), int64(d.WorkingSteps), d.EmptyStepTime})
	require.Equal(t, []gpu.Span{{Start: 10, End: 250}, {Start: 250, End: 500}}, []gpu.Span{d.Steps[0].Window, d.Steps[1].Window})
	require.Equal(t, []string{"(no operator) 2 460"}, briefly(d.StepOperators))
}

func TestCollectivesAreMatchedByGroupAndOrder(t *testing.T) {
	rank := func(groups string, lengths ...int64) *gpu.Device {
		r := gpu.NewRecording()
		for i, length := range lengths {
			message := gpu.Message{Collective: "allreduce", Group: groups[i : i+1], Ranks: 2, InBytes: 1000}
			start := int64(1000 * (i + 1))
			r.Add(&gpu.Activity{Span: gpu.Span{Start: start, End: start + length}, Name: []byte("ncclDevKernel_Generic"), Message: message}, plain)
		}
		return &r.Link().Profile().Devices[0]
	}
	peers := []*gpu.Device{rank("aab", 10, 90, 50), rank("baa", 20, 40, 30), rank("c", 5)}
	gpu.MatchCollectives(peers)
	require.Equal(t, []*int64{new(int64(90)), new(int64(30)), nil}, []*int64{peers[0].CommWait, peers[1].CommWait, peers[2].CommWait})
	require.Equal(t, gpu.Traffic{Bytes: 3000, BusBytes: 3000, BusTime: 60, Wait: new(int64(90))}, peers[0].Collectives[0].Traffic)

	unequal := []*gpu.Device{rank("aa", 10, 90), rank("a", 20)}
	gpu.MatchCollectives(unequal)
	require.Equal(t, []*int64{nil, nil}, []*int64{unequal[0].CommWait, unequal[1].CommWait})
}

func TestPeaks(t *testing.T) {
	for name, want := range map[string]float64{
		"NVIDIA H100 80GB HBM3": 989, "NVIDIA H100 PCIe": 756, "NVIDIA L40S": 362, "AMD Instinct MI300X": 1307,
		"NVIDIA T400": 0, "NVIDIA A100-SXM4-80GB MIG 3g.40gb": 0, "GeForce RTX 3090 Ti": 0, "": 0,
	} {
		require.Equal(t, want, gpu.PeakTFLOPS(name), name)
	}
}

func TestPeaksAreThoseOfThePythonModule(t *testing.T) {
	source, err := os.ReadFile("../../gpuagent/python/stallwatch/_flops.py")
	require.NoError(t, err)
	rows := regexp.MustCompile(`(?m)^    "([a-z0-9 ]+)": ([\d.]+),`).FindAllStringSubmatch(string(source), -1)
	require.NotEmpty(t, rows)
	for _, row := range rows {
		want, err := strconv.ParseFloat(row[2], 64)
		require.NoError(t, err)
		require.Equal(t, want, gpu.PeakTFLOPS(row[1]), row[1])
	}
}
