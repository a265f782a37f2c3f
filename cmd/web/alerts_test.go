package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"stallwatch/internal/alert"
	"stallwatch/internal/testkit"
)

func TestAStepIsAnnouncedOnceThroughAnOutageAndARestart(t *testing.T) {
	var isUp atomic.Bool
	var refused atomic.Int32
	taken := make(chan alert.Alert, 100)
	webhook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var a alert.Alert
		if json.NewDecoder(r.Body).Decode(&a) != nil || !isUp.Load() {
			refused.Add(1)
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		taken <- a
	}))
	defer webhook.Close()
	data := t.TempDir()
	s := serve(t, data, "--webhook", webhook.URL)
	night := 0
	nights := func(count int, level float64) {
		for range count {
			night++
			mean := level * (1 + 0.004*float64(night*7%5) + 1e-6*float64(night))
			bundle := testkit.Files{"r.jsonl": testkit.Rows("P1", "<!channel>", 0, nil, testkit.Around(mean, 12)...)}.Tar(t)
			status, _, err := s.try(t.Context(), http.MethodPost, fmt.Sprintf("/api/v1/reports?wait=1&tag=nightly&name=n%d", night), bytes.NewReader(bundle))
			require.NoError(t, err)
			require.Equal(t, http.StatusCreated, status)
		}
	}
	nights(10, 10)
	nights(3, 12)
	soon(t, "a first try", func() bool { return refused.Load() > 0 })
	s.kill()

	isUp.Store(true)
	s = serve(t, data, "--webhook", webhook.URL)
	nights(6, 12)
	nights(3, 18)
	soon(t, "two alerts", func() bool { return len(taken) >= 2 })
	s.stop()
	require.Len(t, taken, 2)
	first, second := <-taken, <-taken
	require.Equal(t, "regression", first.Event)
	require.Regexp(t, `P1 on &lt;!channel&gt; stepped .* between “n10” .* and “n11” .*/history\?`, first.Text)
	require.Contains(t, second.Text, "and “n20”")
}

func TestAnAdminCanTestTheWebhookAndAFailedRunReachesIt(t *testing.T) {
	var isUp atomic.Bool
	taken := make(chan alert.Alert, 100)
	webhook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var a alert.Alert
		if json.NewDecoder(r.Body).Decode(&a) != nil || !isUp.Load() {
			w.WriteHeader(http.StatusGone)
			return
		}
		taken <- a
	}))
	defer webhook.Close()
	s := serve(t, t.TempDir(), "--webhook", webhook.URL)
	post := func(path string, body []byte, want int) string {
		status, reply, err := s.try(t.Context(), http.MethodPost, path, bytes.NewReader(body))
		require.NoError(t, err)
		require.Equal(t, want, status)
		return string(reply)
	}
	require.Contains(t, post("/api/v1/alerts/test", nil, http.StatusServiceUnavailable), "410 Gone")
	isUp.Store(true)
	require.Contains(t, post("/alerts/test", nil, http.StatusOK), "The webhook took the test.")
	require.Equal(t, "test", (<-taken).Event)

	trainer := testkit.Sender{Source: "a"}
	trainer.Event("job_end", 1, `{"exit_code":1,"death":{"cause":"exception","text":"raised <!channel>"}}`)
	post("/api/v1/runs/r/spans", trainer.Take(), http.StatusOK)
	soon(t, "the alert", func() bool { return len(taken) > 0 })
	require.Contains(t, (<-taken).Text, "Run “r” has failed. The trainer raised &lt;!channel&gt;.")
}
