package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/testkit"
)

func labelsOf(id string) string { return reports + "/" + id + "/labels" }

func TestDownloadedLabelsGiveTheSameReport(t *testing.T) {
	const labels = `{"labels": [
		{"path": "run1", "deployment": "alone", "overrides": true},
		{"path": "run2/a [old].jsonl", "leave_out": true},
		{"path": "*.json", "rate": 0, "leave_out": true},
		{"path": "run2/sweep.json", "part": 2, "concurrency": 8, "leave_out": false}]}`
	unnamed := testkit.Row{"deployment": nil}
	s := serve(t, t.TempDir())
	for _, c := range []struct{ top, own, query string }{
		{query: "&baseline=run1"},
		{top: "night/", query: "&baseline=run1"},
		{top: "night/", own: `{"name": "n", "baseline": "run1", "labels": [{"path": "run2", "deployment": "shared"}]}`},
	} {
		files := testkit.Files{
			c.top + "run1/a.jsonl":       testkit.Rows("", "chat", 0, unnamed, testkit.Around(2, 6)...),
			c.top + "run1/server.log":    "stage=denoise time_s=1.5\n",
			c.top + "run2/a.jsonl":       testkit.Rows("", "chat", 50, unnamed, testkit.Around(3, 6)...),
			c.top + "run2/a [old].jsonl": testkit.Rows("", "chat", 90, unnamed, 60),
			c.top + "run2/sweep.json":    testkit.Served(4, 1, nil) + testkit.Served(4, 2, testkit.Row{"request_rate": 5}),
		}
		if c.own != "" {
			files[c.top+"stallwatch.json"] = c.own
		}
		id := s.json(http.StatusCreated, http.MethodPost, reportsWaited+c.query, files.Tar(t))["id"].(string)
		relabelled := s.json(http.StatusOK, http.MethodPut, labelsOf(id), []byte(labels))
		require.Contains(t, relabelled["verdict"].(object)["text"], "50% slower than alone", c)
		require.Subset(t, relabelled["sources"].([]any)[4], object{"left_out": nil, "load": object{"concurrency": 8.0, "rate": nil}}, c)

		files[c.top+"stallwatch.json"] = s.page("/r/" + id + "/stallwatch.json")
		var analysed object
		require.NoError(t, json.Unmarshal([]byte(succeed(t, "analyze", testkit.Save(t, "b.tar", files.Tar(t)), "--format", "json")), &analysed))
		uploaded := s.get(reports + "/" + s.upload(files.Tar(t)))
		for field, value := range analysed {
			if field != "files" && field != "file_count" { // these list stallwatch.json itself
				require.Equal(t, relabelled[field], value, "%s of %v", field, c)
				require.Equal(t, relabelled[field], uploaded[field], "%s of %v", field, c)
			}
		}
	}
}

func TestAKillLeavesARelabellingWholeOrUndone(t *testing.T) {
	data := t.TempDir()
	s := serve(t, data)
	id := s.upload(traced(t, 200))
	renaming := func(n int) string {
		return fmt.Sprintf(`{"labels": [{"path": ".", "deployment": "name%d", "overrides": true}]}`, n)
	}
	acknowledged := 0
	for range 10 {
		s.json(http.StatusOK, http.MethodPut, labelsOf(id), []byte(renaming(acknowledged)))
		refused := make(chan struct{})
		go func() {
			defer close(refused)
			for {
				status, _, err := s.try(t.Context(), http.MethodPut, labelsOf(id), strings.NewReader(renaming(acknowledged+1)))
				if err != nil || status != http.StatusOK {
					return
				}
				acknowledged++
			}
		}()
		time.Sleep(rand.N(150 * time.Millisecond))
		s.kill()
		<-refused

		s = serve(t, data)
		name := s.get(labelsOf(id))["labels"].([]any)[0].(object)["deployment"].(string)
		require.Contains(t, []string{fmt.Sprint("name", acknowledged), fmt.Sprint("name", acknowledged+1)}, name)
		report := s.get(reports + "/" + id)
		require.Equal(t, name, report["groups"].([]any)[0].(object)["deployment"])
		require.Equal(t, name, report["traces"].([]any)[0].(object)["deployment"])
		require.Contains(t, s.page("/"), name+" ", "the list's verdict")
	}
	soon(t, "the scratch files to go", func() bool { return leftovers(t, data) == nil })
}

func TestAReportOfTheFirstReleaseGainsTheNewFields(t *testing.T) {
	const release = "testdata/releases/0.1.0/"
	var then frozen
	content, err := os.ReadFile(release + "frozen.json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(content, &then))
	id := strings.TrimPrefix(then.Pages[0], "/r/")
	route := reports + "/" + id
	data := t.TempDir()
	require.NoError(t, os.CopyFS(data, os.DirFS(release+"data")))
	start := func() *server {
		s := serve(t, data)
		s.token = then.Token
		return s
	}

	// While its archive counts as expired, a server cannot rebuild it by itself.
	alter(t, data, "UPDATE reports SET archived_ms = NULL")
	s := start()
	old := s.get(route)
	require.Empty(t, broken(route, then.Replies[route], old))
	require.Empty(t, old["sources"])
	s.page("/r/" + id)
	s.text(http.StatusConflict, http.MethodGet, "/r/"+id+"/stallwatch.json", nil)
	s.stop()

	alter(t, data, "UPDATE reports SET archived_ms = created_ms")
	require.Equal(t, id+"\n", succeed(t, "rebuild", "--data", data))
	s = start()
	rebuilt := s.get(route)
	require.NotContains(t, s.log(), "rebuilt", "the command has done it, and not the server")
	require.Empty(t, broken(route, then.Replies[route], rebuilt))
	require.Len(t, rebuilt["sources"], 3)
	tokens := rebuilt["groups"].([]any)[1].(object)
	require.Equal(t, "P1/tokens.json", tokens["runs"].([]any)[0].(object)["path"])
	require.NotNil(t, tokens["output_tokens_mean"])
	require.Nil(t, old["groups"].([]any)[1].(object)["output_tokens_mean"])

	relabelled := s.json(http.StatusOK, http.MethodPut, labelsOf(id), []byte(`{"labels": [{"path": "P3", "deployment": "shared", "overrides": true}]}`))
	require.Contains(t, relabelled["verdict"].(object)["text"], "shared is 50% slower")
	require.Equal(t, "Generated", relabelled["name"])
	succeed(t, "rebuild", "--data", data)
	require.Equal(t, relabelled, s.get(route))
}
