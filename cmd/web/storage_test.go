package main

import (
	"bytes"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/testkit"
)

func TestABackupMadeWhileServingServes(t *testing.T) {
	data := t.TempDir()
	s := serve(t, data)
	s.token = strings.TrimSpace(succeed(t, "token", "create", "ci", "--role=writer", "--data", data))
	id := s.upload(traced(t, 1000))
	s.json(http.StatusOK, http.MethodPost, spansOf("quiet"), steps("a", 50))

	var stop atomic.Bool
	var churn sync.WaitGroup
	l := &ledger{kept: map[string]int{}, sender: testkit.Sender{Source: "trainer"}}
	churn.Go(func() {
		for l.uploads < 20 && !stop.Load() && l.upload(s) && l.post(s) {
			continue
		}
	})
	var dest string
	for range 5 {
		dest = filepath.Join(t.TempDir(), "new", "copy")
		succeed(t, "backup", dest, "--data", data)
	}
	stop.Store(true)
	churn.Wait()

	restored := serve(t, dest)
	restored.text(http.StatusUnauthorized, http.MethodGet, reports, nil)
	restored.token = s.token
	require.Equal(t, s.get(reports + "/" + id)["groups"], restored.get(reports + "/" + id)["groups"])
	require.Equal(t, s.page(perfettoOf(id)), restored.page(perfettoOf(id)))
	require.EqualValues(t, 50, restored.get("/api/v1/runs/quiet")["step_count"])
	for _, listed := range restored.get(reports)["reports"].([]any) {
		require.Equal(t, "ready", restored.analysed(listed.(object)["id"].(string))["status"])
	}
}

func TestABackupSaysWhatIsWrong(t *testing.T) {
	data, dest := t.TempDir(), t.TempDir()
	refuse(t, "name the server's folder", "backup", dest, "--data", data)
	s := serve(t, data)
	s.upload(traced(t, 2))
	s.upload(traced(t, 4))
	refuse(t, "is not empty", "backup", data, "--data", data)

	require.NoError(t, os.Truncate(localArchives(t, data)[0], 100))
	refuse(t, "the stored archive is damaged", "backup", dest, "--data", data)
	require.Len(t, localArchives(t, dest), 1)
	require.Len(t, serve(t, dest).get(reports)["reports"], 2)

	refuse(t, "a backup that was never finished", "--addr=127.0.0.1:0", "--data", testkit.Files{"unfinished-backup.db": ""}.Folder(t))
}

func TestRetentionKeepsTheFigures(t *testing.T) {
	data, bundle := t.TempDir(), traced(t, 4)
	s := serve(t, data)
	old, young := s.upload(bundle), s.upload(traced(t, 6))
	s.json(http.StatusOK, http.MethodPost, spansOf("old"), restartedRun())
	s.json(http.StatusOK, http.MethodPost, spansOf("young"), steps("a", 5))
	s.stop()
	const month = "31 * 86400000"
	alter(t, data, "UPDATE reports SET archived_ms = archived_ms - "+month+" WHERE id = '"+old+"'; UPDATE runs SET contact_ms = contact_ms - "+month+" WHERE name = 'old'")
	summaries := func(s *server) (all []string) {
		for _, path := range []string{reports + "/" + old, "/r/" + old + "/files/summary.csv", "/api/v1/runs/old", "/api/v1/runs/old/events", "/runs/old/summary.md", "/api/v1/runs"} {
			all = append(all, strings.ReplaceAll(s.page(path), s.url, ""))
		}
		charts, _, _ := strings.Cut(s.page("/runs/old"), "This run's records have expired")
		return append(all, strings.Repeat("a chart ", strings.Count(charts, "data-option")))
	}
	s = serve(t, data)
	before := summaries(s)
	s.stop()

	s = serve(t, data, "--keep-archives=30d", "--keep-spans=30d")
	s.await(`archive expired`)
	s.await(`records expired`)
	require.Equal(t, before, summaries(s))
	require.Len(t, localArchives(t, data), 1)
	require.Contains(t, s.text(http.StatusGone, http.MethodGet, perfettoOf(old), nil), "--keep-archives")
	require.Contains(t, s.page("/r/"+old+"/traces/0"), "The upload has expired")
	require.Contains(t, s.text(http.StatusGone, http.MethodGet, "/runs/old/trace.json", nil), "--keep-spans")
	require.Contains(t, s.text(http.StatusGone, http.MethodPost, spansOf("old"), steps("late", 1)), "use another name")
	require.Contains(t, s.page("/runs/old"), "records have expired")
	s.page(perfettoOf(young))
	s.page("/runs/young/trace.json")
	succeed(t, "backup", t.TempDir(), "--data", data)
	refuse(t, "--keep-archives", "rebuild", old, "--data", data)

	s.json(http.StatusOK, http.MethodPost, reports, bundle)
	s.page(perfettoOf(old))
	s.stop()
	alter(t, data, "UPDATE run_rollups SET version = 0") // as after an upgrade
	require.Equal(t, before, summaries(serve(t, data)))
}

func TestReportsAreRebuiltAfterAnUpgrade(t *testing.T) {
	data := t.TempDir()
	s := serve(t, data)
	lost := s.upload(traced(t, 2))
	require.NoError(t, os.Remove(localArchives(t, data)[0]))
	// The manifest is read only under --duration-column, so it shows whether the archive was read again.
	id := s.upload(testkit.Files{"results.jsonl": oneRow, "clips.csv": "clip,runtime\na,3\nb,5\n"}.Tar(t))
	s.json(http.StatusOK, http.MethodPatch, reports+"/"+id, []byte(`{"name": "Nightly", "tags": ["h100"], "note": "Kept."}`))
	manifests := func() int {
		report := s.get(reports + "/" + id)
		require.Equal(t, []any{"Nightly", []any{"h100"}, "Kept.", 1.0}, []any{report["name"], report["tags"], report["note"], report["completed"]})
		return len(report["manifests"].([]any))
	}
	s.stop()
	alter(t, data, "UPDATE facts SET version = version - 1")

	s = serve(t, data, "--duration-column=runtime")
	s.await(`msg=rebuilt report=` + id)
	s.await(`keeps its figures" report=` + lost)
	require.Equal(t, 1, manifests())
	require.EqualValues(t, 2, s.get(reports + "/" + lost)["completed"])

	refuse(t, "(--max-entries)", "rebuild", id, "--data", data, "--max-entries=1")
	require.Equal(t, 1, manifests())
	refuse(t, "1 of 2 reports could not be rebuilt", "rebuild", "--data", data)
	require.Zero(t, manifests())
}

func TestOnlyAnArchiveInDoubtIsClearedAway(t *testing.T) {
	orphan, unknown := strings.Repeat("a", 64), strings.Repeat("b", 64)
	data := testkit.Files{"archives/" + orphan: "x", "archives/doubts/" + orphan: "", "archives/" + unknown: "x", "archives/incoming/1/half": "x"}.Folder(t)
	serve(t, data)
	soon(t, "the sweep", func() bool { return len(leftovers(t, data)) == 0 })
	require.Equal(t, []string{filepath.Join(data, "archives", unknown)}, localArchives(t, data))
}

// restartedRun does steps 1 to 20 with a checkpoint after the tenth, fails, and does 11 to 30 a minute later.
func restartedRun() []byte {
	first, second := testkit.Sender{Source: "first"}, testkit.Sender{Source: "second"}
	first.Event("job_start", 0, "")
	first.Train(1, 10, 0, 0.1)
	first.Add("span", "checkpoint", 10, 12)
	first.Train(11, 10, 12, 0.1)
	first.Event("job_end", 22, `{"exit_code": 1}`)
	second.Event("job_start", 82, "")
	second.Train(11, 20, 82, 0.1)
	second.Sample("gpu_power_w", "node", 0, 90, 400)
	second.Event("job_end", 102, `{"exit_code": 0}`)
	return bytes.Join([][]byte{first.Take(), second.Take()}, nil)
}
