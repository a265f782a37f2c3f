package pack

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"stallwatch/internal/bundle/nsysrep"
)

const (
	reportEnding = ".nsys-rep"
	exportEnding = ".sqlite"
	// Two exports of one report need not be equal, so each is kept this long for a repeat to send the same bytes.
	keepExports = 7 * 24 * time.Hour
)

// hasExportBeside reports whether path is an Nsight Systems report that its owner has already converted.
func hasExportBeside(path string) bool {
	stem, isReport := strings.CutSuffix(path, reportEnding)
	if !isReport {
		return false
	}
	info, err := os.Stat(stem + exportEnding)
	return err == nil && info.Mode().IsRegular()
}

// Convert returns the SQLite export of an Nsight Systems report. Any other file, or one that fails to convert, is returned as it is.
func (o Options) Convert(ctx context.Context, file File) File {
	stem, isReport := strings.CutSuffix(file.Name, reportEnding)
	if !isReport {
		return file
	}
	if o.Nsys == "" {
		o.Log.Printf("%q goes unconverted: nsys is not on the PATH, and --nsys is not set", file.Name)
		return file
	}
	path, err := o.export(ctx, file)
	var info os.FileInfo
	if err == nil {
		info, err = os.Stat(path)
	}
	if err != nil {
		o.Log.Printf("%q goes unconverted: %v", file.Name, err)
		return file
	}
	return File{stem + exportEnding, path, info.Size()}
}

func (o Options) export(ctx context.Context, file File) (string, error) {
	hash := sha256.New()
	if err := copyFile(ctx, hash, file); err != nil {
		return "", err
	}
	path := filepath.Join(o.Cache, fmt.Sprintf("%x%s", hash.Sum(nil), exportEnding))
	isKept := os.Chtimes(path, time.Now(), time.Now()) == nil
	o.forgetOldExports()
	if isKept {
		return path, nil
	}
	if err := os.MkdirAll(o.Cache, 0o700); err != nil {
		return "", err
	}
	scratch, err := os.MkdirTemp(o.Cache, "export-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	report, err := filepath.Abs(file.Path) // so that it cannot pass for a flag
	if err != nil {
		return "", err
	}
	o.Log.Printf("converting %q", file.Name)
	output := filepath.Join(scratch, "export"+exportEnding)
	if err := nsysrep.Convert(ctx, o.Nsys, report, output); err != nil {
		return "", err
	}
	return path, os.Rename(output, path)
}

func (o Options) forgetOldExports() {
	entries, _ := os.ReadDir(o.Cache) // there may be no cache yet
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > keepExports {
			os.RemoveAll(filepath.Join(o.Cache, entry.Name()))
		}
	}
}
