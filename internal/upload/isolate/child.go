package isolate

import (
	"context"
	"encoding/gob"
	"io"
	"os"
	"time"

	"stallwatch/internal/bundle/archive"
	"stallwatch/internal/limit"
)

const statusEvery = 50 * time.Millisecond

// Serve is the child's side. It gives up when in ends, as it does if the parent is killed.
func Serve(in io.Reader, out io.Writer) error {
	var r request
	if err := gob.NewDecoder(in).Decode(&r); err != nil {
		return err
	}
	// When the machine runs out of memory, Linux should pick this process. Other systems have no such file.
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0)
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	go func() {
		_, _ = io.Copy(io.Discard, in)
		stop()
	}()

	var progress archive.Progress
	outcome := make(chan message, 1)
	go func() { outcome <- r.run(ctx, &progress) }()

	// Even if the parent has gone, this waits for the job, which must get to end its own children.
	parent := gob.NewEncoder(out)
	ticks := time.Tick(statusEvery)
	for {
		select {
		case m := <-outcome:
			return parent.Encode(m)
		case <-ticks:
			if ctx.Err() == nil {
				_ = parent.Encode(message{Status: Status{Progress: progress.Fraction(), Memory: limit.MemoryInUse()}})
			}
		}
	}
}

// run does the job within its limits, and returns the child's last message.
func (r request) run(ctx context.Context, progress *archive.Progress) message {
	var done message
	err := r.Work.Do(ctx, func(ctx context.Context) error {
		result, err := r.do(ctx, progress)
		if err != nil {
			return err
		}
		done, err = success(result)
		return err
	})
	if err != nil {
		return failure(err)
	}
	return done
}
