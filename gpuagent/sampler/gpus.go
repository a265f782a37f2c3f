package sampler

import (
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"stallwatch/gpuagent/record"
)

// ReaderCommand is the first argument with which the agent starts itself to read GPUs.
// Its main must then call ReadGPUs with the others.
//
// NVML is kept in a process of its own because a call can hang in the driver, beyond the reach of any
// signal, and a function that the driver lacks ends the process. Either would cost the command's exit status.
const ReaderCommand = "read-gpus"

// The driver may take this long to start, or to answer, before the user is told.
const gpuPatience = 30 * time.Second

// reading is a line from the reader: a GPU's sample, or why there will be none.
type reading struct {
	GPU     int    `json:"gpu"`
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

func (s *Sampler) sampleGPUs() {
	reader, output, err := startReader(s.config)
	if err != nil {
		s.config.Log.Printf("GPUs are not sampled: %v", err)
		return
	}
	defer output.Close()
	go func() {
		<-s.stopping
		_ = reader.Process.Kill()
		output.Close() // a process that is stuck in the driver would never close its end
	}()
	silence := time.AfterFunc(gpuPatience+s.config.Every, func() { s.config.Log.Print("the GPU driver does not answer; carrying on without GPU samples") })
	defer silence.Stop()
	for readings := json.NewDecoder(output); ; {
		var r reading
		if readings.Decode(&r) != nil {
			break
		}
		silence.Reset(gpuPatience + s.config.Every)
		if r.Problem != "" {
			s.config.Log.Print(r.Problem)
		} else {
			s.emit(r.Values, record.Attrs{"host": s.host, "gpu": r.GPU})
		}
	}
	ended := make(chan error, 1)
	go func() { ended <- reader.Wait() }()
	select {
	case <-s.stopping:
	case err := <-ended:
		if err != nil && !s.isStopping() {
			s.config.Log.Printf("GPUs are no longer sampled: their reader ended with %v", err)
		}
	}
}

func (s *Sampler) isStopping() bool {
	select {
	case <-s.stopping:
		return true
	default:
		return false
	}
}

func startReader(config Config) (*exec.Cmd, io.ReadCloser, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, nil, err
	}
	reader := exec.Command(self, ReaderCommand, config.Every.String(), config.GPUs)
	reader.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // out of the terminal's reach
	if _, err := reader.StdinPipe(); err != nil {
		return nil, nil, err
	}
	output, err := reader.StdoutPipe()
	if err != nil {
		return nil, nil, err
	}
	return reader, output, reader.Start()
}
