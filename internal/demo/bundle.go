// Package demo generates the bundle behind the sample report, and the records of the sample run.
// Their figures are invented, and are the same at every call.
package demo

import (
	"archive/tar"
	"bytes"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/klauspost/compress/gzip"
)

// Name is the sample report's name.
const Name = "Sample: a video model on one host (generated data)"

const (
	readme   = "Stallwatch generated every file in this bundle. Nothing in it was measured.\n"
	requests = 12 // for each instance and scenario
)

// A job is one instance working through one scenario.
type job struct {
	instance int
	scenario string
	slowdown float64 // of the denoising stage
}

var (
	denoiseSeconds = map[string]float64{"fl2va": 33, "ref2va": 58}

	phases = []struct {
		deployment string
		jobs       []job
	}{
		{"P1_tp2_single", []job{{0, "fl2va", 1}, {0, "ref2va", 1}}},
		{"P2_tp2x4_one_active", []job{{0, "fl2va", 1.02}, {0, "ref2va", 1.01}}},
		{"P3_tp2x4_fl_active", []job{{0, "fl2va", 1.17}, {1, "fl2va", 1.18}, {2, "fl2va", 1.17}, {3, "fl2va", 1.19}}},
		{"P4_tp2x4_ref_active", []job{{0, "ref2va", 1.08}, {1, "ref2va", 1.09}, {2, "ref2va", 1.08}, {3, "ref2va", 1.44}}},
		{"P5_tp2x4_mixed", []job{{0, "fl2va", 1.41}, {1, "fl2va", 1.43}, {2, "ref2va", 1.29}, {3, "ref2va", 1.3}}},
	}
)

type generator struct {
	random *rand.Rand
	files  map[string][]byte
}

// Bundle returns the sample as a gzipped tar.
func Bundle() ([]byte, error) {
	g := generator{random: rand.New(rand.NewPCG(1, 5)), files: map[string][]byte{"README.txt": []byte(readme)}}
	start := time.Date(2026, time.March, 2, 9, 0, 0, 0, time.UTC)
	for _, phase := range phases {
		clocks := map[int]time.Time{}
		for _, j := range phase.jobs {
			if clocks[j.instance].IsZero() {
				clocks[j.instance] = start
			}
			for range requests {
				clocks[j.instance] = g.request(phase.deployment, j, clocks[j.instance])
			}
		}
		g.profile(phase.deployment, phase.jobs, start, clocks)
		start = start.Add(time.Hour)
	}
	g.manifest()
	return pack(g.files)
}

// manifest writes a training set whose clips are mostly short, with a long tail.
func (g generator) manifest() {
	for clip := range 5000 {
		g.write("training/manifest.jsonl", `{"audio_filepath": "clip%04d.wav", "duration": %.2f}`+"\n", clip, 7*math.Exp(0.55*g.random.NormFloat64()))
	}
}

func (g generator) write(path, format string, args ...any) {
	g.files[path] = fmt.Appendf(g.files[path], format, args...)
}

// about returns so many seconds, with 2.5% of noise.
func (g generator) about(seconds float64) time.Duration {
	return time.Duration(seconds * (1 + 0.025*g.random.NormFloat64()) * float64(time.Second))
}

// request writes one request's log lines and row, and returns when it ended.
func (g generator) request(deployment string, j job, start time.Time) time.Time {
	stages := []struct {
		name    string
		seconds float64
	}{{"TextEncodingStage", 1.2}, {"DenoisingStage", denoiseSeconds[j.scenario] * j.slowdown}, {"DecodingStage", 5.6 * (1 + (j.slowdown-1)/8)}}
	logPath := fmt.Sprintf("%s/instance%d/server.log", deployment, j.instance)
	now := start
	for _, stage := range stages {
		took := g.about(stage.seconds)
		now = now.Add(took)
		g.write(logPath, "[%s] [%s] finished in %.4f seconds\n", now.Format("01-02 15:04:05"), stage.name, took.Seconds())
	}
	inference := now.Sub(start)
	end := now.Add(g.about(1.1))
	g.write(deployment+"/results.jsonl",
		`{"deployment": %q, "scenario": %q, "instance": %d, "success": true, `+
			`"latency_s": %.3f, "inference_time_s": %.3f, "started_at_epoch": %.3f, "finished_at_epoch": %.3f}`+"\n",
		deployment, j.scenario, j.instance, end.Sub(start).Seconds(), inference.Seconds(), float64(start.UnixMilli())/1e3, float64(end.UnixMilli())/1e3)
	return end
}

func pack(files map[string][]byte) ([]byte, error) {
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipper)
	for _, path := range slices.Sorted(maps.Keys(files)) {
		if err := archive.WriteHeader(&tar.Header{Name: "generated-sample/" + path, Mode: 0o644, Size: int64(len(files[path]))}); err != nil {
			return nil, err
		}
		if _, err := archive.Write(files[path]); err != nil {
			return nil, err
		}
	}
	if err := archive.Close(); err != nil {
		return nil, err
	}
	err := zipper.Close()
	return packed.Bytes(), err
}
