package isolate

import (
	"context"
	"encoding/gob"
	"encoding/json"
	"errors"
	"io"
	"os"
	"time"

	"stallwatch/internal/bundle/archive"
	"stallwatch/internal/fault"
	"stallwatch/internal/limit"
	"stallwatch/internal/upload/catalog"
)

const tellEvery = 50 * time.Millisecond

// order is all that a child is sent.
type order struct {
	Job
	Work limit.Work
}

// message is a child's status, or with Done its outcome.
type message struct {
	Status
	Done bool
	// Result is JSON, since gob would turn a pointer to 0 into nil.
	Result      []byte
	Attachments map[string][]byte
	// Failure is the text of any error. Fault is that error too, if the user may read it.
	Failure string
	Fault   *fault.Error
}

// Serve is the child's side. It gives up when in ends, as it does if the parent is killed.
func Serve(in io.Reader, out io.Writer) error {
	var o order
	if err := gob.NewDecoder(in).Decode(&o); err != nil {
		return err
	}
	// When the machine runs out of memory, Linux should pick this process. Others have no such file.
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0)
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	go func() {
		_, _ = io.Copy(io.Discard, in)
		stop()
	}()

	var progress archive.Progress
	outcome := make(chan message, 1)
	go func() {
		var done message
		if err := o.Work.Do(ctx, func(ctx context.Context) error {
			result, err := o.do(ctx, &progress)
			if err == nil {
				done, err = success(result)
			}
			return err
		}); err != nil {
			outcome <- failure(err)
		} else {
			outcome <- done
		}
	}()
	// A parent that has gone cannot be told, but the job must still get to end its own children.
	for to, ticks := gob.NewEncoder(out), time.Tick(tellEvery); ; {
		select {
		case m := <-outcome:
			return to.Encode(m)
		case <-ticks:
			if ctx.Err() == nil {
				_ = to.Encode(message{Status: Status{progress.Fraction(), limit.MemoryInUse()}})
			}
		}
	}
}

func success(result catalog.Result) (m message, err error) {
	if m.Done = true; result.Analysis != nil {
		m.Attachments, result.Attachments = result.Attachments, nil
		m.Result, err = json.Marshal(result)
	}
	return m, err
}

func failure(err error) message {
	m := message{Done: true, Failure: err.Error()}
	m.Fault, _ = errors.AsType[*fault.Error](err)
	return m
}

func (m message) outcome() (result catalog.Result, err error) {
	switch {
	case m.Fault != nil:
		return result, m.Fault
	case m.Failure != "":
		return result, errors.New(m.Failure)
	case m.Result == nil:
		return result, nil
	}
	if err = json.Unmarshal(m.Result, &result); err == nil {
		result.Attachments = m.Attachments
	}
	return result, err
}
