package main

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"stallwatch/internal/testkit"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// onSmallDisk starts a server whose disk can be filled and freed. That is a tmpfs in a mount
// namespace of its own. Where those are forbidden, a limit on the size of its files stands in.
func onSmallDisk(t *testing.T) (s *server, data string, setFull func(bool)) {
	folder := t.TempDir()
	wrapper := []string{"unshare", "-Urm", "sh", "-c", `mount -t tmpfs -o size=4m tmpfs "$0" && exec "$@"`, folder}
	if exec.CommandContext(t.Context(), wrapper[0], append(wrapper[1:], "true")...).Run() != nil {
		t.Log("no tmpfs can be mounted, so RLIMIT_FSIZE stands in")
		s = serve(t, folder)
		return s, folder, func(full bool) {
			s.limitFiles(map[bool]uint64{true: 4096, false: unix.RLIM_INFINITY}[full])
		}
	}
	s = serveUnder(t, wrapper, folder+"/data")
	disk := fmt.Sprintf("/proc/%d/root%s", s.Process.Pid, folder)
	return s, disk + "/data", func(full bool) {
		if full {
			require.ErrorIs(t, os.WriteFile(disk+"/filler", make([]byte, 4<<20), 0o600), syscall.ENOSPC)
		} else {
			require.NoError(t, os.Remove(disk+"/filler"))
		}
	}
}

func TestAFullDiskIsSaidAndHarmsNothing(t *testing.T) {
	s, data, setFull := onSmallDisk(t)
	s.token = strings.TrimSpace(s.json(http.StatusCreated, http.MethodPost, "/api/v1/tokens", []byte(`{"name": "a", "role": "admin"}`))["token"].(string))
	kept, large := s.upload(traced(t, 4)), s.upload(traced(t, 2000))
	s.json(http.StatusOK, http.MethodPost, spansOf("r"), steps("a", 10))
	s.token = s.json(http.StatusCreated, http.MethodPost, "/api/v1/tokens", []byte(`{"name": "unused", "role": "writer"}`))["token"].(string)

	setFull(true)
	require.Contains(t, s.json(http.StatusInsufficientStorage, http.MethodPost, reports, traced(t, 6))["error"], "the server's disk is")
	status, reply, err := s.try(t.Context(), http.MethodPost, reports, io.MultiReader(bytes.NewReader(traced(t, 6)))) // of no stated length
	require.NoError(t, err)
	require.Equal(t, http.StatusInsufficientStorage, status, "%s", reply)
	require.Contains(t, s.json(http.StatusInsufficientStorage, http.MethodPost, spansOf("r"), steps("a", 30))["error"], "the server's disk is full")
	require.EqualValues(t, 10, s.get("/api/v1/runs/r")["step_count"])
	require.EqualValues(t, 4, s.get(reports + "/" + kept)["completed"])
	require.Empty(t, leftovers(t, data))
	if strings.HasPrefix(data, "/proc/") { // a deletion makes room on a disk, but not under a limit
		s.text(http.StatusNoContent, http.MethodDelete, reports+"/"+large, nil)
	}

	setFull(false)
	s.upload(traced(t, 6))
	require.EqualValues(t, 20, s.json(http.StatusOK, http.MethodPost, spansOf("r"), steps("a", 30))["accepted"])
	require.EqualValues(t, 30, s.get("/api/v1/runs/r")["step_count"])
	s.stop()
}

func (s *server) limitFiles(size uint64) {
	require.NoError(s.t, unix.Prlimit(s.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: unix.RLIM_INFINITY}, nil))
}

func TestARefusedDeletionDestroysNothing(t *testing.T) {
	data := t.TempDir()
	s := serve(t, data)
	id := s.upload(traced(t, 4))
	s.limitFiles(4096)
	s.json(http.StatusInsufficientStorage, http.MethodDelete, reports+"/"+id, nil)
	s.limitFiles(unix.RLIM_INFINITY)
	s.page(perfettoOf(id))
	succeed(t, "backup", t.TempDir(), "--data", data)
}

func TestWaitingEndsWhenTheDatabaseCannotBeWritten(t *testing.T) {
	data := t.TempDir()
	s := serve(t, data)
	s.upload(traced(t, 4))
	// The log has room for the few pages of a new entry, but not for a bundle's facts.
	log, err := os.Stat(dataFlags{data}.databasePath() + "-wal")
	require.NoError(t, err)
	s.limitFiles(uint64(log.Size()) + 100<<10)
	var rows strings.Builder
	for i := range 3000 {
		fmt.Fprintf(&rows, `{"deployment": "%s", "latency_s": %d}`+"\n", rand.Text(), i+1)
	}
	refusal := s.json(http.StatusInsufficientStorage, http.MethodPost, reports+"?wait=1", testkit.Gzip(t, []byte(rows.String())))["error"].(string)
	_, id, isNamed := strings.Cut(refusal, "It is report ")
	require.True(t, isNamed, refusal)
	require.Contains(t, s.get(reports + "/" + id)["error"], "disk is full")
	s.limitFiles(unix.RLIM_INFINITY)
	soon(t, "the analysis", func() bool { return s.get(reports + "/" + id)["status"] == "ready" })
}
