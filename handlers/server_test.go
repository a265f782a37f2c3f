package handlers_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"stallwatch/db"
	"stallwatch/handlers"
	"stallwatch/internal/auth"
	"stallwatch/internal/testkit"
	"stallwatch/internal/training/profiles"
	"stallwatch/internal/training/runs"
	"stallwatch/internal/upload/blob"
	"stallwatch/internal/upload/ingest"
)

// site is the whole application on loopback, with a real database and queue.
type site struct {
	*httptest.Server
	app  *handlers.Server
	t    testing.TB
	data string
}

// newIdleSite has no workers until work is called, so uploads stay queued.
func newIdleSite(t testing.TB) *site {
	data := t.TempDir()
	store, err := db.Open(t.Context(), filepath.Join(data, "s.db"))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	blobs, err := blob.Open(filepath.Join(data, "archives"))
	require.NoError(t, err)
	log := slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	app := &handlers.Server{DB: store, Queue: ingest.New(store, blobs, log), Runs: runs.New(store, log), Gate: auth.NewGate(store), Log: log, MaxUpload: 1 << 30}
	app.Profiles = profiles.New(store, app.Runs, app.SubmitProfile, log)
	server := httptest.NewServer(app.Routes())
	t.Cleanup(server.Close)
	return &site{server, app, t, data}
}

func (s *site) work() {
	ctx, stop := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- s.app.Queue.Run(ctx, 2) }()
	s.t.Cleanup(func() { stop(); require.NoError(s.t, <-done) })
}

func newSite(t testing.TB) *site {
	s := newIdleSite(t)
	s.work()
	return s
}

type reply struct {
	status int
	header http.Header
	body   string
}

// call takes headers as pairs of name and value.
func (s *site) call(method, path string, body []byte, headers ...string) reply {
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.URL+path, bytes.NewReader(body))
	require.NoError(s.t, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := s.Client().Do(request)
	require.NoError(s.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(s.t, err)
	return reply{response.StatusCode, response.Header, string(text)}
}

// get expects 200.
func (s *site) get(path string, headers ...string) string {
	r := s.call(http.MethodGet, path, nil, headers...)
	require.Equal(s.t, http.StatusOK, r.status, r.body)
	return r.body
}

func (s *site) json(status int, method, path string, body []byte, headers ...string) (object map[string]any) {
	r := s.call(method, path, body, headers...)
	require.Equal(s.t, status, r.status, r.body)
	require.NoError(s.t, json.Unmarshal([]byte(r.body), &object))
	return object
}

// upload returns the id of a ready report.
func (s *site) upload(files testkit.Files, query string) string {
	return s.json(http.StatusCreated, http.MethodPost, "/api/v1/reports?wait=1"+query, files.Tar(s.t))["id"].(string)
}

func contention(n int) testkit.Files {
	return testkit.Files{
		"P1/results.jsonl": testkit.Rows("P1_single", "t2v", 0, nil, testkit.Around(10, n)...),
		"P3/results.jsonl": testkit.Rows("P3_four", "t2v", 0, nil, testkit.Around(13.4, n)...),
		"P1/server.log":    "stage=denoise time_s=8\n",
	}
}
