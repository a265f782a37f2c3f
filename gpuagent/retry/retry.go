// Package retry is the agent's one policy for a request that fails: which failures are
// worth another try, and how long to pause before it.
package retry

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// Pauses grow from the first to the longest. Each is varied at random, so that a job's hosts do not all return at once.
const (
	firstPause   = 200 * time.Millisecond
	longestPause = 10 * time.Second
)

// Pauses gives the pauses between tries, for a caller that must also wake for other reasons and so cannot use Do.
func Pauses() backoff.BackOff {
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval = firstPause
	pauses.MaxInterval = longestPause
	return pauses
}

// refusal is an answer from a server, which knows whether asking again could change it.
type refusal interface {
	error
	IsFinal() bool
}

// IsFinal reports whether the same request would fail in the same way a moment later.
func IsFinal(err error) bool {
	answer, isRefusal := errors.AsType[refusal](err)
	return isRefusal && answer.IsFinal()
}

// Stop makes Do return err without another try. Stop(nil) is nil.
func Stop(err error) error { return backoff.Permanent(err) }

// Progressed tells Do that a try got part of its work done before it failed. The time allowed then starts again.
func Progressed(err error) error { return progressError{err} }

type progressError struct{ error }

func (e progressError) Unwrap() error { return e.error }

// Options say how long Do keeps trying.
type Options struct {
	// For is the time allowed. With 0 there is one try.
	For time.Duration
	// PausesOnly leaves the tries themselves out of that time, so that an upload that breaks after an hour is sent again.
	PausesOnly bool
	// OnPause, if set, is called before each pause.
	OnPause func(cause error, pause time.Duration)
}

// Do calls try until it succeeds, its failure is final, the time allowed is spent, or ctx ends.
func Do(ctx context.Context, options Options, try func() error) error {
	pauses := &limitedPauses{options: options, pauses: Pauses()}
	operation := func() (struct{}, error) {
		err := try()
		_, pauses.progressed = errors.AsType[progressError](err)
		if _, stopped := errors.AsType[*backoff.PermanentError](err); !stopped && IsFinal(err) {
			err = Stop(err)
		}
		return struct{}{}, err
	}
	_, err := backoff.Retry(ctx, operation,
		backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(0), backoff.WithNotify(options.OnPause))
	return err
}

// limitedPauses ends the pauses when the time allowed is spent.
type limitedPauses struct {
	options Options
	pauses  backoff.BackOff
	began   time.Time
	paused  time.Duration
	// progressed is set if the last try got something done, which always earns another.
	progressed bool
}

func (p *limitedPauses) Reset() {
	p.pauses.Reset()
	p.began = time.Now()
	p.paused = 0
}

func (p *limitedPauses) NextBackOff() time.Duration {
	if p.progressed {
		p.Reset()
		return firstPause
	}
	spent := time.Since(p.began)
	if p.options.PausesOnly {
		spent = p.paused
	}
	if spent >= p.options.For {
		return backoff.Stop
	}
	pause := min(p.pauses.NextBackOff(), p.options.For-spent)
	p.paused += pause
	return pause
}
