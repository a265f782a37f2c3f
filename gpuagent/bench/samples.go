package bench

import "sync"

// stepSamples gathers the sampler's lines while a step is measured, and drops them in between.
type stepSamples struct {
	mu     sync.Mutex
	isOpen bool
	lines  []byte
}

func (s *stepSamples) add(lines []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.isOpen {
		s.lines = append(s.lines, lines...)
	}
}

func (s *stepSamples) begin() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.isOpen = true
	s.lines = nil
}

func (s *stepSamples) end() []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.isOpen = false
	return s.lines
}
