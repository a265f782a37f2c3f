package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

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
		data := copyOf(t, release)
		opensWhole(t, release, data)
		succeed(t, "rebuild", "--data", data)
	}
}

func TestAKillDuringAnUpgradeLosesNothing(t *testing.T) {
	const release = "testdata/releases/0.1.0"
	random := rand.New(rand.NewPCG(5, 6))
	for range 8 {
		data := copyOf(t, release)
		// The log appears as the database is opened. The migrations, and then the new reading of its archive, take some milliseconds.
		for _, within := range []time.Duration{15 * time.Millisecond, 100 * time.Millisecond} {
			p := start(t, self, "--addr", "127.0.0.1:0", "--data", data)
			soon(t, "the database to open", func() bool {
				_, err := os.Stat(dataFlags{data}.databasePath() + "-wal")
				return err == nil
			})
			time.Sleep(time.Duration(random.Int64N(int64(within))))
			p.kill()
		}
		opensWhole(t, release, data)
	}
}

func copyOf(t *testing.T, release string) string {
	data := t.TempDir()
	require.NoError(t, os.CopyFS(data, os.DirFS(filepath.Join(release, "data"))))
	return data
}

// opensWhole serves a copy of a release's data folder, and holds it against what that release said.
func opensWhole(t *testing.T, release, data string) {
	var then frozen
	content, err := os.ReadFile(filepath.Join(release, "frozen.json"))
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(content, &then))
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
		assert.Empty(t, broken(path, reply, s.get(path)), release)
	}
	s.json(http.StatusOK, http.MethodPost, spansOf("restarted"), steps("later", 1))
	s.stop()
}

// mayChange are the fields that hold an address or a wording.
var mayChange = []string{"url", "text", "details", "message", "error", "evidence", "next", "notes", "cause_notes", "stage_note"}

// broken lists what a released reply said that today's no longer does. Objects may gain fields, and lists may gain entries.
func broken(place string, then, now any) []string {
	var holds bool
	switch then := then.(type) {
	case object:
		if fields, isObject := now.(object); isObject {
			return brokenFields(place, then, fields)
		}
	case []any:
		if entries, isList := now.([]any); isList {
			return brokenEntries(place, then, entries)
		}
	case float64:
		number, isNumber := now.(float64)
		holds = isNumber && math.Abs(number-then) <= 1e-9*max(1, math.Abs(then))
	default:
		holds = then == now
	}
	if holds {
		return nil
	}
	return []string{fmt.Sprintf("%s was %v, and is %v", place, then, now)}
}

func brokenFields(place string, then, now object) (problems []string) {
	for key, value := range then {
		current, isThere := now[key]
		if !isThere {
			problems = append(problems, place+"."+key+" is gone")
		} else if !slices.Contains(mayChange, key) {
			problems = append(problems, broken(place+"."+key, value, current)...)
		}
	}
	return problems
}

// brokenEntries looks for each released entry, in the released order. New entries may stand anywhere among them.
func brokenEntries(place string, then, now []any) []string {
	for i, entry := range then {
		place := fmt.Sprintf("%s[%d]", place, i)
		at := slices.IndexFunc(now, func(candidate any) bool { return len(broken(place, entry, candidate)) == 0 })
		switch {
		case at >= 0:
			now = now[at+1:]
		case len(now) == 0:
			return []string{place + " is gone"}
		default:
			return broken(place, entry, now[0]) // the entry in its place is the likeliest to be the changed one
		}
	}
	return nil
}

func TestAReplyMayGainButNotLoseOrChange(t *testing.T) {
	const mean, p95, added = `{"name": "mean", "value": 2}`, `{"name": "p95", "value": 3}`, `{"name": "p99", "value": 4}`
	reply := func(metrics ...string) (parsed any) {
		require.NoError(t, json.Unmarshal([]byte(`{"metrics": [`+strings.Join(metrics, ",")+`]}`), &parsed))
		return parsed
	}
	released := reply(mean, p95)
	for name, now := range map[string]any{
		"the same":         reply(mean, p95),
		"an entry is last": reply(mean, p95, added),
		"entries anywhere": reply(added, mean, added, p95),
		"a new field":      reply(mean, `{"name": "p95", "value": 3, "unit": "s"}`),
	} {
		assert.Empty(t, broken("", released, now), name)
	}
	for name, now := range map[string]any{
		"an entry is lost":     reply(mean),
		"an entry is replaced": reply(added, p95),
		"a value has changed":  reply(mean, `{"name": "p95", "value": 3.01}`, added),
		"a value is null":      reply(mean, `{"name": "p95", "value": null}`),
		"a field is lost":      reply(mean, `{"name": "p95"}`),
		"the order changed":    reply(p95, mean),
		"the list is null":     object{"metrics": nil},
	} {
		assert.NotEmpty(t, broken("", released, now), name)
	}
	assert.NotEmpty(t, broken("", reply(mean, mean), reply(mean, added)), "one of two equal entries is lost")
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
	s.json(http.StatusOK, http.MethodPut, reports+"/"+id+"/labels", []byte(`{"labels": [{"path": "P1/tokens.json", "scenario": "relabelled"}]}`))
	s.json(http.StatusUnprocessableEntity, http.MethodPost, reportsWaited, []byte("no bundle"))
	s.json(http.StatusOK, http.MethodPost, spansOf("restarted"), restartedRun())
	for _, shared := range []string{reports + "/" + id, "/api/v1/runs/restarted"} {
		then.SharedPages = append(then.SharedPages, "/s/"+s.json(http.StatusCreated, http.MethodPost, shared+"/shares", nil)["token"].(string))
	}
	for _, path := range []string{reports, reports + "/" + id, reports + "/" + id + "/labels", "/api/v1/history", reports + "/" + id + "?metric=p95&buckets=0,5,10", "/api/v1/runs/restarted", "/api/v1/runs/restarted/events", "/api/v1/runs/expired"} {
		then.Replies[path] = s.get(path)
	}
	then.Pages = []string{"/r/" + id, "/r/" + id + "/traces/0", perfettoOf(id), "/r/" + id + "/files/stage_log_extract.jsonl", "/history", "/usage", "/runs/restarted", "/runs/restarted/trace.json", "/runs/expired"}
	s.stop()

	succeed(t, "backup", filepath.Join(release, "data"), "--data", data)
	require.NoError(t, os.Remove(filepath.Join(release, "data", "lock")))
	content, err := json.Marshal(then)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(release, "frozen.json"), content, 0o666))
}
