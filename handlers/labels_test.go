package handlers_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"stallwatch/internal/auth"
	"stallwatch/internal/testkit"
)

func labelsOf(id string) string { return "/api/v1/reports/" + id + "/labels" }

func (s *site) report(id string) map[string]any {
	return s.json(http.StatusOK, http.MethodGet, "/api/v1/reports/"+id, nil)
}

func verdictOf(report map[string]any) any { return report["verdict"].(map[string]any)["text"] }

// mislabelled has a slower deployment whose rows name another scenario, so that nothing is compared.
func mislabelled() testkit.Files {
	return testkit.Files{
		"P1/results.jsonl": testkit.Rows("P1", "chat", 0, nil, testkit.Around(10, 12)...),
		"P3/results.jsonl": testkit.Rows("P3", "chta", 0, nil, testkit.Around(13.4, 12)...),
	}
}

func TestBadLabelsChangeNothing(t *testing.T) {
	s := newSite(t)
	files := mislabelled()
	files["stallwatch.json"] = `{"labels": [{"path": "P1", "model": "m"}]}`
	id := s.upload(files, "")
	const good = `{"path": "P3", "scenario": "chat", "overrides": true}`
	before := s.json(http.StatusOK, http.MethodPut, labelsOf(id), []byte(`{"labels": [`+good+`]}`))
	require.Contains(t, verdictOf(before), "P3 is 34% slower than P1")
	many := func(n int) string { return `{"labels": [` + strings.Repeat(good+",", n-1) + good + `]}` }
	for _, bad := range []struct {
		status     int
		body, says string
	}{
		{400, ``, `only "labels"`},
		{400, `{"labels": null}`, `only "labels"`},
		{400, `{"labels": [], "name": []}`, `only "labels"`},
		{400, `{"labels": [null]}`, "label 1 is refused: a label needs a path"},
		{400, `{"labels": [{"path": "P3", "rate": -1}]}`, `"rate" in label 1 is refused`},
		{400, `{"labels": [{"path": "P3", "senario": "chat"}]}`, "the fields are"},
		{400, `{"labels": [` + good + `, {"path": "P4", "rate": 1}]}`, `"P4" matches no file`},
		{422, `{"labels": [{"path": ".", "leave_out": true}]}`, "leave out every request"},
		{413, many(1001), "1,000 labels"},
		{413, many(1000), "with those of its bundle"},
		{413, many(1) + strings.Repeat(" ", 1<<20), "1 MiB"},
	} {
		require.Contains(t, s.json(bad.status, http.MethodPut, labelsOf(id), []byte(bad.body))["error"], bad.says)
	}
	require.Equal(t, before, s.report(id))
	require.JSONEq(t, `{"labels": [`+good+`]}`, s.get(labelsOf(id)))
	require.NotContains(t, verdictOf(s.json(http.StatusOK, http.MethodPut, labelsOf(id), []byte(`{"labels": []}`))), "slower")
	s.json(http.StatusNotFound, http.MethodGet, labelsOf("none"), nil)

	require.NoError(t, s.app.DB.ExpireArchive(t.Context(), id))
	s.json(http.StatusGone, http.MethodPut, labelsOf(id), []byte(many(1)))
	require.Contains(t, s.get("/r/"+id), "Upload the same file to relabel it")
}

func TestWritersAtOnceKeepEachOthersLabels(t *testing.T) {
	s := newSite(t)
	id := s.upload(mislabelled(), "")
	var writers sync.WaitGroup
	for i := range 6 {
		writers.Go(func() {
			form := url.Values{"path": {"P3"}, "repeat": {fmt.Sprint(i)}}.Encode()
			added := s.call(http.MethodPost, "/r/"+id+"/labels", []byte(form), "Content-Type", "application/x-www-form-urlencoded", "HX-Request", "true")
			assert.Equal(t, http.StatusNoContent, added.status)
		})
		writers.Go(func() {
			entry, err := s.app.DB.Entry(t.Context(), id)
			assert.NoError(t, err)
			assert.NoError(t, s.app.Queue.Rebuild(t.Context(), entry))
		})
	}
	writers.Wait()
	require.Len(t, s.report(id)["labels"], 6)
}

func TestOnlyAWriterIsOfferedRelabelling(t *testing.T) {
	s := newSite(t)
	id := s.upload(mislabelled(), "")
	require.Equal(t, "/r/"+id+"#sources", s.form("/r/"+id+"/labels", url.Values{"path": {"P3"}, "scenario": {"<b>chat"}}).header.Get("Location"))
	share := s.json(http.StatusCreated, http.MethodPost, "/api/v1/reports/"+id+"/shares", nil)["token"].(string)
	writer := bearer(s.token("w", auth.Writer))
	require.Contains(t, s.get("/r/"+id, writer...), "scenario &lt;b&gt;chat")
	reader := bearer(s.token("r", auth.Reader))
	for _, page := range []string{s.get("/r/"+id, reader...), s.get("/s/" + share), s.get("/r/"+id+".html", writer...)} {
		require.Contains(t, page, "read with 1 label")
		require.NotContains(t, page, `#relabel"`)
		require.NotContains(t, page, "/labels")
	}
	require.Contains(t, s.get("/r/"+id, reader...), "/stallwatch.json")
}

func numberedRuns() testkit.Files {
	unnamed := testkit.Row{"deployment": nil}
	return testkit.Files{
		"run1/r.jsonl": testkit.Rows("", "chat", 0, unnamed, testkit.Around(10, 12)...),
		"run2/r.jsonl": testkit.Rows("", "chat", 200, unnamed, testkit.Around(13.4, 12)...),
	}
}

func TestAnUploadsBaselineMakesDeploymentsOfNumberedFolders(t *testing.T) {
	const compared = "run2 is 34% slower than run1"
	s := newSite(t)
	require.Contains(t, verdictOf(s.report(s.upload(numberedRuns(), "&baseline=run1"))), compared)

	s = newSite(t)
	id := s.upload(numberedRuns(), "")
	require.Len(t, s.report(id)["deployments"], 1)
	require.Contains(t, verdictOf(s.json(http.StatusOK, http.MethodPost, "/api/v1/reports?wait=1&baseline=run1", numberedRuns().Tar(t))), compared)
	s.json(http.StatusBadRequest, http.MethodPost, "/api/v1/reports?wait=1&baseline=run9", numberedRuns().Tar(t))
	require.Contains(t, verdictOf(s.report(id)), compared)
}

func TestBrowserRelabel(t *testing.T) {
	s := newSite(t)
	b := newTab(t, s.URL+"/r/"+s.upload(mislabelled(), "")+"?baseline=P3")
	b.run("window.samePage = true; window.confirm = () => true")
	b.click("#sources tr:nth-child(2) a")
	b.until(`document.querySelector("#relabel [name=path]").value == "P3/results.jsonl"`)
	b.typeIn("#relabel [name=scenario]", "chat")
	b.typeIn("#relabel [name=rate]", "fast\r")
	b.shows("#relabel", "must be a positive number")
	b.expectError("400")
	b.typeIn("#relabel [name=rate]", "\b\b\b\b\r")
	b.shows("#verdict", "P1 is 25% faster than P3")
	b.shows("#labels", "scenario chat")
	require.Empty(t, b.value("#relabel [name=scenario]"))

	// The view's baseline ceases to exist.
	b.mayFail.Store(true)
	b.typeIn("#relabel [name=deployment]", "shared\r")
	b.shows("#verdict", "shared is 34% slower than P1")
	b.until(`!location.search.includes("baseline")`)
	b.click("#labels li:last-child button")
	b.shows("#verdict", "P3 is 34% slower than P1")
	b.until("window.samePage")
}
