package bundle

import (
	"context"
	"errors"

	"stallwatch/internal/bundle/archive"
	"stallwatch/internal/bundle/input"
	"stallwatch/internal/bundle/parsed"
	"stallwatch/internal/bundle/read/benchtool"
	"stallwatch/internal/bundle/read/calibration"
	"stallwatch/internal/bundle/read/manifest"
	"stallwatch/internal/bundle/read/nsys"
	"stallwatch/internal/bundle/read/results"
	"stallwatch/internal/bundle/read/settings"
	"stallwatch/internal/bundle/read/skipped"
	"stallwatch/internal/bundle/read/stagelog"
	"stallwatch/internal/bundle/read/telemetry"
	"stallwatch/internal/bundle/read/torchtrace"
)

// readers are offered each file in turn, until one takes it. A format with a clear mark goes before those with loose ones.
var readers = []input.Reader{
	// Binary formats. The last of them takes any file that is not text.
	manifest.ReadParquet,
	benchtool.ReadDatabase,
	nsys.Read,
	skipped.Archive,
	skipped.UnmarkedUTF16,
	skipped.Binary,

	// Text formats. The last of them takes any text.
	skipped.OwnOutput,
	skipped.BenchRecord,
	skipped.Empty,
	torchtrace.Read,
	calibration.Read,
	benchtool.Read,
	benchtool.ReadK6Table,
	telemetry.Read,
	results.Read,
	settings.Read,
	manifest.Read,
	benchtool.WithConsole(stagelog.Read),
}

// readEntry reads one file with the first reader that takes it.
func readEntry(ctx context.Context, from archive.Entry, options input.Options, into *parsed.Part) error {
	file, err := input.Open(from, options)
	if err != nil {
		return err
	}
	defer file.Close()
	for {
		for _, read := range readers {
			err := read(ctx, file, into)
			if !errors.Is(err, input.ErrNotMine) {
				return err
			}
		}
		if !file.HeadIsTooShort() {
			return nil
		}
		file.GrowHead()
	}
}
