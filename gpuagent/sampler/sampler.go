// Package sampler measures the host and its GPUs at intervals.
package sampler

import (
	"log"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"stallwatch/gpuagent/record"
)

// Config says what to sample, and where the samples go.
type Config struct {
	Every time.Duration
	// GPUs is "all", "none", or a list as in CUDA_VISIBLE_DEVICES.
	GPUs   string
	Source *record.Source
	// Rank is asked for each sample.
	Rank func() int
	// Emit gets the records of one sample, as lines. Calls do not overlap.
	Emit func(lines []byte)
	Log  *log.Logger
}

// values are one sample's metrics by name. What could not be measured is left out.
type values map[string]float64

// Sampler samples until it is stopped.
type Sampler struct {
	config   Config
	host     string
	emitting sync.Mutex
	stopping chan struct{}
	running  sync.WaitGroup
}

// Start begins sampling.
func Start(config Config) *Sampler {
	s := &Sampler{config: config, stopping: make(chan struct{})}
	s.host, _ = os.Hostname() // a host with no name is still sampled
	s.running.Go(s.sampleHost)
	if config.GPUs != "none" && config.GPUs != "" {
		s.running.Go(s.sampleGPUs)
	}
	return s
}

// Stop takes a last sample of the host. Nothing is emitted after it returns.
func (s *Sampler) Stop() {
	close(s.stopping)
	s.running.Wait()
}

func (s *Sampler) sampleHost() {
	meter := newHostMeter()
	// The first sample comes soon, so that a new run's page has something to show.
	pause := min(s.config.Every, time.Second)
	for isLast := false; !isLast; {
		select {
		case <-time.After(pause):
		case <-s.stopping:
			isLast = true
		}
		s.emit(meter.read(), record.Attrs{"host": s.host})
		pause = s.config.Every
	}
}

func (s *Sampler) emit(sample values, attrs record.Attrs) {
	s.emitting.Lock()
	defer s.emitting.Unlock()
	var lines []byte
	at := s.config.Source.Now()
	rank := s.config.Rank()
	for _, name := range slices.Sorted(maps.Keys(sample)) {
		lines = append(lines, s.config.Source.Metric(name, rank, at, sample[name], attrs)...)
	}
	s.config.Emit(lines)
}
