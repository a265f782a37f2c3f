package main

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"stallwatch/internal/testkit"
)

// serveModel is a server for plans to start. Its arguments are the port, the instance, its folder, and any that it only logs.
//
// A file in the working folder named after a fault and the instance, such as "die-1", brings that fault on at the third request.
func serveModel(args []string) {
	port, instance, out := args[0], args[1], args[2]
	fmt.Println("started with", args, "on GPUs", os.Getenv("CUDA_VISIBLE_DEVICES"))
	_ = os.WriteFile(fmt.Sprint("pid-", os.Getpid()), []byte(instance), 0o666)
	has := func(fault string) bool {
		_, err := os.Stat(fault + "-" + instance)
		return err == nil
	}
	if has("stubborn") {
		signal.Ignore(syscall.SIGTERM)
	}
	var served, servedAtStart atomic.Int64
	http.HandleFunc("GET /health", func(http.ResponseWriter, *http.Request) {})
	http.HandleFunc("POST /generate", func(w http.ResponseWriter, r *http.Request) {
		var request struct{ Seconds float64 }
		_ = json.NewDecoder(r.Body).Decode(&request)
		n := served.Add(1)
		switch {
		case n >= 3 && has("die"):
			log.Fatal("CUDA out of memory")
		case n >= 3 && has("refuse"), n%3 == 0 && has("flaky"):
			http.Error(w, "the engine is unwell", http.StatusInternalServerError)
			return
		case n >= 3 && has("hang"):
			_ = os.WriteFile("hanging", []byte(instance), 0o666)
			time.Sleep(3 * patience)
		}
		time.Sleep(time.Duration(request.Seconds * float64(time.Second)))
		fmt.Printf("stage=denoise time_s=%g\n", request.Seconds)
		fmt.Fprintf(w, `{"inference_time_s": %g}`, request.Seconds)
	})
	http.HandleFunc("POST /start_profile", func(http.ResponseWriter, *http.Request) { servedAtStart.Store(served.Load()) })
	http.HandleFunc("POST /stop_profile", func(http.ResponseWriter, *http.Request) {
		// The trace has one kernel for each request since the start, and comes after the answer.
		kernels := make([]string, served.Load()-servedAtStart.Load())
		for i := range kernels {
			kernels[i] = fmt.Sprintf(`{"ph": "X", "cat": "kernel", "name": "gemm", "pid": 0, "tid": 7, "ts": %d, "dur": 90, "args": {"device": 0, "stream": 7}}`, 100*i)
		}
		trace := `{"traceEvents": [` + strings.Join(kernels, ",") + "]}"
		time.AfterFunc(200*time.Millisecond, func() { _ = os.WriteFile(filepath.Join(out, "trace_rank0.json"), []byte(trace), 0o666) })
	})
	log.Fatal(http.ListenAndServe("127.0.0.1:"+port, nil))
}

// runLoadTool stands for `vllm bench serve`. Its arguments are the port, its folder and the number of requests.
func runLoadTool(args []string) {
	requests, _ := strconv.Atoi(args[2])
	time.Sleep(100 * time.Millisecond)
	for range requests {
		response, err := http.Post("http://127.0.0.1:"+args[0]+"/generate", "application/json", strings.NewReader(`{"seconds": 0.1}`))
		if err != nil {
			log.Fatal(err)
		}
		_, _ = io.Copy(io.Discard, response.Body)
		response.Body.Close()
	}
	ttft := 0.1 + float64(os.Getpid())*1e-9 // equal files would be taken for copies
	_ = os.WriteFile(filepath.Join(args[1], "openai-infqps-20260101-120000.json"), []byte(testkit.VLLM(ttft, 0.01, true)), 0o666)
}
