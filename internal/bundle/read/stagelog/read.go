// Package stagelog reads stage timings from the logs of inference servers.
package stagelog

import (
	"context"
	"errors"

	"stallwatch/internal/bundle/input"
	"stallwatch/internal/bundle/parsed"
	"stallwatch/internal/facts"
)

// Read is the input.Reader of logs. A stage line may come anywhere in one, so it
// takes any text, once the other readers have seen as much of it as they can.
func Read(_ context.Context, file *input.File, into *parsed.Part) error {
	if file.HeadIsTooShort() {
		return input.ErrNotMine
	}
	extract := &extractWriter{path: file.Path}
	var onLine func(Line)
	if file.Options.Attachments {
		onLine = extract.add
	}
	log, err := Parse(file, onLine)
	var extractErr error
	log.Extract, extractErr = extract.finish()

	into.Kind = facts.KindText
	into.Log = log.StageLog
	into.Records = len(log.Records)
	into.AddFaults(log.Faults)
	return errors.Join(err, extractErr)
}
