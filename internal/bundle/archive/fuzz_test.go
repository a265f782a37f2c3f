package archive_test

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/bundle/archive"
	"stallwatch/internal/fault"
	"stallwatch/internal/testkit"
)

func FuzzWalk(f *testing.F) {
	f.Add(two.Tar(f))
	f.Add(two.Zip(f))
	f.Add(testkit.Gzip(f, two.Tar(f)))
	path := filepath.Join(f.TempDir(), "bundle")
	f.Fuzz(func(t *testing.T, content []byte) {
		require.NoError(t, os.WriteFile(path, content, 0o600))
		_, err := archive.Walk(t.Context(), archive.Source{Path: path}, func(e archive.Entry) error {
			_, _ = io.CopyN(io.Discard, e, 1<<20)
			return nil
		})
		if !fault.Is(err, fault.Unusable) {
			require.NoError(t, err, "damage must be told as the bundle's, not the server's")
		}
	})
}
