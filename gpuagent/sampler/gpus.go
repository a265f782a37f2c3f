package sampler

import (
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"stallwatch/gpuagent/record"
)

// The driver may take this long to start, or to answer, before the user is told.
const driverTimeout = 30 * time.Second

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
	silence := time.AfterFunc(driverTimeout+s.config.Every, func() {
		s.config.Log.Print("the GPU driver does not answer; carrying on without GPU samples")
	})
	defer silence.Stop()
	readings := json.NewDecoder(output)
	for {
		var r reading
		if err := readings.Decode(&r); err != nil {
			break
		}
		silence.Reset(driverTimeout + s.config.Every)
		if r.Problem != "" {
			s.config.Log.Print(r.Problem)
		} else {
			attrs := record.Attrs{"host": s.host, "gpu": r.GPU}
			if r.UUID != "" {
				attrs["uuid"] = r.UUID
			}
			s.emit(r.Values, attrs)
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
	// Nothing is written to its input, which closes when the agent dies and so ends the reader.
	if _, err := reader.StdinPipe(); err != nil {
		return nil, nil, err
	}
	output, err := reader.StdoutPipe()
	if err != nil {
		return nil, nil, err
	}
	return reader, output, reader.Start()
}
