package load

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"stallwatch/gpuagent/bench/plan"
)

func clientOf(t testing.TB, handler http.HandlerFunc) *Client {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return NewClient(server.Listener.Addr().(*net.TCPAddr).Port, http.Header{"Authorization": {"Bearer k"}})
}

func scenario() *plan.Scenario {
	return &plan.Scenario{Path: "/v1/videos", JSON: []byte("{}"), Timeout: time.Minute}
}

func answer(contentType, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		fmt.Fprint(w, body)
	}
}

func events(data ...string) http.HandlerFunc {
	return answer("text/event-stream; charset=utf-8", ": ping\r\n\r\ndata: "+strings.Join(data, "\r\n\r\ndata: ")+"\r\n\r\n")
}

func TestTheServersTimeComesFromTheBodyOrAHeader(t *testing.T) {
	image := `{"data": [{"b64_json": "` + strings.Repeat("A", 1<<20) + `", "inference_time_s": 9}], "error": null, "inference_time_s": 1.5}`
	r := clientOf(t, answer("application/json", image)).Send(t.Context(), scenario(), "", "")
	require.NoError(t, r.Err)
	assert.Equal(t, new(1.5), r.Inference)
	assert.True(t, r.Sent.After(r.Start))

	r = clientOf(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("X-Inference-Time-S", "2.25")
		fmt.Fprint(w, "\x00\x00\x00 ftypisom")
	}).Send(t.Context(), scenario(), "", "")
	assert.Equal(t, new(2.25), r.Inference)

	for _, odd := range []string{`{"inference_time_s": NaN}`, `{"inference_time_s": -1}`, `{"inference_time_s": null}`, `{"inference_time_s"`, `[]`, ``} {
		r = clientOf(t, answer("application/json", odd)).Send(t.Context(), scenario(), "", "")
		assert.NoError(t, r.Err, odd)
		assert.Nil(t, r.Inference, odd)
	}
}

func TestAStreamIsTimedFromItsFirstText(t *testing.T) {
	const pause = 30 * time.Millisecond
	r := clientOf(t, func(w http.ResponseWriter, request *http.Request) {
		events(`{"choices": [{"delta": {"role": "assistant", "content": ""}}]}`)(w, request)
		w.(http.Flusher).Flush()
		time.Sleep(pause)
		events(`{"choices": [ {"delta": {"reasoning_content": "a"}} ]}`, `{"choices": [{"delta": {"content": "b c"}}], "usage": null}`,
			`{"choices": [], "usage": {"prompt_tokens": 7, "completion_tokens": 3}}`, "[DONE]")(w, request)
	}).Send(t.Context(), scenario(), "", "")
	require.NoError(t, r.Err)
	assert.GreaterOrEqual(t, r.TTFT, pause.Seconds())
	assert.Len(t, r.Gaps, 1)
	assert.Equal(t, []int{7, 3}, []int{r.InputTokens, r.OutputTokens})
	assert.False(t, r.ChunksAsTokens)

	r = clientOf(t, events(`{"choices": [{"text": "a"}]}`, `{"choices": [{"text": "b", "finish_reason": "length"}]}`)).Send(t.Context(), scenario(), "", "")
	require.NoError(t, r.Err)
	assert.Equal(t, 2, r.OutputTokens)
	assert.True(t, r.ChunksAsTokens)
}

func TestFailuresSayWhy(t *testing.T) {
	for want, handler := range map[string]http.HandlerFunc{
		"answered 404 Not Found 404 page not found": http.NotFound,
		"answered 307":             http.RedirectHandler("/elsewhere", http.StatusTemporaryRedirect).ServeHTTP,
		`an error: "too long"`:     answer("application/json", `{"error": "too long"}`),
		`an error: {"code": 500}`:  events(`{"choices": [{"text": "a"}]}`, `{"error": {"code": 500}}`, "[DONE]"),
		"neither [DONE] nor a fin": events(`{"choices": [{"text": "a", "finish_reason": null}]}`),
		"the reply broke off":      func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "9") },
	} {
		assert.ErrorContains(t, clientOf(t, handler).Send(t.Context(), scenario(), "", "").Err, want)
	}
	impatient := scenario()
	impatient.Timeout = time.Millisecond
	hanging := clientOf(t, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	})
	assert.Error(t, hanging.Send(t.Context(), impatient, "", "").Err)
}

func TestAJobIsPolledAndFetched(t *testing.T) {
	s := scenario()
	s.Job = &plan.Job{Poll: "/v1/videos/{id}", Content: "/v1/videos/{id}/content", Every: time.Millisecond}
	run := func(states ...string) (r Result, asked []string) {
		paths := make(chan string, len(states))
		client := clientOf(t, func(w http.ResponseWriter, request *http.Request) {
			assert.Equal(t, "Bearer k", request.Header.Get("Authorization"))
			fmt.Fprint(w, states[len(paths)])
			paths <- request.Method + " " + request.URL.EscapedPath()
		})
		r = client.Send(t.Context(), s, "", "")
		for len(paths) > 0 {
			asked = append(asked, <-paths)
		}
		return r, asked
	}
	const queued = `{"id": "a/b", "status": "queued"}`
	r, asked := run(queued, `{"status": "in_progress"}`, `{"status": "completed", "inference_time_s": 4}`, "video")
	require.NoError(t, r.Err)
	assert.Equal(t, new(4.0), r.Inference)
	assert.Equal(t, []string{"POST /v1/videos", "GET /v1/videos/a%2Fb", "GET /v1/videos/a%2Fb", "GET /v1/videos/a%2Fb/content"}, asked)

	r, _ = run(queued, `{"status": "failed", "error": {"message": "OOM"}}`)
	assert.ErrorContains(t, r.Err, `failed {"message": "OOM"}`)
	r, _ = run(queued, `{"state": "done"}`)
	assert.ErrorContains(t, r.Err, `no "status"`)
	r, _ = run(`{}`)
	assert.ErrorContains(t, r.Err, `no job's "id"`)
}

// llama.cpp closes a connection after a stream, although its reply offers to keep it.
func TestNoConnectionIsUsedTwice(t *testing.T) {
	var last atomic.Value
	client := clientOf(t, func(_ http.ResponseWriter, r *http.Request) {
		assert.NotEqual(t, last.Swap(r.RemoteAddr), r.RemoteAddr)
	})
	for range 3 {
		require.NoError(t, client.Send(t.Context(), scenario(), "", "").Err)
	}
}

// BenchmarkRequest bounds what the client adds to a request: the time is also that of a server which does no work.
func BenchmarkRequest(b *testing.B) {
	tokens := append(strings.Split(strings.Repeat(`{"choices": [{"index": 0, "delta": {"content": "word"}, "finish_reason": null}]}|`, 256), "|"), "[DONE]")
	for name, handler := range map[string]http.HandlerFunc{
		"small":      answer("application/json", `{"inference_time_s": 1}`),
		"image-4MB":  answer("application/json", `{"data": [{"b64_json": "`+strings.Repeat("A", 4e6)+`"}]}`),
		"256-tokens": events(tokens...),
	} {
		b.Run(name, func(b *testing.B) {
			client := clientOf(b, handler)
			for b.Loop() {
				require.NoError(b, client.Send(b.Context(), scenario(), "", "").Err)
			}
		})
	}
}
