package main

import (
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"stallwatch/internal/figure"
)

// progress shows long work: as a bar on a terminal, and as a line now and then in a log.
type progress struct {
	to          streams
	task        string
	bar         *progressbar.ProgressBar
	mu          sync.Mutex
	done, total int64
	logged      time.Time
}

const logProgressEvery = 10 * time.Second

func (to streams) progress(task string, total int64, inBytes bool) *progress {
	p := &progress{to: to, task: task, total: max(total, 1), logged: time.Now()}
	if term.IsTerminal(int(to.err.Fd())) {
		p.bar = progressbar.NewOptions64(p.total,
			progressbar.OptionSetWriter(to.err), progressbar.OptionSetDescription(task), progressbar.OptionShowBytes(inBytes),
			progressbar.OptionSetWidth(20), progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
	}
	return p
}

func (p *progress) set(done int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.done = done
	if p.bar != nil {
		_ = p.bar.Set64(done) // a bar that cannot be drawn harms nothing
	} else if time.Since(p.logged) >= logProgressEvery {
		p.logged = time.Now()
		p.to.log.Printf("%s: %s", p.task, figure.Percent(float64(done)/float64(p.total)))
	}
}

// Write counts bytes as done. Unlike set, it is for one goroutine.
func (p *progress) Write(b []byte) (int, error) {
	p.set(p.done + int64(len(b)))
	return len(b), nil
}

func (p *progress) clear() {
	if p.bar != nil {
		_ = p.bar.Clear()
	}
}
