// Package testkit generates bundles for tests and benchmarks.
package testkit

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"encoding/json"
	"flag"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/stretchr/testify/require"
)

// Epoch is when generated requests start: 2026-09-21 14:13:20 UTC.
const Epoch = 1_790_000_000

// Row is a request row's fields.
type Row map[string]any

// Rows gives JSON Lines of successful requests, one after another from Epoch+at.
// Nine tenths of each is inference. The fields of more replace the usual ones.
func Rows(deployment, scenario string, at float64, more Row, latencies ...float64) string {
	var lines strings.Builder
	at += Epoch
	for _, latency := range latencies {
		row := Row{
			"deployment": deployment, "scenario": scenario, "success": true, "latency_s": latency,
			"inference_time_s": 0.9 * latency, "started_at_epoch": at, "finished_at_epoch": at + latency,
		}
		maps.Copy(row, more)
		if err := json.NewEncoder(&lines).Encode(row); err != nil {
			panic(err)
		}
		at += latency
	}
	return lines.String()
}

// Around gives n latencies within 1% of mean. For an even n their mean is exact.
func Around(mean float64, n int) []float64 {
	latencies := make([]float64, n)
	for i := range latencies {
		latencies[i] = mean * (1 + 0.01*float64(1-2*(i%2))/float64(1+i/2%5))
	}
	return latencies
}

// Files is a bundle: content by path.
type Files map[string]string

// Folder writes the bundle into a temporary folder.
func (f Files) Folder(t testing.TB) string {
	t.Helper()
	root := t.TempDir()
	for name, content := range f {
		path := filepath.Join(root, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o777))
		require.NoError(t, os.WriteFile(path, []byte(content), 0o666))
	}
	return root
}

// Tar packs the bundle in the given order, or else by path.
func (f Files) Tar(t testing.TB, order ...string) []byte {
	t.Helper()
	if order == nil {
		order = slices.Sorted(maps.Keys(f))
	}
	var packed bytes.Buffer
	w := tar.NewWriter(&packed)
	for _, name := range order {
		require.NoError(t, w.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(f[name]))}))
		_, err := w.Write([]byte(f[name]))
		require.NoError(t, err)
	}
	require.NoError(t, w.Close())
	return packed.Bytes()
}

// Zip packs the bundle by path.
func (f Files) Zip(t testing.TB) []byte {
	t.Helper()
	var packed bytes.Buffer
	w := zip.NewWriter(&packed)
	for _, name := range slices.Sorted(maps.Keys(f)) {
		entry, err := w.Create(name)
		require.NoError(t, err)
		_, err = entry.Write([]byte(f[name]))
		require.NoError(t, err)
	}
	require.NoError(t, w.Close())
	return packed.Bytes()
}

// Gzip compresses content.
func Gzip(t testing.TB, content []byte) []byte {
	t.Helper()
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := w.Write(content)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return packed.Bytes()
}

// Save writes one file into a temporary folder, and returns its path.
func Save(t testing.TB, name string, content []byte) string {
	t.Helper()
	return filepath.Join(Files{name: string(content)}.Folder(t), name)
}

// Program finds the first of some programs. Without any it skips the test, or under CI fails it.
func Program(t testing.TB, names ...string) string {
	t.Helper()
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	Unavailable(t, names[0]+" is not on the PATH")
	return ""
}

// Unavailable skips a test that lacks something. Under CI, which installs everything, it fails.
func Unavailable(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatal(reason)
	}
	t.Skip(reason)
}

// SeedProperties makes a package's property tests repeatable, unless -rapid.seed is given. Call it from TestMain.
func SeedProperties() {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
}
