package python

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// module reads the package's files under a folder.
func module(t *testing.T, folder string) map[string]string {
	files := map[string]string{}
	for _, top := range []string{"boot", "stallwatch"} {
		require.NoError(t, fs.WalkDir(os.DirFS(folder), top, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() || strings.Contains(name, "__pycache__") {
				return err
			}
			content, err := os.ReadFile(filepath.Join(folder, name))
			files[name] = string(content)
			return err
		}))
	}
	return files
}

func unpack(t *testing.T, parent string) string {
	path, err := Unpack(parent)
	assert.NoError(t, err)
	boot, folder, _ := strings.Cut(path, ":")
	assert.FileExists(t, filepath.Join(boot, "sitecustomize.py"))
	return folder
}

func TestEverySourceFileIsEmbeddedAndNoBytecode(t *testing.T) {
	assert.Equal(t, module(t, "."), module(t, unpack(t, t.TempDir())))
	assert.NoError(t, walk(func(name string, _ []byte) error {
		assert.NotContains(t, name, "__pycache__")
		return nil
	}))
}

func TestAgentsMendTheCacheTogether(t *testing.T) {
	parent := t.TempDir()
	folder := unpack(t, parent)
	require.NoError(t, os.RemoveAll(filepath.Join(folder, "boot")))
	require.NoError(t, os.Truncate(filepath.Join(folder, "stallwatch/__init__.py"), 3))
	var agents sync.WaitGroup
	for range 8 {
		agents.Go(func() { unpack(t, parent) })
	}
	agents.Wait()
	assert.Equal(t, module(t, "."), module(t, folder))
}

func TestFolderThatPythonPathCannotName(t *testing.T) {
	_, err := Unpack(filepath.Join(t.TempDir(), "a:b"))
	assert.ErrorContains(t, err, "PYTHONPATH")
}
