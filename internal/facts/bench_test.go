package facts_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/archive"
	"stallwatch/internal/facts"
	"stallwatch/internal/fixture"
)

func benchmarkCollect(b *testing.B, path string) {
	b.ReportAllocs()
	for b.Loop() {
		_, err := facts.Collect(b.Context(), archive.Source{Path: path}, facts.Options{})
		require.NoError(b, err)
	}
}

// BenchmarkMillionRows reads five deployments of four scenarios of 50,000 requests.
func BenchmarkMillionRows(b *testing.B) {
	random, files := rand.New(rand.NewPCG(1, 2)), fixture.Files{}
	latencies := make([]float64, 50_000)
	for i := range 20 {
		for j := range latencies {
			latencies[j] = 1.4 + 1.2*random.Float64()
		}
		deployment := fmt.Sprintf("P%d_tp2x4_active", 1+i/4)
		files[deployment+"/results.jsonl"] += fixture.Rows(deployment, fmt.Sprint("s", i%4), 0, nil, latencies...)
	}
	folder, packed := files.Folder(b), fixture.Save(b, "b.tar.gz", fixture.Gzip(b, files.Tar(b)))
	b.Run("folder", func(b *testing.B) { benchmarkCollect(b, folder) })
	b.Run("tar.gz", func(b *testing.B) { benchmarkCollect(b, packed) })
}

// BenchmarkMostlyVideo reads a bundle with 512 MiB that cannot be compressed and need not be read.
func BenchmarkMostlyVideo(b *testing.B) {
	video := make([]byte, 16<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(video)
	files, content := fixture.Files{"results.jsonl": three}, string(video)
	for i := range 32 {
		files[fmt.Sprintf("out/%d.mp4", i)] = content
	}
	plain := files.Tar(b)
	for name, path := range map[string]string{"tar": fixture.Save(b, "b", plain), "tar.gz": fixture.Save(b, "b", fixture.Gzip(b, plain))} {
		b.Run(name, func(b *testing.B) { benchmarkCollect(b, path) })
	}
}
