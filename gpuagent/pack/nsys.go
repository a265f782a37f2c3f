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
	// Two exports of one report may differ. Each is kept this long, so that uploading again sends the same bytes.
	keepExports = 7 * 24 * time.Hour
)

// supersededBy says why one of an Nsight Systems report and its export is not needed, and is "" for any other file.
func supersededBy(path string) string {
	ending := filepath.Ext(path)
	if ending != reportEnding && ending != exportEnding {
		return ""
	}
	stem := strings.TrimSuffix(path, ending)
	report, reportErr := os.Stat(stem + reportEnding)
	export, exportErr := os.Stat(stem + exportEnding)
	if reportErr != nil || exportErr != nil || !report.Mode().IsRegular() || !export.Mode().IsRegular() {
		return ""
	}
	switch isOutdated := nsysrep.IsOutdated(export.ModTime(), report.ModTime()); {
	case isOutdated && ending == exportEnding:
		return "the report beside it is newer"
	case !isOutdated && ending == reportEnding:
		return "its export is beside it"
	}
	return ""
}

// Convert returns the SQLite export of an Nsight Systems report. Any other file, or one that fails to convert, is returned as it is.
func (o Options) Convert(ctx context.Context, member Member) Member {
	stem, isReport := strings.CutSuffix(member.Name, reportEnding)
	if !isReport {
		return member
	}
	if o.Nsys == "" {
		o.Log.Printf("%q goes unconverted: nsys is not on the PATH, and --nsys is not set", member.Name)
		return member
	}
	path, err := o.export(ctx, member)
	var info os.FileInfo
	if err == nil {
		info, err = os.Stat(path)
	}
	if err != nil {
		o.Log.Printf("%q goes unconverted: %v", member.Name, err)
		return member
	}
	return Member{Name: stem + exportEnding, Path: path, Size: info.Size()}
}

func (o Options) export(ctx context.Context, member Member) (string, error) {
	hash := sha256.New()
	if err := copyFile(ctx, hash, member); err != nil {
		return "", err
	}
	path := filepath.Join(o.Cache, fmt.Sprintf("%x%s", hash.Sum(nil), exportEnding))
	isCached := os.Chtimes(path, time.Now(), time.Now()) == nil // touching it also keeps it for another week
	o.removeOldExports()
	if isCached {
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
	report, err := filepath.Abs(member.Path) // so that it cannot pass for a flag
	if err != nil {
		return "", err
	}
	o.Log.Printf("converting %q", member.Name)
	output := filepath.Join(scratch, "export"+exportEnding)
	if err := nsysrep.Convert(ctx, o.Nsys, report, output); err != nil {
		return "", err
	}
	return path, os.Rename(output, path)
}

func (o Options) removeOldExports() {
	entries, _ := os.ReadDir(o.Cache) // there may be no cache yet
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > keepExports {
			os.RemoveAll(filepath.Join(o.Cache, entry.Name()))
		}
	}
}
