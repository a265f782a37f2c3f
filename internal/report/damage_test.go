package report_test

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/bundle"
	"stallwatch/internal/bundle/archive"
	"stallwatch/internal/report"
	"stallwatch/internal/testkit"
)

func TestAGateDoesNotPassADamagedArchive(t *testing.T) {
	files := testkit.Files{"P1/chat.json": served(4, 1), "P2/chat.json": served(4, 1.01), "P3/chat.json": served(4, 2)}
	tar := files.Tar(t, "P1/chat.json", "P2/chat.json", "P3/chat.json")
	kept, _, _ := bytes.Cut(tar, []byte("P3/chat.json"))
	clear(tar[len(kept):])
	a, err := bundle.Collect(t.Context(), archive.Source{Path: testkit.Save(t, "b.tar", tar)}, bundle.Options{})
	require.NoError(t, err)
	r, err := report.New(&a.Facts, report.Options{FailOn: "secondary"})
	require.NoError(t, err)
	require.Contains(t, r.ArchiveDamage, "P2/chat.json")
	require.EqualValues(t, 4, r.ExitCode)
}
