package timeline_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"stallwatch/internal/facts"
	"stallwatch/internal/gpu"
	"stallwatch/internal/gpu/timeline"
	"stallwatch/internal/testkit"
)

func TestMain(m *testing.M) {
	testkit.SeedProperties()
	m.Run()
}

func plain(name []byte) string { return string(name) }

// stored is a trace after a journey through the database.
type stored struct {
	timeline.Trace
	tiles   [][]byte
	fetched int
}

func store(t require.TestingT, r *gpu.Recording) *stored {
	linked := r.Link()
	trace, tiles := timeline.Build(linked, linked.Profile())
	packed, err := facts.Pack(trace)
	require.NoError(t, err)
	s := &stored{tiles: tiles}
	require.NoError(t, facts.Unpack(packed, &s.Trace))
	return s
}

func (s *stored) view(t require.TestingT, window gpu.Span, mark string) timeline.View {
	s.fetched = 0
	view, err := s.View(0, window, mark, func(id int) ([]byte, error) {
		s.fetched++
		return s.tiles[id], nil
	})
	require.NoError(t, err)
	return view
}

// painted is the time that each layer of the first lane with a title covers.
func painted(p *timeline.Picture, title string) (times []float64) {
	lane := p.Lanes[slices.IndexFunc(p.Lanes, func(l *timeline.Lane) bool { return l.Title == title })]
	for _, layer := range lane.Layers {
		var time float64
		for _, share := range layer.Shares {
			time += float64(share) / 1000 * float64(p.To-p.From) / timeline.Columns
		}
		for _, block := range layer.Blocks {
			time += float64(min(block[1], p.To) - max(block[0], p.From))
		}
		times = append(times, time)
	}
	return times
}

func TestAWindowAgreesWithCountingInstants(t *testing.T) {
	names := []string{"gemm", "ncclKernel", "copy"}
	rapid.Check(t, func(t *rapid.T) {
		r := gpu.NewRecording()
		origin := rapid.Int64Range(1, 1.8e18).Draw(t, "origin")
		var running [121][3]bool
		for stream := range rapid.IntRange(1, 15).Draw(t, "activities") {
			kind := rapid.IntRange(0, 2).Draw(t, "kind")
			start := rapid.Int64Range(0, 99).Draw(t, "start")
			end := start + rapid.Int64Range(1, 20).Draw(t, "length")
			r.Add(&gpu.Activity{Span: gpu.Span{Start: origin + start, End: origin + end}, Stream: stream, Name: []byte(names[kind]), IsCopy: kind == 2}, plain)
			for at := start; at < end; at++ {
				running[at][kind] = true
			}
		}
		s := store(t, r)
		whole := s.Devices[0].Whole()
		window := gpu.Span{Start: rapid.Int64Range(whole.Start, whole.End-1).Draw(t, "from")}
		window.End = rapid.Int64Range(window.Start+1, whole.End).Draw(t, "to")
		var want [4]int64
		for _, on := range running[window.Start-origin : window.End-origin] {
			want[slices.Index(append(on[:], true), true)]++
		}
		view := s.view(t, window, "")
		require.Equal(t, want, [4]int64{view.Compute, view.ExposedComm, view.ExposedMemory, view.Idle})
		require.Equal(t, gpu.IdleCauses{Unknown: want[3]}, *view.IdleCauses)
		require.InDeltaSlice(t, want[:3], painted(view.Picture, "all"), 0.001)
	})
}

// long has a multiplication of 30 ns in every 100, each with its operator and launch.
func long(calls int64) *gpu.Recording {
	r := gpu.NewRecording()
	for n := range calls {
		at := 100 * (n + 1)
		operator := gpu.HostEvent{Span: gpu.Span{Start: at, End: at + 9}, Role: gpu.Operator, Name: []byte("aten::mm"), Shapes: []byte("[[2,3],[3,5]]")}
		r.AddHost(&operator, plain)
		r.AddHost(&gpu.HostEvent{Span: gpu.Span{Start: at + 2, End: at + 7}, Role: gpu.Call, Name: []byte("cudaLaunchKernel"), Correlation: n}, plain)
		r.Add(&gpu.Activity{Span: gpu.Span{Start: at + 10, End: at + 40}, Stream: 7, Name: []byte("void gemm<float>(int)"), Correlation: n}, plain)
	}
	return r
}

func TestALongTraceIsReadOnlyWhereTheWindowIs(t *testing.T) {
	const calls = 200_000
	s := store(t, long(calls))
	whole := s.view(t, s.Devices[0].Whole(), "aten::mm")
	require.Less(t, s.fetched, len(s.tiles)/2, "the host's coarse tiles serve")
	for title, each := range map[string]float64{"all": 30, "stream 7": 30, "marked": 30, "idle": 70, "operators": 9, "GPU calls": 5} {
		require.InEpsilon(t, each*calls, painted(whole.Picture, title)[0], 0.001, title)
	}

	// It cuts a kernel in half at its start, and a gap at its end.
	near := s.view(t, gpu.Span{Start: 5_000_025, End: 5_000_305}, "")
	require.Equal(t, 3, s.fetched)
	require.Equal(t, gpu.Times{Span: 280, Compute: 75, Idle: 205}, near.Times)
	require.Equal(t, gpu.IdleCauses{LateLaunch: 3 * 62, InLaunch: 5 + 5 + 3, Queued: 3 + 3}, *near.IdleCauses)
	require.Equal(t, gpu.Arithmetic{Flops: 3 * 60, FlopTime: 3 * 30, OtherFlops: 3 * 60}, near.Operators[0].Arithmetic)
	require.Subset(t, near.Picture.Texts, []string{"gemm", "aten::mm 2×3, 3×5", "launched late", "cudaLaunchKernel"})
}

func TestAnEarlierReleasesOutlineIsDrawn(t *testing.T) {
	device := gpu.Device{Bins: &gpu.Bins{Width: 10, Shares: [3][]int16{{1000, 500}, {0, 100}, {0, 0}}}}
	device.Span = 20
	s := &stored{Trace: timeline.Trace{Profile: gpu.Profile{Devices: []gpu.Device{device}}}}
	picture := s.view(t, device.Whole(), "").Picture
	require.False(t, picture.CanZoom)
	require.InDeltaSlice(t, []float64{15, 1, 0}, painted(picture, "all"), 0.001)
}

func TestAMissingTileIsAnError(t *testing.T) {
	s := store(t, long(2))
	missing := errors.New("no such tile")
	_, err := s.View(0, s.Devices[0].Whole(), "", func(int) ([]byte, error) { return nil, missing })
	require.ErrorIs(t, err, missing)
}

// BenchmarkWindow draws and measures parts of a trace with as many kernels as 2 GB have.
func BenchmarkWindow(b *testing.B) {
	s := store(b, long(800_000))
	whole := s.Devices[0].Whole()
	for _, parts := range []int64{1, 2, 100, 10_000} {
		b.Run(fmt.Sprint("1 in ", parts), func(b *testing.B) {
			for b.Loop() {
				s.view(b, gpu.Span{Start: whole.Start, End: whole.Start + (whole.End-whole.Start)/parts}, "")
			}
		})
	}
}
