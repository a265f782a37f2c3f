// Package nsys reads Nsight Systems profiles. An export holds the environment of
// the profiled process, so only the names of kernels, calls and ranges are taken from it.
package nsys

import (
	"bytes"
	"context"
	"errors"
	"path/filepath"
	"strings"
	"time"

	"stallwatch/internal/bundle/database"
	"stallwatch/internal/bundle/input"
	"stallwatch/internal/bundle/nsysrep"
	"stallwatch/internal/bundle/parsed"
	"stallwatch/internal/facts"
	"stallwatch/internal/gpu"
)

// timeout bounds the reading of one export, and the wait for nsys to make one.
const timeout = 20 * time.Minute

// Read is the input.Reader of SQLite exports, and of the .nsys-rep reports that nsys can turn into one.
func Read(ctx context.Context, file *input.File, into *parsed.Part) error {
	var record func(context.Context, *input.File, *gpu.Recording) error
	switch magic := file.Magic(); {
	case database.IsSQLite(magic):
		into.Kind = facts.KindNsysExport
		record = recordExport
	case bytes.HasPrefix(magic, []byte("NVIDIA Tegra Profiler Report")), strings.HasSuffix(file.Path, ".nsys-rep"):
		into.Kind = facts.KindNsysReport
		record = recordReport
	default:
		return input.ErrNotMine
	}

	recording := gpu.NewRecording()
	recording.RangesAreOperators = true
	err := record(ctx, file, recording)
	if errors.Is(err, errOtherDatabase) {
		into.Kind = facts.KindOther
		return nil
	}
	if err == nil {
		into.Trace = &parsed.Trace{Recording: recording}
		return nil
	}
	// Tables are read one after another, so half an export would show false idle time.
	into.Trace = &parsed.Trace{Unread: "could not be read"}
	if into.Kind == facts.KindNsysReport && !input.IsFatal(err) {
		into.Trace.Unread = "was not opened, since it must first be exported with nsys"
		into.Warn("was not opened: %v. Add its export to the bundle: nsys export --type sqlite %s", err, shellQuote(file.Name()))
		return nil
	}
	return err
}

func recordExport(ctx context.Context, file *input.File, into *gpu.Recording) error {
	return file.OnDisk("export.sqlite", func(export string) error { return parseExport(ctx, export, into) })
}

func recordReport(ctx context.Context, file *input.File, into *gpu.Recording) error {
	program, err := nsysrep.Find(file.Options.Nsys)
	if err != nil {
		return err
	}
	return file.OnDisk("report.nsys-rep", func(report string) error {
		export := filepath.Join(filepath.Dir(report), "export.sqlite")
		converting, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		if err := nsysrep.Convert(converting, program, report, export); err != nil {
			return err
		}
		return parseExport(ctx, export, into)
	})
}

// shellQuote quotes a file's name in a command that someone may paste.
func shellQuote(name string) string {
	return "'./" + strings.ReplaceAll(name, "'", `'\''`) + "'"
}
