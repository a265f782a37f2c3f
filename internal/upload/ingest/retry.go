package ingest

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// retry repeats work until it succeeds, it returns a backoff.Permanent error, or ctx ends.
// Each failure is logged under the message, and followed by a pause that grows to about longestPause.
func (q *Queue) retry(ctx context.Context, message string, longestPause time.Duration, work func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval = min(time.Second, longestPause)
	pauses.MaxInterval = longestPause
	logFailure := func(err error, _ time.Duration) { q.log.Error(message, "error", err) }
	_, err := backoff.Retry(ctx, func() (struct{}, error) { return struct{}{}, work() },
		backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(0), backoff.WithNotify(logFailure))
	return err
}

// retryWrite keeps its pauses short, since every upload in the queue waits for the database.
func (q *Queue) retryWrite(ctx context.Context, write func() error) error {
	failures := 0
	err := q.retry(ctx, "the queue cannot write to the database, and will try again", 2*time.Second, func() error {
		err := write()
		if _, isFinal := errors.AsType[*backoff.PermanentError](err); err == nil || isFinal {
			return err
		}
		// One failure may be a passing one, which those who wait need not hear of.
		failures++
		if failures > 1 {
			q.setStuck(err)
		}
		return err
	})
	if failures > 1 {
		q.setStuck(nil)
	}
	return err
}
