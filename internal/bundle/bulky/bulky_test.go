package bulky

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWhatIsLeftOut(t *testing.T) {
	for _, path := range []string{"P1/out.MP4", "a.mpeg", "frame.jpg", "clip.wav", "model.safetensors", "__0_0.distcp", "latents.npz"} {
		assert.True(t, Is(path), path)
	}
	for _, path := range []string{".git", "a/.git/config", "a/__pycache__/b.pyc", "__MACOSX/a", "a/.DS_Store", "a/._results.jsonl"} {
		assert.True(t, IsLitter(path), path)
	}
}

func TestWhatAReaderMayUseIsKept(t *testing.T) {
	for _, path := range []string{
		".", "results.jsonl", "rank0.pt.trace.json", "rank0.pt.trace.json.gz", "a.nsys-rep", "a.sqlite", "clips.parquet",
		"model.bin/server.log", "cabin", ".github/gpu.csv", "repo.git/server.log", "a._b.csv",
	} {
		assert.False(t, Is(path) || IsLitter(path), path)
	}
}
