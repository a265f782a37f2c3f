package pack

import (
	"bytes"
	"io"
	"log"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"stallwatch/internal/bundle/archive"
	"stallwatch/internal/testkit"
)

// packed returns a folder's archive, what the server would read from it, and what the user is told.
func packed(t *testing.T, folder string, o Options) (content []byte, files testkit.Files, said string) {
	var out, logged bytes.Buffer
	o.Log = log.New(&logged, "", 0)
	listed, err := List(t.Context(), folder, o)
	require.NoError(t, err)
	require.NoError(t, Write(t.Context(), &out, listed, io.Discard))

	var mu sync.Mutex
	files = testkit.Files{}
	_, err = archive.Walk(t.Context(), archive.Source{Path: testkit.Save(t, "b", out.Bytes())}, func(e archive.Entry) error {
		content, err := io.ReadAll(e)
		mu.Lock()
		defer mu.Unlock()
		files[e.Path] = string(content)
		return err
	})
	require.NoError(t, err)
	return out.Bytes(), files, logged.String()
}

func TestWhatIsPacked(t *testing.T) {
	long := strings.Repeat("längé/", 40) + "a b.pt.trace.json"
	folder := testkit.Files{
		"P1/r.jsonl": "rows", long: "trace", "P1/out.mp4": "v", "P1/out.wav": "a", "ckpt_1.pt": "w",
		".git/config": "g", "P1/__pycache__/a.pyc": "p",
	}.Folder(t)
	for link, target := range map[string]string{"latest.jsonl": "P1/r.jsonl", "loop": ".", "dangling": "absent"} {
		require.NoError(t, os.Symlink(target, filepath.Join(folder, link)))
	}
	require.NoError(t, syscall.Mkfifo(filepath.Join(folder, "pipe"), 0o666))

	_, files, said := packed(t, folder, Options{})
	assert.Equal(t, testkit.Files{"P1/r.jsonl": "rows", "latest.jsonl": "rows", long: "trace"}, files)
	for _, mention := range []string{`"loop"`, `"dangling"`, "3 files of media or weights"} {
		assert.Contains(t, said, mention)
	}
	_, files, _ = packed(t, folder, Options{All: true})
	assert.Len(t, files, 8)
}

func TestFileThatChangesWhilePacking(t *testing.T) {
	path := testkit.Save(t, "server.log", []byte("12345"))
	assert.NoError(t, Write(t.Context(), io.Discard, []Member{{"grown", path, 3}}, io.Discard))
	assert.ErrorContains(t, Write(t.Context(), io.Discard, []Member{{"cut", path, 9}}, io.Discard), "server.log shrank")
}

// This nsys never writes the same export twice.
const nsys = `#!/bin/sh
while [ "$1" != --output ]; do shift; done
grep -q newer "$3" && { echo "made by a newer version" >&2; exit 1; }
echo "export $$" > "$2"
`

func TestReportsAreConvertedOnce(t *testing.T) {
	o := Options{Nsys: testkit.Save(t, "nsys", []byte(nsys)), Cache: t.TempDir()}
	require.NoError(t, os.Chmod(o.Nsys, 0o777))
	folder := testkit.Files{"P1/a.nsys-rep": "a", "b.nsys-rep": "b", "b.sqlite": "theirs", "c.nsys-rep": "newer"}.Folder(t)

	first, files, said := packed(t, folder, o)
	assert.Len(t, files, 3)
	assert.Contains(t, files["P1/a.sqlite"], "export")
	assert.Equal(t, []string{"theirs", "newer"}, []string{files["b.sqlite"], files["c.nsys-rep"]})
	assert.Contains(t, said, "made by a newer version")
	assert.NoFileExists(t, filepath.Join(folder, "P1/a.sqlite"))
	second, _, _ := packed(t, folder, o)
	assert.Equal(t, first, second)

	_, files, said = packed(t, folder, Options{})
	assert.Equal(t, "a", files["P1/a.nsys-rep"])
	assert.Contains(t, said, "nsys is not on the PATH")
}

func TestAnExportOlderThanItsReportIsLeftOut(t *testing.T) {
	folder := testkit.Files{"a.nsys-rep": "today's", "a.sqlite": "yesterday's"}.Folder(t)
	require.NoError(t, os.Chtimes(filepath.Join(folder, "a.sqlite"), time.Time{}, time.Now().Add(-24*time.Hour)))
	_, files, said := packed(t, folder, Options{})
	assert.Len(t, files, 1)
	assert.Equal(t, "today's", files["a.nsys-rep"])
	assert.Contains(t, said, `left out "a.sqlite": the report beside it is newer`)
}
