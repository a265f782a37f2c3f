package outbox

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"time"

	"stallwatch/gpuagent/retry"
	"stallwatch/gpuagent/spool"
)

const (
	// The server calls a run silent after a minute without contact.
	contactEvery = 10 * time.Second
	// The spool is searched this often for segments that other agents have left. After the first search,
	// a segment must also be this old, so that an agent that is still running can send its own.
	searchEvery = time.Minute
	// Such leftovers get this much time between two deliveries of our own.
	leftoverTurn = 500 * time.Millisecond
	// When the command has ended, a failing server is tried for only this long, since the user is waiting.
	retryAtEnd = 600 * time.Millisecond
)

// sender is the state of an outbox's sending goroutine.
type sender struct {
	*Outbox
	courier             courier
	leftovers           []spool.Segment
	searched, contacted time.Time
	// failing is set from a failure that was logged, at failureLogged, until the next success.
	failing       bool
	failureLogged time.Time
}

func (o *Outbox) keepSending(ctx context.Context) {
	s := sender{Outbox: o, courier: courier{server: o.Server, log: o.Log, onReceipt: o.OnReceipt}}
	s.sendWhileRunning(ctx)
	err := ctx.Err()
	if err == nil {
		err = retry.Do(ctx, retry.Options{For: retryAtEnd, PausesOnly: true}, func() error { return s.deliverAndLog(ctx, true) })
	}
	if err != nil && ctx.Err() != nil {
		o.Log.Printf("%s has not taken everything in time", o.Server)
	}
}

// sendWhileRunning delivers after each write to the spool, until the last one. It never gives up,
// even on a refusal: a token or a proxy may be mended while the job runs.
func (s *sender) sendWhileRunning(ctx context.Context) {
	pauses := retry.Pauses()
	for ctx.Err() == nil && !isClosed(s.written) {
		if s.deliverAndLog(ctx, false) == nil {
			pauses.Reset()
			select {
			case <-s.sendNow:
			case <-s.written:
			}
			continue
		}
		select {
		case <-time.After(pauses.NextBackOff()):
		case <-s.retryNow:
		case <-s.written:
		}
	}
}

// deliverAndLog tells the user when delivery begins to fail, at most once a minute, and when it works again.
func (s *sender) deliverAndLog(ctx context.Context, isLast bool) error {
	err := s.deliver(ctx, isLast)
	switch {
	case ctx.Err() != nil: // keepSending reports that the time is up
	case err != nil && !s.failing && time.Since(s.failureLogged) > time.Minute:
		s.Log.Printf("cannot deliver to %s, and will keep trying: %v", s.Server, err)
		s.failing = true
		s.failureLogged = time.Now()
	case err == nil && s.failing:
		s.Log.Printf("delivering to %s again", s.Server)
		s.failing = false
	}
	return err
}

func isClosed(c chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// deliver sends this run's records, and then some of what others have left.
func (s *sender) deliver(ctx context.Context, isLast bool) error {
	if err := s.sendUnwritable(ctx); err != nil {
		return err
	}
	if err := s.sendOwn(ctx, isLast); err != nil {
		return err
	}
	if time.Since(s.contacted) > contactEvery {
		if err := s.courier.send(ctx, s.Run, nil); err != nil {
			return err
		}
		s.contacted = time.Now()
	}
	return s.sendLeftovers(ctx, isLast)
}

func (s *sender) sendOwn(ctx context.Context, isLast bool) error {
	for {
		own, _ := s.writer.Segments() // a spool that cannot be listed cannot be written, which is reported
		s.courier.missed = false
		if err := cmp.Or(ctx.Err(), s.courier.sendSegments(ctx, own)); err != nil {
			return err
		}
		if len(own) > 0 {
			s.contacted = time.Now()
		}
		// Another agent may take one of our segments and then fail to send it, so the last delivery lists them again.
		if !isLast || !s.courier.missed {
			return nil
		}
	}
}

func (s *sender) sendUnwritable(ctx context.Context) error {
	for class := range spool.Classes {
		s.mu.Lock()
		lines := s.unwritable[class]
		s.unwritable[class] = nil
		s.mu.Unlock()
		for len(lines) > 0 {
			end := min(len(lines), burst)
			end += bytes.IndexByte(lines[end-1:], '\n') // on to the end of that line
			if err := s.courier.send(ctx, s.Run, lines[:end]); err != nil {
				s.keepUnwritable(class, lines)
				return err
			}
			lines = lines[end:]
		}
	}
	return nil
}

func (s *sender) sendLeftovers(ctx context.Context, isLast bool) error {
	if len(s.leftovers) == 0 && time.Since(s.searched) > searchEvery {
		s.findLeftovers()
	}
	began := time.Now()
	for len(s.leftovers) > 0 && (isLast || time.Since(began) < leftoverTurn) {
		run := s.leftovers[0].Run
		err := s.courier.sendSegments(ctx, s.leftovers[:1])
		switch {
		case err == nil:
			s.leftovers = s.leftovers[1:]
		case ctx.Err() != nil:
			return err
		default: // another run's trouble must not slow this one; the next search finds it again
			s.leftovers = slices.DeleteFunc(s.leftovers, func(other spool.Segment) bool { return other.Run == run })
		}
	}
	return nil
}

func (s *sender) findLeftovers() {
	isFirstSearch := s.searched.IsZero()
	all, _ := s.Spool.List() // flush reports what cannot be listed
	for _, segment := range all {
		isAbandoned := isFirstSearch || time.Since(segment.Created) >= searchEvery
		if isAbandoned && !s.writer.Wrote(segment) {
			s.leftovers = append(s.leftovers, segment)
		}
	}
	s.searched = time.Now()
}
