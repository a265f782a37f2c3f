package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/fixture"
)

// TestMain lets a test start this binary as the real program.
func TestMain(m *testing.M) {
	if os.Getenv("RUN_AS_STALLWATCH") != "" {
		main()
	}
	if os.Setenv("RUN_AS_STALLWATCH", "1") == nil { // for a server's readers too
		m.Run()
	}
}

func startServer(t *testing.T, data string) (server *exec.Cmd, url string) {
	server = exec.CommandContext(t.Context(), os.Args[0], "--addr", "127.0.0.1:0", "--data", data)
	server.Env = append(os.Environ(), "RUN_AS_STALLWATCH=1")
	stderr, err := server.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() })
	greeting, err := bufio.NewReader(stderr).ReadString('\n')
	require.NoError(t, err)
	go func() { _, _ = io.Copy(io.Discard, stderr) }()
	return server, regexp.MustCompile(`http://[\d.:]+`).FindString(greeting)
}

func callJSON(t *testing.T, method, url string, body []byte) (object map[string]any) {
	request, err := http.NewRequestWithContext(t.Context(), method, url, bytes.NewReader(body))
	require.NoError(t, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	require.NoError(t, json.NewDecoder(response.Body).Decode(&object))
	return object
}

func TestAnAcknowledgedUploadSurvivesAKill(t *testing.T) {
	data := t.TempDir()
	rows := bytes.Repeat(fixture.Gzip(t, bytes.Repeat([]byte("{\"latency_s\": 1}\n"), 10_000)), 30)
	server, url := startServer(t, data)
	id := callJSON(t, http.MethodPost, url+"/api/v1/reports", rows)["id"].(string)
	require.NoError(t, server.Process.Kill())
	require.Error(t, server.Wait())

	server, url = startServer(t, data)
	var report map[string]any
	require.Eventually(t, func() bool {
		report = callJSON(t, http.MethodGet, url+"/api/v1/reports/"+id, nil)
		return report["status"] == "ready"
	}, time.Minute, 20*time.Millisecond)
	require.EqualValues(t, 300_000, report["completed"])

	code, _, stderr := stallwatch(t, "--addr", "127.0.0.1:0", "--data", data)
	require.Equal(t, 2, code)
	require.Contains(t, stderr, "another server is using")

	require.NoError(t, server.Process.Signal(syscall.SIGTERM))
	require.NoError(t, server.Wait())
}

func TestServeRefusesBadSettings(t *testing.T) {
	for setting, want := range map[string]string{
		"--user-header=X-User": "needs --trusted-proxies", "--trusted-proxies=proxy": "not an address",
		"--base-url=localhost": "not of the form", "--workers=0": "1 or more", "--max-upload=lots": "not a size",
		"--nsys=/no/such/nsys": "--nsys",
	} {
		code, _, stderr := stallwatch(t, "serve", "--data", t.TempDir(), setting)
		require.Equal(t, 2, code)
		require.Contains(t, stderr, want)
	}
}
