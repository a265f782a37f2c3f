// Package calibration reads the file that stallwatch.calibrate writes: the largest batch that fits for each bucket.
package calibration

import (
	"bytes"
	"context"
	"encoding/json"
	"io"

	"stallwatch/internal/bundle/input"
	"stallwatch/internal/bundle/parsed"
	"stallwatch/internal/facts"
	"stallwatch/internal/jsonscan"
)

const (
	// marker is the file's first key, so it ends within the first few bytes.
	marker       = `"stallwatch_calibration"`
	markerWithin = 100
	maxSize      = 1 << 20
)

// Read is the input.Reader of calibrations.
func Read(_ context.Context, file *input.File, into *parsed.Part) error {
	text := file.Text()
	if !jsonscan.OpensContainer(text) || !bytes.Contains(text[:min(len(text), markerWithin)], []byte(marker)) {
		return input.ErrNotMine
	}
	into.Kind = facts.KindCalibration
	var calibration facts.Calibration
	if err := json.NewDecoder(io.LimitReader(file, maxSize)).Decode(&calibration); err != nil {
		return err
	}
	calibration.Path = file.Path
	into.Calibration = &calibration
	into.Records = len(calibration.Buckets)
	return nil
}
