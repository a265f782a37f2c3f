package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The test binary is also the agent, a trainer, a model server and its load tool, so that the race detector sees them.
const roleVariable = "GPUAGENT_TEST_CHILD"

// patience is only ever used up by a test that fails.
const patience = 2 * time.Minute

var (
	self, _ = os.Executable()
	scratch string
)

func TestMain(m *testing.M) {
	switch {
	case os.Getenv(roleVariable) == "":
		scratch, _ = os.MkdirTemp("", "gpuagent-test-")
		defer os.RemoveAll(scratch)
		m.Run()
	case len(os.Args) > 1 && os.Args[1] == "trainer":
		train(os.Args[2:])
	case len(os.Args) > 1 && os.Args[1] == "model-server":
		serveModel(os.Args[2:])
	case len(os.Args) > 1 && os.Args[1] == "load-tool":
		runLoadTool(os.Args[2:])
	default:
		main()
	}
}

var buildServer = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("go", "build", "-o", filepath.Join(scratch, "stallwatch"), "../cmd/web").CombinedOutput()
})

// host is a user's machine: a working folder that is also the home.
type host struct {
	*testing.T
	folder string
	env    []string
}

func newHost(t *testing.T) *host {
	t.Parallel()
	h := &host{T: t, folder: t.TempDir()}
	h.env = []string{roleVariable + "=1", "GORACE=atexit_sleep_ms=0", "HOME=" + h.folder, "PATH=" + os.Getenv("PATH"), "STALLWATCH_GPUS=none"}
	return h
}

func (h *host) path(name string) string { return filepath.Join(h.folder, name) }

func (h *host) read(name string) string {
	content, _ := os.ReadFile(h.path(name))
	return string(content)
}

func (h *host) write(name, content string) string {
	require.NoError(h, os.MkdirAll(filepath.Dir(h.path(name)), 0o777))
	require.NoError(h, os.WriteFile(h.path(name), []byte(content), 0o777))
	return h.path(name)
}

func (h *host) until(what string, holds func() bool) {
	h.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(20 * time.Millisecond) {
		require.True(h, time.Now().Before(deadline), "still waiting for %s", what)
	}
}

func (h *host) awaitFile(name string) {
	h.Helper()
	h.until(name, func() bool { return h.read(name) != "" })
}

type process struct {
	*exec.Cmd
	h        *host
	out, err bytes.Buffer
}

// program prepares a process in a session of its own, which ends with the test.
func (h *host) program(path string, args ...string) *process {
	ctx, cancel := context.WithTimeout(h.Context(), 3*patience)
	h.Cleanup(cancel)
	p := &process{Cmd: exec.CommandContext(ctx, path, args...), h: h}
	p.Dir, p.Env, p.Stdout, p.Stderr = h.folder, slices.Clone(h.env), &p.out, &p.err
	p.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	p.Cancel = func() error { return syscall.Kill(-p.Process.Pid, syscall.SIGKILL) }
	return p
}

func (h *host) agent(args ...string) *process { return h.program(self, args...) }

func (p *process) with(variables ...string) *process {
	p.Env = append(p.Env, variables...)
	return p
}

func (p *process) start() *process {
	require.NoError(p.h, p.Start())
	p.h.Cleanup(func() { _ = p.Wait() })
	return p
}

// exits runs the process to its end, and checks its status.
func (p *process) exits(status int) *process {
	p.h.Helper()
	if p.Process == nil {
		p.start()
	}
	_ = p.Wait()
	require.NotContains(p.h, p.err.String(), "DATA RACE") // it changes no status but 0
	require.Equal(p.h, status, p.ProcessState.ExitCode(), "standard error:\n%s", &p.err)
	return p
}

// server is the real one, behind a proxy that can misbehave.
type server struct {
	h      *host
	URL    string
	direct string
	fault  atomic.Pointer[fault]
}

// fault answers in the server's place, and may pass the request on.
type fault func(w http.ResponseWriter, r *http.Request, server http.Handler)

func (s *server) misbehave(f fault) { s.fault.Store(&f) }
func (s *server) recover()          { s.fault.Store(nil) }

func answering(status int, body string) fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("Location", "/healthz")
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func hangingUp(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) }

func (h *host) serve() *server {
	said, err := buildServer()
	require.NoError(h, err, "%s", said)
	log, err := os.Create(filepath.Join(h.TempDir(), "log"))
	require.NoError(h, err)
	defer log.Close()
	p := h.program(filepath.Join(scratch, "stallwatch"), "serve", "--addr", "127.0.0.1:0", "--data", h.TempDir())
	p.Stdout, p.Stderr = log, log
	p.start()
	s := &server{h: h}
	h.until("the server's address", func() bool {
		said, _ := os.ReadFile(log.Name())
		s.direct = string(loopbackURL.Find(said))
		return s.direct != ""
	})
	target, err := url.Parse(s.direct)
	require.NoError(h, err)
	forward := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { // with no X-Forwarded-For, which an open server refuses
		r.SetURL(target)
		r.Out.Host = r.In.Host
	}}
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if f := s.fault.Load(); f != nil {
			(*f)(w, r, forward)
		} else {
			forward.ServeHTTP(w, r)
		}
	}))
	h.Cleanup(proxy.Close)
	s.URL = proxy.URL
	return s
}

var loopbackURL = regexp.MustCompile(`http://127\.0\.0\.1:\d+`)

func (s *server) get(path string, into any) {
	response, err := http.Get(s.direct + path)
	require.NoError(s.h, err)
	defer response.Body.Close()
	require.NoError(s.h, json.NewDecoder(response.Body).Decode(into))
}

type runFigures struct {
	Status    string
	StepCount int `json:"step_count"`
	Restarts  int
	Dropped   int `json:"dropped_records"`
	Phases    []struct {
		Name  string
		Count int
	}
	Ranks []struct {
		Rank     int
		ExitCode *int `json:"exit_code"`
	}
}

func (s *server) run(name string) (figures runFigures) {
	s.get("/api/v1/runs/"+url.PathEscape(name), &figures)
	return figures
}

func (f runFigures) phaseCount() (count int) {
	for _, phase := range f.Phases {
		count += phase.Count
	}
	return count
}

func (f runFigures) exitCodes() map[int]int {
	codes := map[int]int{}
	for _, rank := range f.Ranks {
		if codes[rank.Rank] = -1; rank.ExitCode != nil {
			codes[rank.Rank] = *rank.ExitCode
		}
	}
	return codes
}

func TestFaultyCallsStartNothing(t *testing.T) {
	h := newHost(t)
	h.write("file", "x")
	for call, want := range map[string]string{
		"run --server 127.0.0.1:1 -- touch ran":       "is not a URL",
		"run --run .. -- touch ran":                   "cannot name a run",
		"run --timing fast -- touch ran":              "--timing",
		"run --spool-size lots -- touch ran":          "is not a size",
		"run --sample-every 0s -- touch ran":          "--sample-every",
		"run --sever http://127.0.0.1:1 -- touch ran": "--sever",
		"run --":                                "command",
		"watch --out file/samples -- touch ran": "not a directory",
		"watch -- touch ran":                    "--out",
		"flush":                                 "--server",
		"probe --steps 0":                       "--steps",
		"upload absent --server http://127.0.0.1:1":               "absent: no such file",
		"upload file --server http://127.0.0.1:1 --nsys ./absent": "--nsys",
	} {
		p := h.agent(strings.Fields(call)...).exits(2)
		assert.Contains(t, p.err.String(), want, call)
		assert.Empty(t, p.out.String(), call)
	}
	assert.NoFileExists(t, h.path("ran"))
}

func TestBuildsWithoutCgoAndNeverLinksSQLite(t *testing.T) {
	t.Parallel()
	build := exec.Command("go", "build", "-o", filepath.Join(t.TempDir(), "gpuagent"), ".")
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOFLAGS=-buildvcs=false")
	said, err := build.CombinedOutput()
	require.NoError(t, err, "%s", said)

	packages, err := exec.Command("go", "list", "-deps", ".").Output()
	require.NoError(t, err)
	assert.Contains(t, string(packages), "stallwatch/internal/training/goodput")
	assert.NotRegexp(t, `(?im)sqlite|^stallwatch/db$`, string(packages))
}
