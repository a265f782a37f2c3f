package sampler

import (
	"encoding/json"
	"io"
	"os/signal"
	"sync"
	"syscall"
	"time"
)

// ReaderCommand is the first argument with which the agent starts itself to read GPUs.
// Its main must then call ReadGPUs with the others.
//
// NVML is kept in a process of its own because a call can hang in the driver, beyond the reach of any
// signal, and a function that the driver lacks ends the process. Either would cost the command's exit status.
const ReaderCommand = "read-gpus"

// reading is a line from the reader: a GPU's sample, or why there will be none.
type reading struct {
	GPU     int    `json:"gpu"`
	UUID    string `json:"uuid,omitempty"`
	Values  values `json:"values,omitempty"`
	Problem string `json:"problem,omitempty"`
}

// ReadGPUs is the reader's process. It writes readings until its input ends, as it does when the agent dies.
func ReadGPUs(args []string, in io.Reader, out io.Writer) {
	if len(args) != 2 {
		return
	}
	every, err := time.ParseDuration(args[0])
	if err != nil || every <= 0 {
		return
	}
	// Schedulers signal every process of a job, which may then go on for a long time.
	signal.Ignore(syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM)
	ended := make(chan struct{}, 2)
	go func() {
		_, _ = io.Copy(io.Discard, in)
		ended <- struct{}{}
	}()
	go func() {
		var writing sync.Mutex
		pollGPUs(args[1], every, func(r reading) {
			writing.Lock()
			defer writing.Unlock()
			_ = json.NewEncoder(out).Encode(r) // if the agent is gone, so is the input
		})
		ended <- struct{}{}
	}()
	<-ended
}
