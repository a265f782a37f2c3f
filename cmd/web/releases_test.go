package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"stallwatch/internal/testkit"
)

var freeze = flag.String("freeze", "", "add a data folder in today's formats to testdata/releases, under this name")

// frozen is what a release said of its data folder, which is generated. Neither is ever edited.
type frozen struct {
	Token string
	// Replies are JSON, by route. Pages must open, and SharedPages must without a token.
	Replies            map[string]any
	Pages, SharedPages []string
}

func TestEveryReleasesDataFolderOpensWhole(t *testing.T) {
	if *freeze != "" {
		freezeFolder(t, filepath.Join("testdata", "releases", *freeze))
	}
	releases, _ := filepath.Glob("testdata/releases/*")
	require.NotEmpty(t, releases)
	for _, release := range releases {
		var then frozen
		content, err := os.ReadFile(filepath.Join(release, "frozen.json"))
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(content, &then))
		data := t.TempDir()
		require.NoError(t, os.CopyFS(data, os.DirFS(filepath.Join(release, "data"))))

		s := serve(t, data)
		s.text(http.StatusUnauthorized, http.MethodGet, reports, nil)
		for _, path := range then.SharedPages {
			s.page(path)
		}
		s.token = then.Token
		for _, path := range then.Pages {
			s.page(path)
		}
		for path, reply := range then.Replies {
			stillHolds(t, release+" "+path, reply, s.get(path))
		}
		s.json(http.StatusOK, http.MethodPost, spansOf("restarted"), steps("later", 1))
		succeed(t, "rebuild", "--data", data)
	}
}

// mayChange are the fields that hold an address or a wording.
var mayChange = []string{"url", "text", "details", "message", "error", "evidence", "next", "notes", "cause_notes", "stage_note"}

// stillHolds lets objects gain fields.
func stillHolds(t *testing.T, place string, then, now any) {
	switch then := then.(type) {
	case object:
		fields, _ := now.(object)
		for key, value := range then {
			if assert.Contains(t, fields, key, place) && !slices.Contains(mayChange, key) {
				stillHolds(t, place+"."+key, value, fields[key])
			}
		}
	case []any:
		if items, _ := now.([]any); assert.Len(t, items, len(then), place) {
			for i := range then {
				stillHolds(t, fmt.Sprintf("%s[%d]", place, i), then[i], items[i])
			}
		}
	case float64:
		assert.InDelta(t, then, now, 1e-9*max(1, then, -then), place)
	default:
		assert.Equal(t, then, now, place)
	}
}

func freezeFolder(t *testing.T, release string) {
	require.NoDirExists(t, release)
	data := t.TempDir()
	then := frozen{Token: strings.TrimSpace(succeed(t, "token", "create", "fixture", "--role=admin", "--data", data)), Replies: map[string]any{}}
	s := serve(t, data)
	s.token = then.Token
	s.json(http.StatusOK, http.MethodPost, spansOf("expired"), restartedRun())
	s.stop()
	alter(t, data, "UPDATE runs SET contact_ms = contact_ms - 2 * 86400000")
	s = serve(t, data, "--keep-spans=1d")
	s.token = then.Token
	s.await("records expired")

	id := s.upload(testkit.Files{
		"P1/results.jsonl": testkit.Rows("P1", "chat", 0, nil, testkit.Around(2, 6)...) + "not a row\n",
		"P3/results.jsonl": testkit.Rows("P3", "chat", 60, testkit.Row{"instance": 1}, testkit.Around(3, 6)...),
		"P1/trace.json":    testkit.Profile(0.6, 0.2, 0.1, 0.1), "P3/trace.json": testkit.Profile(0.6, 0.7, 0.1, 0.1),
		"P1/server.log": "stage=denoise time_s=1.5\n", "P3/server.log": "stage=denoise time_s=2.4\n",
		"P3/gpu.csv":     "index, utilization.gpu [%], power.draw [W]\n0, 90 %, 400 W\n",
		"P1/tokens.json": testkit.VLLM(0.1, 0.01, true), "clips.csv": "clip,duration\na,3\nb,5.5\n",
	}.Tar(t))
	s.json(http.StatusOK, http.MethodPatch, reports+"/"+id, []byte(`{"name": "Generated", "tags": ["branch:main"], "note": "Kept."}`))
	s.json(http.StatusUnprocessableEntity, http.MethodPost, reportsWaited, []byte("no bundle"))
	s.json(http.StatusOK, http.MethodPost, spansOf("restarted"), restartedRun())
	for _, shared := range []string{reports + "/" + id, "/api/v1/runs/restarted"} {
		then.SharedPages = append(then.SharedPages, "/s/"+s.json(http.StatusCreated, http.MethodPost, shared+"/shares", nil)["token"].(string))
	}
	for _, path := range []string{reports, reports + "/" + id, reports + "/" + id + "?metric=p95&buckets=0,5,10", "/api/v1/runs/restarted", "/api/v1/runs/restarted/events", "/api/v1/runs/expired"} {
		then.Replies[path] = s.get(path)
	}
	then.Pages = []string{"/r/" + id, "/r/" + id + "/traces/0", perfettoOf(id), "/r/" + id + "/files/stage_log_extract.jsonl", "/history", "/runs/restarted", "/runs/restarted/trace.json", "/runs/expired"}
	s.stop()

	succeed(t, "backup", filepath.Join(release, "data"), "--data", data)
	require.NoError(t, os.Remove(filepath.Join(release, "data", "lock")))
	content, err := json.Marshal(then)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(release, "frozen.json"), content, 0o666))
}
