package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"stallwatch/internal/testkit"
)

var lasting = regexp.MustCompile(`^(\.|lock|stallwatch\.db(-wal|-shm)?|archives(/incoming|/doubts|/reserve|/owner|/[0-9a-f]{64})?)$`)

// leftovers lists what a data folder holds only while it works.
func leftovers(t *testing.T, data string) (paths []string) {
	require.NoError(t, fs.WalkDir(os.DirFS(data), ".", func(path string, _ fs.DirEntry, _ error) error {
		if !lasting.MatchString(path) {
			paths = append(paths, path)
		}
		return nil
	}))
	return paths
}

func localArchives(t *testing.T, data string) []string {
	paths, err := filepath.Glob(filepath.Join(data, "archives", "????????????????*"))
	require.NoError(t, err)
	return paths
}

// ledger is what a server has acknowledged. Each sender has its own fields.
type ledger struct {
	uploads int
	kept    map[string]int // requests, by report
	deleted []string

	sender  testkit.Sender
	steps   int
	unacked []byte
}

// upload sends one bundle, and deletes every other one again.
func (l *ledger) upload(s *server) bool {
	l.uploads++
	status, body, err := s.try(s.t.Context(), http.MethodPost, reports, bytes.NewReader(traced(s.t, l.uploads)))
	var reply struct{ ID string }
	if err != nil || !assert.Equal(s.t, http.StatusAccepted, status) || !assert.NoError(s.t, json.Unmarshal(body, &reply)) {
		return false
	}
	if l.uploads%2 == 0 {
		l.kept[reply.ID] = l.uploads
		return true
	}
	if status, _, err = s.try(s.t.Context(), http.MethodDelete, reports+"/"+reply.ID, nil); err == nil && assert.Equal(s.t, http.StatusNoContent, status) {
		l.deleted = append(l.deleted, reply.ID)
	}
	return err == nil
}

// post sends ten steps, and like an agent repeats only a post that got no answer.
func (l *ledger) post(s *server) bool {
	if l.unacked == nil {
		l.sender.Steps(l.steps+1, 10, float64(l.steps))
		l.steps, l.unacked = l.steps+10, l.sender.Take()
	}
	status, _, err := s.try(s.t.Context(), http.MethodPost, spansOf("r"), bytes.NewReader(l.unacked))
	if err != nil || !assert.Equal(s.t, http.StatusOK, status) {
		return false
	}
	l.unacked = nil
	return true
}

func TestAHundredKillsLoseNothingAcknowledged(t *testing.T) {
	data, temporary, random := t.TempDir(), t.TempDir(), rand.New(rand.NewPCG(1, 2))
	t.Setenv("TMPDIR", temporary)
	l := &ledger{kept: map[string]int{}, sender: testkit.Sender{Source: "trainer"}}
	for kill := range 100 {
		s := serve(t, data)
		if kill%10 == 0 { // so that a slow machine too has something to lose
			require.True(t, l.post(s) && l.upload(s) && l.upload(s))
		}
		lead := time.Duration(random.IntN(40_000)) * time.Microsecond
		var senders sync.WaitGroup
		senders.Go(func() {
			for l.post(s) {
				continue
			}
		})
		senders.Go(func() {
			time.Sleep(lead)
			for l.upload(s) {
				continue
			}
		})
		time.Sleep(lead + time.Duration(random.IntN(15_000))*time.Microsecond)
		s.kill()
		senders.Wait()
	}

	s := serve(t, data)
	require.True(t, l.post(s))
	run := s.get("/api/v1/runs/r")
	require.Equal(t, []any{float64(l.steps), float64(l.steps), 1.0}, []any{run["step_count"], run["records"], run["goodput"]})
	for id, requests := range l.kept {
		report := s.analysed(id)
		require.EqualValues(t, requests, report["completed"], report["error"])
	}
	for _, id := range l.deleted {
		s.text(http.StatusNotFound, http.MethodGet, reports+"/"+id, nil)
	}
	// An upload whose answer was lost may be there too, but then it is whole.
	soon(t, "the queue to empty", func() bool {
		return !regexp.MustCompile(`"(queued|processing)"} [1-9]`).MatchString(s.page("/metrics"))
	})
	soon(t, "temporary files to go", func() bool { return len(leftovers(t, data)) == 0 })
	require.Contains(t, s.page("/metrics"), fmt.Sprintf("{status=\"ready\"} %d\n", len(localArchives(t, data))))
	require.Contains(t, s.page("/metrics"), "{status=\"failed\"} 0\n")
	s.stop()
	strays, _ := os.ReadDir(temporary)
	require.Empty(t, strays)
	succeed(t, "backup", t.TempDir(), "--data", data) // which checks each archive's hash, and reads every table
	t.Logf("%d reports kept, %d deleted, %d steps", len(l.kept), len(l.deleted), l.steps)
}

// fakeNsys is a converter that runs a script. Its parent is the bundle's reader.
func fakeNsys(t *testing.T, script string) (flag string, bundle []byte) {
	path := filepath.Join(t.TempDir(), "nsys")
	require.NoError(t, os.WriteFile(path, []byte("#!/bin/sh\n"+script+"\n"), 0o700))
	return "--nsys=" + path, testkit.Files{"results.jsonl": `{"latency_s": 1}`, "a.nsys-rep": "NVIDIA Tegra Profiler Report\x00"}.Tar(t)
}

func TestABundleThatKillsOrHangsItsReaderFailsAlone(t *testing.T) {
	for script, want := range map[string]string{
		"kill -KILL $PPID": "the process that read it died (signal: killed)",
		"kill -SEGV $PPID": "the process that read it died (exit status 2)",
		"exec sleep 600":   "takes longer than the limit of 5s (--max-time)",
	} {
		data := t.TempDir()
		nsys, bundle := fakeNsys(t, script)
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			s := serve(t, data, nsys, "--max-time=5s")
			id := s.json(http.StatusAccepted, http.MethodPost, reports, bundle)["id"].(string)
			s.upload(traced(t, 2))
			require.Contains(t, s.analysed(id)["error"], want)
			soon(t, "temporary files to go", func() bool { return len(leftovers(t, data)) == 0 })
			s.stop()
			require.Equal(t, "failed", serve(t, data, nsys).get(reports + "/" + id)["status"])
		})
	}
}

func TestABundleDuringWhichTheServerKeepsDyingIsGivenUp(t *testing.T) {
	data := t.TempDir()
	nsys, bundle := fakeNsys(t, "exec sleep 600")
	s := serve(t, data, nsys)
	id := s.json(http.StatusAccepted, http.MethodPost, reports, bundle)["id"].(string)
	s.kill()
	alter(t, data, "UPDATE reports SET attempts = 3")
	require.Contains(t, serve(t, data, nsys).analysed(id)["error"], "the server died 3 times while reading it")
}
