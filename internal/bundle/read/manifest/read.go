// Package manifest reads the durations of a training set's manifest: Parquet,
// the JSON, JSON Lines, CSV and TSV of NeMo, Lhotse and SpeechBrain, and Kaldi's utt2dur.
package manifest

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"strings"

	"stallwatch/internal/bundle/input"
	"stallwatch/internal/bundle/parsed"
	"stallwatch/internal/facts"
)

// Read is the input.Reader of manifests that are text. Many kinds of file have
// durations, so it waits until the other readers have seen as much as they can.
func Read(_ context.Context, file *input.File, into *parsed.Part) error {
	if file.HeadIsTooShort() {
		return input.ErrNotMine
	}
	chosen := file.Options.DurationColumn
	layout := Recognise(file.Path, file.Head(), chosen)
	if jsonLayout := recogniseJSONUnderComments(file); jsonLayout != nil {
		file.BlankComments()
		layout = jsonLayout
	}
	if layout == nil {
		if tableName.MatchString(file.Path) {
			into.Hint = noColumnMessage(chosen, firstLineCells(file.Head()))
		}
		return input.ErrNotMine
	}
	into.Kind = facts.KindManifest
	table, err := layout.Parse(file)
	keep(table, chosen, into)
	return err
}

func recogniseJSONUnderComments(file *input.File) *jsonLayout {
	if len(file.JSON()) == len(file.Text()) {
		return nil // there are no comments
	}
	return recogniseJSON(file.JSON(), file.Options.DurationColumn)
}

// ReadParquet is the input.Reader of Parquet files.
func ReadParquet(ctx context.Context, file *input.File, into *parsed.Part) error {
	if !bytes.HasPrefix(file.Magic(), []byte("PAR1")) {
		return input.ErrNotMine
	}
	into.Kind = facts.KindParquet
	return file.OnDisk("manifest.parquet", func(path string) error {
		// A few bytes of Parquet can stand for billions of rows.
		const bytesPerRow, maxRows = 8, 1 << 50
		if err := file.CountUnpacked(bytesPerRow * min(statedRows(path), maxRows)); err != nil {
			return err
		}
		table, err := ParseParquet(ctx, path, file.Options.DurationColumn)
		if err != nil {
			return err // row groups are read in parallel, so there is no "before the damage" to keep
		}
		keep(table, file.Options.DurationColumn, into)
		return nil
	})
}

// keep puts a table's durations into the part, or warns that it has none.
func keep(table *Table, chosen string, into *parsed.Part) {
	into.Records = table.Rows()
	into.AddFaults(table.Faults)
	switch {
	case table.Column == "":
		into.Warn("%s", noColumnMessage(chosen, table.Columns))
	case into.Records == 0:
		into.Warn("the manifest has no rows; its columns are %s", listColumns(table.Columns))
	default:
		into.Kind = facts.KindManifest
		into.Manifest = &parsed.Manifest{Column: table.Column, Durations: &table.Counter}
	}
}

func noColumnMessage(chosen string, columns []string) string {
	return fmt.Sprintf("has no column %s; its columns are %s. Name one with --duration-column",
		cmp.Or(chosen, "of durations"), listColumns(columns))
}

func listColumns(columns []string) string {
	const shown = 30
	if len(columns) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(columns[:shown], ", "), len(columns)-shown)
	}
	return strings.Join(columns, ", ")
}
