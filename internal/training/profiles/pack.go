package profiles

import (
	"archive/tar"
	"context"
	"fmt"
	"io"

	"stallwatch/internal/training/span"
	"stallwatch/internal/upload/catalog"
	"stallwatch/internal/upload/ingest"
)

// Tag marks the reports that profiles make.
const Tag = "profile"

// pack submits the traces as one bundle. The bundle's bytes are always the same, so if the server
// dies before the profile is marked as done, the next try finds the same report.
func (d *Desk) pack(ctx context.Context, p Profile) error {
	run, err := d.runs.Read(ctx, p.Run, false)
	if err != nil {
		return err
	}
	answers, err := d.store.Answers(ctx, p.ID)
	if err != nil {
		return err
	}
	bundle, writer := io.Pipe()
	defer bundle.Close() // it ends the writing, if Submit stops reading
	go func() { writer.CloseWithError(d.writeBundle(ctx, writer, p, answers)) }()
	entry, _, err := d.queue.Submit(ctx, ingest.Upload{
		Name: fmt.Sprintf("%s, from step %d", p.Run, p.FirstStep), FileName: "profile.tar", Body: bundle, By: p.AskedBy,
		Tags: catalog.About{Tags: []string{Tag}}.WithTags(run.Summary.About.Tags).Tags,
	})
	if err != nil {
		return err
	}
	p.Status = Done
	p.ReportID = entry.ID
	return d.store.SetProfileStatus(ctx, p)
}

// writeBundle gives a rank's file the same name in every profile, so that two of them can be compared.
func (d *Desk) writeBundle(ctx context.Context, to io.Writer, p Profile, answers []span.ProfileAnswer) error {
	archive := tar.NewWriter(to)
	for _, answer := range answers {
		if answer.Outcome != span.Traced {
			continue
		}
		trace, err := d.store.ProfileTrace(ctx, p.ID, answer.Rank)
		if err != nil {
			return err
		}
		name := fmt.Sprintf("rank%d.pt.trace.json.gz", answer.Rank)
		if err := archive.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(trace)), ModTime: p.Asked}); err != nil {
			return err
		}
		if _, err := archive.Write(trace); err != nil {
			return err
		}
	}
	return archive.Close()
}
