package archive_test

import (
	"archive/tar"
	"bytes"
	"context"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"
	"github.com/ulikunitz/xz"

	"stallwatch/internal/bundle/archive"
	"stallwatch/internal/facts/warning"
	"stallwatch/internal/fault"
	"stallwatch/internal/testkit"
)

var two = testkit.Files{"a/one.txt": "first\n", "b/two.txt": "second\n"}

func walk(t *testing.T, path string) (testkit.Files, []warning.Warning, error) {
	var mutex sync.Mutex
	found := testkit.Files{}
	warnings, err := archive.Walk(t.Context(), archive.Source{Path: path}, func(e archive.Entry) error {
		content, _ := io.ReadAll(e)
		mutex.Lock()
		defer mutex.Unlock()
		found[e.Path] = string(content)
		return nil
	})
	return found, warnings, err
}

func containers(t *testing.T, files testkit.Files) map[string][]byte {
	plain := files.Tar(t)
	encoder, err := zstd.NewWriter(nil)
	require.NoError(t, err)
	var inXZ bytes.Buffer
	w, err := xz.NewWriter(&inXZ)
	require.NoError(t, err)
	_, err = w.Write(plain)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return map[string][]byte{"tar": plain, "gzip": testkit.Gzip(t, plain), "zstd": encoder.EncodeAll(plain, nil), "xz": inXZ.Bytes(), "zip": files.Zip(t)}
}

func TestEveryContainerGivesTheSameFiles(t *testing.T) {
	all := containers(t, testkit.Files{"./a/one.txt": "first\n", `b\two.txt`: "second\n", "a/._one.txt": "x", "__MACOSX/a/y": "x"})
	var err error
	all["bzip2"], err = os.ReadFile("testdata/two-files.tar.bz2")
	require.NoError(t, err)
	plain := two.Tar(t)
	all["gzip with padding"] = append(testkit.Gzip(t, plain), make([]byte, 3)...)
	all["gzip in two members"] = append(testkit.Gzip(t, plain[:600]), testkit.Gzip(t, plain[600:])...)
	all["two tars"] = slices.Concat(two.Tar(t, "a/one.txt"), make([]byte, 2048), two.Tar(t, "b/two.txt"))
	all["two gzipped tars"] = append(testkit.Gzip(t, two.Tar(t, "a/one.txt")), testkit.Gzip(t, two.Tar(t, "b/two.txt"))...)
	for name, content := range all {
		found, warnings, err := walk(t, testkit.Save(t, "misnamed.txt", content))
		require.NoError(t, err, name)
		require.Empty(t, warnings, name)
		require.Equal(t, two, found, name)
	}
	found, _, err := walk(t, two.Folder(t))
	require.NoError(t, err)
	require.Equal(t, two, found)
}

func TestAnArchiveCutAnywhereIsUnusable(t *testing.T) {
	noise := make([]byte, 3000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	for name, whole := range containers(t, testkit.Files{"a": "first\n", "video": string(noise)}) {
		for _, size := range []int{300, 512, 1024, 1536, len(whole) / 2, len(whole) - 1024, len(whole) - 3} {
			_, _, err := walk(t, testkit.Save(t, "cut", whole[:size]))
			require.Equal(t, fault.Unusable, fault.Of(err).Code, "%s at %d of %d", name, size, len(whole))
			require.ErrorContains(t, err, "cut short", "%s at %d", name, size)
		}
	}
}

func TestAWrongChecksumIsFoundAfterTheLastEntry(t *testing.T) {
	damaged := testkit.Gzip(t, two.Tar(t))
	damaged[len(damaged)-6] ^= 1
	_, _, err := walk(t, testkit.Save(t, "b.tgz", damaged))
	require.ErrorContains(t, err, "checksum")
}

func TestOtherArchivesAndEmptyFilesAreNamed(t *testing.T) {
	for content, want := range map[string]string{"": "empty", "7z\xbc\xaf\x27\x1c..": "7z archives are not read"} {
		_, _, err := walk(t, testkit.Save(t, "b", []byte(content)))
		require.ErrorContains(t, err, want)
	}
}

func TestLinksAreNotFollowedAndNamesStayInside(t *testing.T) {
	var packed bytes.Buffer
	w := tar.NewWriter(&packed)
	for _, header := range []tar.Header{
		{Name: "../../up"},
		{Name: "up", Typeflag: tar.TypeLink, Linkname: "./up"},
		{Name: "secret", Typeflag: tar.TypeSymlink, Linkname: "/etc/hostname"},
	} {
		require.NoError(t, w.WriteHeader(&header))
	}
	require.NoError(t, w.Close())
	found, warnings, err := walk(t, testkit.Save(t, "b.tar", packed.Bytes()))
	require.NoError(t, err)
	require.Equal(t, testkit.Files{"up": ""}, found)
	require.Len(t, warnings, 1)
	require.Equal(t, "secret", warnings[0].Path)
}

func TestTheSystemsTarIsRead(t *testing.T) {
	files := testkit.Files{"a/one.txt": "first\n", "holes": ""}
	root := files.Folder(t)
	require.NoError(t, os.Truncate(filepath.Join(root, "holes"), 1<<20))
	files["holes"] = string(make([]byte, 1<<20))
	for _, format := range []string{"gnu", "pax"} {
		out := filepath.Join(t.TempDir(), "b.tar")
		if exec.CommandContext(t.Context(), testkit.Program(t, "tar"), "--sparse", "--format="+format, "-cf", out, "-C", root, "holes", "a").Run() != nil {
			testkit.Unavailable(t, "tar is not GNU tar")
		}
		found, _, err := walk(t, out)
		require.NoError(t, err)
		require.Equal(t, files, found)
	}
}

func TestProgressEndsAtOneAndCancellingStops(t *testing.T) {
	source := archive.Source{Path: testkit.Save(t, "b", two.Zip(t)), Progress: &archive.Progress{}}
	_, err := archive.Walk(t.Context(), source, func(archive.Entry) error { return nil })
	require.NoError(t, err)
	require.InDelta(t, 1, source.Progress.Fraction(), 0)

	ctx, cancel := context.WithCancel(t.Context())
	visits := 0
	source.Path = testkit.Save(t, "b", testkit.Gzip(t, two.Tar(t)))
	_, err = archive.Walk(ctx, source, func(archive.Entry) error { visits++; cancel(); return nil })
	require.ErrorIs(t, err, context.Canceled)
	require.Equal(t, 1, visits)
}
