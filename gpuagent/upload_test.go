package main

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"stallwatch/internal/testkit"
)

// benchmark is a bundle in which P3's latency is a ratio of P1's.
func benchmark(ratio float64) testkit.Files {
	return testkit.Files{
		"P1/results.jsonl": testkit.Rows("P1", "chat", 0, nil, testkit.Around(10, 10)...),
		"P3/results.jsonl": testkit.Rows("P3", "chat", 200, nil, testkit.Around(10*ratio, 10)...),
	}
}

func (s *server) upload(path string, flags ...string) *process {
	return s.h.agent(append([]string{"upload", path, "--server", s.URL}, flags...)...)
}

type uploaded struct {
	Name, Status string
	Completed    int
	Tags         []string
	Groups       []struct{ Scenario string }
}

func (s *server) report(p *process) (report uploaded) {
	id, isLink := strings.CutPrefix(p.exits(0).out.String(), s.URL+"/r/")
	require.True(s.h, isLink, p.out.String())
	s.get("/api/v1/reports/"+strings.TrimSuffix(id, "\n"), &report)
	return report
}

func TestUploadTakesAFolderAnArchiveOrAFile(t *testing.T) {
	h := newHost(t)
	s := h.serve()
	folder := benchmark(1).Folder(t)
	report := s.report(s.upload(folder))
	assert.Equal(t, []any{filepath.Base(folder), "ready", 20}, []any{report.Name, report.Status, report.Completed})
	report = s.report(s.upload(testkit.Save(t, "b.zip", benchmark(2).Zip(t)), "--name", "a&b #1", "--tag", "branch=main", "--tag", "nightly"))
	assert.Equal(t, []string{"branch:main", "nightly"}, report.Tags)
	assert.Equal(t, []any{"a&b #1", 20}, []any{report.Name, report.Completed})
	report = s.report(s.upload(h.write("summarise.jsonl", `{"latency_s": 2}`+"\n")))
	assert.Equal(t, "summarise", report.Groups[0].Scenario)
}

func TestUploadOfTheSameContentIsTheSameReport(t *testing.T) {
	h := newHost(t)
	s := h.serve()
	files := benchmark(1)
	first := s.upload(files.Folder(t)).exits(0)
	files["P1/clip.MP4"], files["model.safetensors"] = "video", "weights"
	copied := files.Folder(t)
	require.NoError(t, os.Chtimes(filepath.Join(copied, "P1/results.jsonl"), time.Time{}, time.Unix(1e9, 0)))
	second := s.upload(copied).exits(0)
	assert.Equal(t, first.out.String(), second.out.String())
	assert.Contains(t, second.err.String(), "left out 2 files")
	assert.NotEqual(t, first.out.String(), s.upload(copied, "--all").exits(0).out.String())
}

func TestUploadRetries(t *testing.T) {
	h := newHost(t)
	s := h.serve()
	var calls atomic.Int32
	s.misbehave(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		switch calls.Add(1) {
		case 1:
			server.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		case 2, 4:
			http.Error(w, "", http.StatusBadGateway)
		default:
			server.ServeHTTP(w, r)
		}
	})
	assert.Equal(t, 20, s.report(s.upload(benchmark(1).Folder(t))).Completed)
	var list struct{ Reports []uploaded }
	s.get("/api/v1/reports", &list)
	assert.Len(t, list.Reports, 1)
}

func TestUploadFailures(t *testing.T) {
	h := newHost(t)
	s := h.serve()
	fails := func(want, path string, flags ...string) {
		p := s.upload(path, flags...).exits(2)
		assert.Contains(t, p.err.String(), want)
		assert.Empty(t, p.out.String())
	}
	good := benchmark(1).Folder(t)
	fails("notes.txt cannot be used", h.write("notes.txt", "nothing to see\n"))
	fails("is empty", h.write("empty", ""))
	fails("has no file", t.TempDir())
	fails("P9", good, "--baseline", "P9")
	s.misbehave(answering(401, `{"error": "who are you"}`))
	fails("who are you (set --token", good)
	s.misbehave(answering(200, "<html>"))
	fails("not as a Stallwatch server", good)
	s.misbehave(answering(503, ""))
	fails("503", good, "--retry-for", "0s")
}

func TestUploadGatesAsAnalyzeDoes(t *testing.T) {
	h := newHost(t)
	s := h.serve()
	failing := func(ratio float64) testkit.Files {
		files := benchmark(ratio)
		files["P3/results.jsonl"] += testkit.Rows("P3", "chat", 900, testkit.Row{"success": false}, 1)
		return files
	}
	for _, c := range []struct {
		files testkit.Files
		flags string
		want  int
	}{
		{benchmark(1.05), "--fail-on secondary", 0},
		{benchmark(1.15), "--fail-on primary", 0},
		{benchmark(1.15), "--fail-on secondary", 3},
		{benchmark(1.3), "--fail-on secondary", 3},
		{benchmark(1.3), "--fail-on primary --baseline P3", 0},
		{failing(1.3), "--fail-on primary", 3},
		{failing(1), "--fail-on primary", 1},
	} {
		folder, flags := c.files.Folder(t), append(strings.Fields(c.flags), "--format", "markdown")
		local := h.program(filepath.Join(scratch, "stallwatch"), append([]string{"analyze", folder}, flags...)...).exits(c.want)
		comment, link, _ := strings.Cut(s.upload(folder, flags...).exits(c.want).out.String(), "\n[Full report")
		assert.Equal(t, local.out.String(), comment)
		assert.Contains(t, link, s.URL+"/r/")
	}

	var report uploaded
	require.NoError(t, json.Unmarshal(s.upload(failing(1.3).Folder(t), "--format", "json").exits(0).out.Bytes(), &report))
	assert.Equal(t, 20, report.Completed)
	assert.True(t, strings.HasSuffix(s.upload(benchmark(1).Folder(t), "--baseline", "P3").exits(0).out.String(), "?baseline=P3\n"))
}
