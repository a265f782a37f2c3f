package main

import (
	"fmt"
	"sync"
	"time"

	"golang.org/x/term"
)

// status shows a text that changes: on a terminal as its last line, and in a log whenever nothing else has been said for a while.
// Messages must be written through it until it is stopped.
type status struct {
	to         streams
	text       fmt.Stringer
	isTerminal bool
	mu         sync.Mutex
	lastSaid   time.Time
	stopping   chan struct{}
	running    sync.WaitGroup
}

const clearLine = "\r\x1b[K"

func (to streams) status(text fmt.Stringer) *status {
	s := &status{to: to, text: text, isTerminal: term.IsTerminal(int(to.err.Fd())), lastSaid: time.Now(), stopping: make(chan struct{})}
	s.running.Go(func() {
		for {
			select {
			case <-time.After(time.Second):
				s.show()
			case <-s.stopping:
				return
			}
		}
	})
	return s
}

func (s *status) show() {
	const logEvery = 30 * time.Second
	text := s.text.String()
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.isTerminal:
		width, _, _ := term.GetSize(int(s.to.err.Fd()))
		if width > 1 { // a line that wraps cannot be cleared
			text = fmt.Sprintf("%.*s", width-1, text)
		}
		fmt.Fprint(s.to.err, clearLine, text)
	case text != "" && time.Since(s.lastSaid) >= logEvery:
		s.lastSaid = time.Now()
		s.to.log.Print(text)
	}
}

func (s *status) Write(message []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastSaid = time.Now()
	if s.isTerminal {
		fmt.Fprint(s.to.err, clearLine)
	}
	return s.to.err.Write(message)
}

func (s *status) stop() {
	close(s.stopping)
	s.running.Wait()
	_, _ = s.Write(nil) // it clears the line
}
