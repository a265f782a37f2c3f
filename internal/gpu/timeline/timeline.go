// Package timeline stores a trace's events in tiles, and measures and draws any window from the tiles that it touches.
// So the cost of a view follows the window, and its memory is that of one tile, however long the trace is.
package timeline

import (
	"cmp"
	"maps"
	"slices"

	"stallwatch/internal/gpu"
)

const (
	maxStreams = 12 // the others share a lane
	maxThreads = 3
	// A track's coarse tiles serve windows down to this part of it.
	coarseZoom = 32
)

// hostRoles are what a thread's lanes show, and how deep.
var hostRoles = []struct {
	role  gpu.Role
	title string
	rows  int32
}{{gpu.Annotation, "ranges", 3}, {gpu.Operator, "operators", 5}, {gpu.Call, "GPU calls", 1}}

// Trace is a profile, with the index of its tiles. Release 0.1.0 stored the profile alone.
type Trace struct {
	gpu.Profile
	Names *gpu.Names `json:"names"`
	// Indexes are those of the profile's Devices.
	Indexes []DeviceIndex `json:"indexes"`
	Tracks  []Track       `json:"tracks"`
}

// DeviceIndex says where a device's work is, and which lanes it has.
type DeviceIndex struct {
	Tiles []Tile `json:"tiles"`
	// Streams are the busiest, in order of their numbers.
	Streams        []int32 `json:"streams"`
	HasMoreStreams bool    `json:"has_more_streams"`
	// Threads are those that drive it, each with its places in Trace.Tracks.
	Threads []Thread `json:"threads"`
}

// Thread is a thread of the host, as one device's timeline has it.
type Thread struct {
	Title  string `json:"title"`
	Tracks []int  `json:"tracks"`
}

// Track is one thread's events of one role.
type Track struct {
	Title string   `json:"title"`
	Role  gpu.Role `json:"role"`
	Rows  int32    `json:"rows"`
	Tiles []Tile   `json:"tiles"`
	// Coarse has the same events, with neighbours that fit into Grain nanoseconds joined. A short track has none.
	Coarse []Tile `json:"coarse,omitempty"`
	Grain  int64  `json:"grain_ns,omitempty"`
}

// Build returns a trace's index, and its gzipped tiles by their ID.
func Build(linked *gpu.Linked, profile gpu.Profile) (*Trace, [][]byte) {
	b := &builder{Trace: &Trace{Profile: profile, Names: linked.Names}, tracksOf: map[gpu.HostThread][]int{}}
	for _, device := range linked.Devices {
		b.Indexes = append(b.Indexes, b.index(device))
	}
	return b.Trace, b.store.tiles
}

type builder struct {
	*Trace
	store    tileStore
	tracksOf map[gpu.HostThread][]int
}

func (b *builder) index(device *gpu.LinkedDevice) (index DeviceIndex) {
	writer := tileWriter{store: &b.store}
	busy := map[int32]int64{}
	for w := range device.Works {
		writer.addWork(w)
		busy[w.Stream] += w.End - w.Start
	}
	index.Tiles = writer.finish()

	streams := slices.SortedFunc(maps.Keys(busy), func(a, b int32) int { return cmp.Or(cmp.Compare(busy[b], busy[a]), cmp.Compare(a, b)) })
	index.HasMoreStreams = len(streams) > maxStreams
	index.Streams = streams[:min(len(streams), maxStreams)]
	slices.Sort(index.Streams)

	threads := device.Threads()
	for i, thread := range threads[:min(len(threads), maxThreads)] {
		title := "Another host thread"
		if thread.RunsBackward() {
			title = "Host thread of the backward pass"
		}
		if i == 0 {
			title = "Main host thread"
		}
		index.Threads = append(index.Threads, Thread{Title: title, Tracks: b.tracks(thread)})
	}
	return index
}

// tracks stores a thread once, however many devices it drives.
func (b *builder) tracks(thread gpu.HostThread) []int {
	if places, stored := b.tracksOf[thread]; stored {
		return places
	}
	var places []int
	for _, shown := range hostRoles {
		track := Track{Title: shown.title, Role: shown.role}
		writer := tileWriter{store: &b.store}
		for s := range thread.Slices(shown.role) {
			if s.Depth < shown.rows {
				writer.addRun(run{Slice: s, busy: s.End - s.Start})
				track.Rows = max(track.Rows, s.Depth+1)
			}
		}
		track.Tiles = writer.finish()
		if len(track.Tiles) > 1 {
			b.addCoarse(&track, thread)
		}
		if len(track.Tiles) > 0 {
			places = append(places, len(b.Tracks))
			b.Tracks = append(b.Tracks, track)
		}
	}
	b.tracksOf[thread] = places
	return places
}

func (b *builder) addCoarse(track *Track, thread gpu.HostThread) {
	track.Grain = (track.Tiles[len(track.Tiles)-1].End - track.Tiles[0].Start) / (Columns * coarseZoom)
	writer := tileWriter{store: &b.store}
	open := make([]*run, track.Rows)
	for s := range thread.Slices(track.Role) {
		if s.Depth >= track.Rows {
			continue
		}
		last := open[s.Depth]
		if last != nil && s.End-last.Start < track.Grain {
			last.End = max(last.End, s.End)
			last.busy += s.End - s.Start
			continue
		}
		if last == nil {
			last = &run{}
			open[s.Depth] = last
		} else {
			writer.addRun(*last)
		}
		*last = run{Slice: s, busy: s.End - s.Start}
	}
	for _, last := range open {
		if last != nil {
			writer.addRun(*last)
		}
	}
	track.Coarse = writer.finish()
}
