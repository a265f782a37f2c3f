package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/testkit"
)

// TestMain lets a test, or a server in one, start this binary as the real program.
func TestMain(m *testing.M) {
	if os.Getenv("RUN_AS_STALLWATCH") != "" && !slices.Contains(os.Args, "-test.fuzzworker") {
		main()
	}
	// The race detector would otherwise sleep for a second at each exit.
	if errors.Join(os.Setenv("RUN_AS_STALLWATCH", "1"), os.Setenv("GORACE", "atexit_sleep_ms=0")) == nil {
		m.Run()
	}
}

var self, _ = os.Executable()

// process is a program that a test has started, with what it prints.
type process struct {
	*exec.Cmd
	t     testing.TB
	ended chan struct{}

	mutex   sync.Mutex
	printed strings.Builder
}

func start(t testing.TB, command ...string) *process {
	p := &process{Cmd: exec.CommandContext(t.Context(), command[0], command[1:]...), t: t, ended: make(chan struct{})}
	p.Stdout, p.Stderr = p, p
	require.NoError(t, p.Start())
	go func() { _ = p.Wait(); close(p.ended) }()
	t.Cleanup(func() {
		if <-p.ended; t.Failed() {
			log := p.log()
			t.Log(log[max(0, len(log)-3000):])
		}
	})
	return p
}

func (p *process) Write(text []byte) (int, error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.printed.Write(text)
}

func (p *process) log() string {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.printed.String()
}

// await returns the first match of a pattern in the log, once there is one.
func (p *process) await(pattern string) (match string) {
	p.t.Helper()
	wanted := regexp.MustCompile(pattern)
	soon(p.t, "a log line with "+pattern, func() bool {
		select {
		case <-p.ended:
			require.Regexp(p.t, wanted, p.log())
		default:
		}
		match = wanted.FindString(p.log())
		return match != ""
	})
	return match
}

func (p *process) kill() {
	require.NoError(p.t, p.Process.Kill())
	<-p.ended
}

// stop expects a clean end.
func (p *process) stop() {
	require.NoError(p.t, p.Process.Signal(syscall.SIGTERM))
	p.succeeds()
}

func (p *process) succeeds() {
	p.t.Helper()
	<-p.ended
	require.Zero(p.t, p.ProcessState.ExitCode(), "%s\n%s", p.Args, p.log())
}

func soon(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline, pause := time.Now().Add(2*time.Minute), time.Millisecond; !holds(); pause = min(2*pause, 20*time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "waited in vain for %s", what)
		time.Sleep(pause)
	}
}

// server is the real program, serving on loopback.
type server struct {
	*process
	url, token string
	client     *http.Client
}

func serve(t testing.TB, data string, flags ...string) *server {
	return serveUnder(t, nil, data, flags...)
}

func serveUnder(t testing.TB, wrapper []string, data string, flags ...string) *server {
	p := start(t, append(append(wrapper, self, "--addr", "127.0.0.1:0", "--data", data), flags...)...)
	const address = `https?://[\d.]+:\d+`
	url := regexp.MustCompile(address).FindString(p.await(`(is at |"url":")` + address))
	return &server{process: p, url: url, client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 1024}}}
}

type object = map[string]any

// try is for a server that may be gone.
func (s *server) try(ctx context.Context, method, path string, body io.Reader) (status int, reply []byte, err error) {
	request, err := http.NewRequestWithContext(ctx, method, s.url+path, body)
	if err != nil {
		return 0, nil, err
	}
	if s.token != "" {
		request.Header.Set("Authorization", "Bearer "+s.token)
	}
	response, err := s.client.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	reply, err = io.ReadAll(response.Body)
	return response.StatusCode, reply, err
}

func (s *server) text(want int, method, path string, body []byte) string {
	s.t.Helper()
	status, reply, err := s.try(s.t.Context(), method, path, bytes.NewReader(body))
	require.NoError(s.t, err)
	require.Equal(s.t, want, status, "%s", reply)
	return string(reply)
}

func (s *server) json(want int, method, path string, body []byte) (reply object) {
	s.t.Helper()
	require.NoError(s.t, json.Unmarshal([]byte(s.text(want, method, path, body)), &reply))
	return reply
}

func (s *server) page(path string) string {
	s.t.Helper()
	return s.text(http.StatusOK, http.MethodGet, path, nil)
}

func (s *server) get(path string) object {
	s.t.Helper()
	return s.json(http.StatusOK, http.MethodGet, path, nil)
}

const (
	reports       = "/api/v1/reports"
	reportsWaited = reports + "?wait=1"
)

func spansOf(run string) string { return "/api/v1/runs/" + run + "/spans" }

func perfettoOf(id string) string { return "/r/" + id + "/traces/0/perfetto.json.gz" }

// upload returns the id of a new, ready report.
func (s *server) upload(bundle []byte) string {
	s.t.Helper()
	return s.json(http.StatusCreated, http.MethodPost, reportsWaited, bundle)["id"].(string)
}

// analysed returns a report once it is ready or has failed.
func (s *server) analysed(id string) (report object) {
	s.t.Helper()
	soon(s.t, "the analysis", func() bool {
		report = s.get(reports + "/" + id)
		return report["status"] == "ready" || report["status"] == "failed"
	})
	return report
}

// traced is a bundle of so many requests, with a trace.
func traced(t testing.TB, requests int) []byte {
	return testkit.Files{
		"P1/results.jsonl": testkit.Rows("P1", "chat", 0, nil, testkit.Around(2, requests)...),
		"P1/trace.json":    testkit.Profile(0.6, 0.2, 0.1, 0.1),
	}.Tar(t)
}

// steps is a post of so many steps of a second each.
func steps(source string, count int) []byte {
	sender := testkit.Sender{Source: source}
	sender.Steps(1, count, 0)
	return sender.Take()
}

func succeed(t *testing.T, args ...string) (stdout string) {
	t.Helper()
	code, stdout, stderr := stallwatch(t, args...)
	require.Zero(t, code, stderr)
	return stdout
}

func refuse(t *testing.T, want string, args ...string) {
	t.Helper()
	code, _, stderr := stallwatch(t, args...)
	require.Equal(t, 2, code, stderr)
	require.Contains(t, stderr, want)
}
