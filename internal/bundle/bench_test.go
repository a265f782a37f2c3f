package bundle_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/bundle"
	"stallwatch/internal/bundle/archive"
	"stallwatch/internal/testkit"
)

func benchmarkCollect(b *testing.B, path string) {
	b.ReportAllocs()
	for b.Loop() {
		_, err := bundle.Collect(b.Context(), archive.Source{Path: path}, bundle.Options{})
		require.NoError(b, err)
	}
}

// BenchmarkMillionRows reads five deployments of four scenarios of 50,000 requests.
func BenchmarkMillionRows(b *testing.B) {
	random, files := rand.New(rand.NewPCG(1, 2)), testkit.Files{}
	latencies := make([]float64, 50_000)
	for i := range 20 {
		for j := range latencies {
			latencies[j] = 1.4 + 1.2*random.Float64()
		}
		deployment := fmt.Sprintf("P%d_tp2x4_active", 1+i/4)
		files[deployment+"/results.jsonl"] += testkit.Rows(deployment, fmt.Sprint("s", i%4), 0, nil, latencies...)
	}
	folder, packed := files.Folder(b), testkit.Save(b, "b.tar.gz", testkit.Gzip(b, files.Tar(b)))
	b.Run("folder", func(b *testing.B) { benchmarkCollect(b, folder) })
	b.Run("tar.gz", func(b *testing.B) { benchmarkCollect(b, packed) })
}

// BenchmarkMostlyVideo reads a bundle with 512 MiB that cannot be compressed and need not be read.
func BenchmarkMostlyVideo(b *testing.B) {
	video := make([]byte, 16<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(video)
	files, content := testkit.Files{"results.jsonl": three}, string(video)
	for i := range 32 {
		files[fmt.Sprintf("out/%d.mp4", i)] = content
	}
	plain := files.Tar(b)
	for name, path := range map[string]string{"tar": testkit.Save(b, "b", plain), "tar.gz": testkit.Save(b, "b", testkit.Gzip(b, plain))} {
		b.Run(name, func(b *testing.B) { benchmarkCollect(b, path) })
	}
}
