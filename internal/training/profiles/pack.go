package profiles

import (
	"archive/tar"
	"context"
	"fmt"
	"io"

	"stallwatch/internal/facts/tag"
	"stallwatch/internal/training/span"
)

// Tag marks the reports that profiles make.
const Tag = "profile"

// Bundle is a profile's traces as a tar, with what its report says of itself.
type Bundle struct {
	Name, By string
	Tags     []string
	Body     io.Reader
}

// Submit returns once a bundle is safe on disk. The same bytes again must give the same report.
type Submit func(context.Context, Bundle) (reportID string, err error)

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
	tags := append([]string{Tag}, run.Summary.About.Tags...)
	name := fmt.Sprintf("%s, from step %d", p.Run, p.FirstStep)
	done := p // the writer may still be reading p
	done.ReportID, err = d.submit(ctx, Bundle{Name: name, By: p.AskedBy, Tags: tags[:min(len(tags), tag.Most)], Body: bundle})
	if err != nil {
		return err
	}
	done.Status = Done
	return d.store.SetProfileStatus(ctx, done)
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
