package handlers_test

import (
	"bytes"
	"fmt"
	"mime/multipart"
	"net/http"
	"net/url"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/testkit"
)

func TestAnUploadIsAcknowledgedBeforeItIsAnalysed(t *testing.T) {
	s, bundle := newIdleSite(t), contention(12).Tar(t)
	first := s.json(http.StatusAccepted, http.MethodPost, "/api/v1/reports?filename=night.tar.gz", bundle)
	id := first["id"].(string)
	require.Subset(t, first, map[string]any{"status": "queued", "name": "night", "url": s.URL + "/r/" + id, "error": nil})
	require.Contains(t, s.get("/r/"+id), "Waiting for earlier uploads")
	require.Equal(t, http.StatusConflict, s.call(http.MethodGet, "/r/"+id+".md", nil).status)

	s.work()
	require.Subset(t, s.json(http.StatusOK, http.MethodPost, "/api/v1/reports?wait=1", bundle), map[string]any{"id": id, "status": "ready", "completed": 24.0})
	require.Contains(t, s.get("/r/"+id+"/progress"), `id="verdict"`)
	require.Contains(t, s.get("/metrics"), `stallwatch_reports{status="ready"} 1`)
}

func form(t *testing.T, fileNames ...string) (body []byte, contentType string) {
	var buffer bytes.Buffer
	w := multipart.NewWriter(&buffer)
	require.NoError(t, w.WriteField("name", "from a form"))
	for _, name := range fileNames {
		part, err := w.CreateFormFile("file", name)
		require.NoError(t, err)
		_, err = part.Write([]byte(`{"latency_s": 2}`))
		require.NoError(t, err)
	}
	require.NoError(t, w.Close())
	return buffer.Bytes(), w.FormDataContentType()
}

func TestMultipart(t *testing.T) {
	s := newSite(t)
	body, contentType := form(t, "chat.jsonl")
	report := s.json(http.StatusCreated, http.MethodPost, "/api/v1/reports?wait=1", body, "Content-Type", contentType)
	require.Subset(t, report, map[string]any{"name": "from a form", "scenarios": []any{"chat"}})
	require.Contains(t, s.call(http.MethodPost, "/reports", body, "Content-Type", contentType).body, "completed 1 request on chat")
	require.Contains(t, s.json(http.StatusBadRequest, http.MethodPost, "/api/v1/reports", body[:len(body)-20], "Content-Type", contentType)["error"], "did not arrive whole")

	for want, names := range map[string][]string{`no field "file"`: nil, "more than one file": {"a", "b"}} {
		body, contentType := form(t, names...)
		require.Contains(t, s.json(http.StatusBadRequest, http.MethodPost, "/api/v1/reports", body, "Content-Type", contentType)["error"], want)
	}
}

func TestRefusals(t *testing.T) {
	s := newSite(t)
	id := s.upload(contention(2), "")
	s.app.MaxUpload = 2000
	for _, c := range []struct {
		status       int
		method, path string
		body         []byte
		says         string
	}{
		{422, "POST", "/api/v1/reports", nil, "empty"},
		{422, "POST", "/api/v1/reports?wait=1", []byte("hello"), "no request rows"},
		{422, "POST", "/api/v1/reports?wait=1", []byte("hello"), "no request rows"},
		{422, "POST", "/api/v1/reports?wait=1", contention(12).Tar(t)[:1500], "cut short"},
		{413, "POST", "/api/v1/reports", make([]byte, 2001), "--max-upload"},
		{400, "GET", "/api/v1/reports/" + id + "?baseline=P9", nil, `no deployment "P9"`},
		{400, "GET", "/api/v1/reports?page=0", nil, "page"},
		{404, "GET", "/api/v1/reports/none", nil, "no such report"},
		{404, "GET", "/api/v1/other", nil, "nothing"},
		{405, "PUT", "/api/v1/reports", nil, "PUT"},
	} {
		require.Contains(t, s.json(c.status, c.method, c.path, c.body)["error"], c.says)
	}
	left, err := filepath.Glob(s.data + "/archives/incoming/*")
	require.NoError(t, err)
	require.Empty(t, left)
}

func TestOtherSitesAreRefused(t *testing.T) {
	s := newSite(t)
	for host, want := range map[string]int{"localhost:1": 200, "[::1]:1": 200, "a.localhost": 200, "other.example": 403, "127.0.0.1.example": 403} {
		require.Equal(t, want, s.call(http.MethodGet, "/", nil, "Host", host).status, host)
	}
	require.Equal(t, http.StatusForbidden, s.call(http.MethodPost, "/sample", nil, "Sec-Fetch-Site", "same-site").status)
	require.Equal(t, http.StatusForbidden, s.call(http.MethodPost, "/sample", nil, "Origin", "http://other.example").status)
	require.Contains(t, s.call(http.MethodGet, "/", nil).header.Get("Content-Security-Policy"), "default-src 'none'")
}

func TestListSearchAndDelete(t *testing.T) {
	s := newSite(t)
	var ids []string
	for i, name := range []string{"Größe 1000", "100% fp8"} {
		ids = append(ids, s.upload(contention(i+2), "&name="+url.QueryEscape(name)))
	}
	found := func(query string) (listed []string) {
		for _, entry := range s.json(http.StatusOK, http.MethodGet, "/api/v1/reports?q="+url.QueryEscape(query), nil)["reports"].([]any) {
			listed = append(listed, entry.(map[string]any)["id"].(string))
		}
		return listed
	}
	require.Equal(t, []string{ids[1], ids[0]}, found(""))
	require.Equal(t, ids[:1], found("GRÖSSE"))
	require.Equal(t, ids[1:], found("100%"))

	require.Equal(t, http.StatusNoContent, s.call(http.MethodDelete, "/api/v1/reports/"+ids[0], nil).status)
	require.Equal(t, http.StatusNotFound, s.call(http.MethodGet, "/r/"+ids[0], nil).status)
	archives, err := filepath.Glob(s.data + "/archives/????????????????*")
	require.NoError(t, err)
	require.Len(t, archives, 1)
}

func TestManyUploadsAtOnceFillTwoPages(t *testing.T) {
	s := newSite(t)
	var senders sync.WaitGroup
	for i := range 60 {
		senders.Go(func() { s.upload(testkit.Files{"r.jsonl": fmt.Sprintf(`{"latency_s": %d}`, i)}, "") })
	}
	senders.Wait()
	require.EqualValues(t, 2, s.json(http.StatusOK, http.MethodGet, "/api/v1/reports", nil)["next_page"])
	last := s.json(http.StatusOK, http.MethodGet, "/api/v1/reports?page=2", nil)
	require.Len(t, last["reports"], 10)
	require.Nil(t, last["next_page"])
}
