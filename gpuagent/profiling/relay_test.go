package profiling

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"stallwatch/gpuagent/client"
	"stallwatch/internal/training/span"
)

// newRelay has a server that gives these statuses in turn, and then success. Each answer arrives as its outcome, and its trace.
func newRelay(t *testing.T, socket string, statuses ...int) (*Relay, chan string) {
	answers := make(chan string, 10)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var trace []byte
		if unpacked, err := gzip.NewReader(r.Body); err == nil {
			trace, _ = io.ReadAll(unpacked)
		}
		if len(statuses) > 0 {
			w.WriteHeader(statuses[0])
			statuses = statuses[1:]
		}
		answers <- r.URL.Query().Get("outcome") + string(trace)
	}))
	t.Cleanup(server.Close)
	to, err := client.New(server.URL, "")
	require.NoError(t, err)
	relay := New(Config{Run: "r", Server: to, Ranks: func() []int { return []int{2} }, Log: log.New(t.Output(), "", 0)})
	relay.Open(socket)
	return relay, answers
}

func all(relay *Relay, answers chan string) (sent []string) {
	relay.Close(time.Minute)
	for len(answers) > 0 {
		sent = append(sent, <-answers)
	}
	return sent
}

func TestOnlyAValidRequestIsPassedOnAndOnlyWhileItStands(t *testing.T) {
	socket := filepath.Join(t.TempDir(), "socket")
	relay, answers := newRelay(t, socket)
	relay.Hear(&span.ProfileRequest{ID: 1, Round: 1, FirstStep: 40, Steps: span.MaxProfileSteps + 1})
	assert.NoFileExists(t, socket+".profile")
	for range 2 {
		relay.Hear(&span.ProfileRequest{ID: 1, Round: 1, FirstStep: 40, Steps: 5})
	}
	text, _ := os.ReadFile(socket + ".profile")
	assert.Equal(t, "1 1 40 5\n", string(text))
	relay.Hear(nil)
	assert.NoFileExists(t, socket+".profile")
	assert.Equal(t, []string{"heard"}, all(relay, answers))
}

func TestARequestThatCannotBeWrittenIsAnswered(t *testing.T) {
	relay, answers := newRelay(t, filepath.Join(t.TempDir(), "gone", "socket"))
	relay.Hear(&span.ProfileRequest{ID: 1, Round: 1, FirstStep: 40, Steps: 5})
	assert.Equal(t, []string{"not_written"}, all(relay, answers))
}

func TestATraceOutlastsAnOutageAndARefusalIsReported(t *testing.T) {
	for status, want := range map[int][]string{
		http.StatusBadGateway:            {"traced{}", "traced{}"},
		http.StatusInsufficientStorage:   {"traced{}", "not_sent"},
		http.StatusRequestEntityTooLarge: {"traced{}", "not_sent"},
		http.StatusGone:                  {"traced{}"},
	} {
		socket := filepath.Join(t.TempDir(), "socket")
		relay, answers := newRelay(t, socket, status)
		require.NoError(t, os.WriteFile(socket+".profile.1.1.2.json", []byte("{}"), 0o600))
		relay.Take(&span.Record{Rank: 2, Attrs: []byte(`{"id": 1, "round": 1, "outcome": "traced"}`)})
		assert.Equal(t, want, all(relay, answers), status)
		assert.NoFileExists(t, socket+".profile.1.1.2.json")
	}
}
