package outbox

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"stallwatch/gpuagent/client"
	"stallwatch/gpuagent/spool"
)

// These tests run on a simulated clock, so the times in them are exact.

type transport func(*http.Request) (*http.Response, error)

func (f transport) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func start(t *testing.T, folder string, serve http.HandlerFunc) *Outbox {
	usual := http.DefaultTransport
	t.Cleanup(func() { http.DefaultTransport = usual })
	http.DefaultTransport = transport(func(r *http.Request) (*http.Response, error) {
		reply := httptest.NewRecorder()
		serve(reply, r)
		if err := r.Context().Err(); err != nil {
			return nil, err
		}
		return reply.Result(), nil
	})
	server, err := client.New("http://127.0.0.1:1", "")
	require.NoError(t, err)
	return Start(Config{
		Run: "r", Spool: spool.Spool(folder), Limit: 1e6, Server: server, Log: log.New(io.Discard, "", 0),
		DropRecord: func(dropped int) []byte { return fmt.Appendln(nil, dropped) },
	})
}

func after(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

var step = Batch{spool.Step: []byte("step\n")}

func TestSendsEachSecondAndKeepsContact(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var posts atomic.Int32
		o := start(t, t.TempDir(), func(w http.ResponseWriter, _ *http.Request) {
			posts.Add(1)
			fmt.Fprint(w, `{"accepted": 1}`)
		})
		synctest.Wait()
		for want := range int32(3) {
			require.Equal(t, want+1, posts.Load())
			o.Add(step)
			after(time.Second)
		}
		after(time.Minute)
		assert.EqualValues(t, 4+5, posts.Load())
		assert.Equal(t, Outcome{}, o.Close(time.Second))
	})
}

func TestBacksOffButHurriesOnASignal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var tries, taken atomic.Int32
		var isUp atomic.Bool
		o := start(t, t.TempDir(), func(w http.ResponseWriter, _ *http.Request) {
			if tries.Add(1); !isUp.Load() {
				w.WriteHeader(http.StatusBadGateway)
				return
			}
			taken.Add(1)
			fmt.Fprint(w, `{"accepted": 1}`)
		})
		o.Add(step)
		after(5*time.Minute + 300*time.Millisecond)
		assert.InDelta(t, 40, tries.Load(), 20)

		isUp.Store(true)
		o.Add(step)
		o.Hurry()
		synctest.Wait()
		segments, err := o.Spool.List()
		require.NoError(t, err)
		assert.Empty(t, segments)
		before := taken.Load()
		o.Add(step)
		after(hurryEvery)
		assert.Equal(t, before+1, taken.Load())
		o.Close(time.Second)
	})
}

func TestMuteServerHoldsUpCloseOnlyForTheAllowance(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := start(t, t.TempDir(), func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
		o.Add(step)
		began := time.Now()
		assert.Equal(t, Outcome{Spooled: 1}, o.Close(5*time.Second))
		assert.Equal(t, 5*time.Second, time.Since(began))
	})
}

func TestRecordsWithNeitherDiskNorServerAreCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		file := filepath.Join(t.TempDir(), "file")
		require.NoError(t, os.WriteFile(file, nil, 0o666))
		o := start(t, file, http.NotFound)
		o.Add(step)
		after(time.Minute)
		o.Add(step)
		assert.Equal(t, Outcome{Unwritten: 2}, o.Close(time.Second))
	})
}
