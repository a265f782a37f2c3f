// Package python carries the stallwatch module, so that a trainer can import it with nothing installed.
package python

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// The files are named by pattern: a folder would lose __init__.py, and "all:" would add __pycache__.
//
//go:embed boot/*.py stallwatch/*.py stallwatch/*/*.py stallwatch/py.typed
var sources embed.FS

func walk(visit func(name string, content []byte) error) error {
	return fs.WalkDir(sources, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := sources.ReadFile(name)
		if err != nil {
			return err
		}
		return visit(name, content)
	})
}

// Unpack puts the module in a folder of its own version under parent, and returns what to put first on PYTHONPATH.
// It mends files that are missing or changed. Any number of agents may call it at once.
func Unpack(parent string) (path string, err error) {
	hash := sha256.New()
	_ = walk(func(name string, content []byte) error { // embedded files can always be read
		_, err := fmt.Fprintf(hash, "%s %d\n%s", name, len(content), content)
		return err
	})
	folder, err := filepath.Abs(filepath.Join(parent, fmt.Sprintf("%x", hash.Sum(nil)[:8])))
	if err != nil {
		return "", err
	}
	if len(filepath.SplitList(folder)) > 1 {
		return "", fmt.Errorf("%s cannot be on PYTHONPATH", folder)
	}
	err = walk(func(name string, content []byte) error { return writeIfChanged(filepath.Join(folder, name), content) })
	return filepath.Join(folder, "boot") + string(filepath.ListSeparator) + folder, err
}

func writeIfChanged(path string, content []byte) error {
	if present, err := os.ReadFile(path); err == nil && bytes.Equal(present, content) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".unpacking-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(content)
	if err := errors.Join(err, file.Chmod(0o644), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
