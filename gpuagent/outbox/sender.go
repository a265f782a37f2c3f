package outbox

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"time"

	"stallwatch/gpuagent/client"
	"stallwatch/gpuagent/spool"
)

const (
	// The server calls a run silent after a minute without contact.
	contactEvery = 10 * time.Second
	// Others' segments are looked for this often, and taken once their own agents have had this long.
	searchEvery = time.Minute
	// They get this much time between two deliveries of our own.
	leftoverTurn = 500 * time.Millisecond
	// When the command has ended, a failing server is tried this often.
	lastTries = 4
)

// sender is the state of an outbox's sending goroutine.
type sender struct {
	*Outbox
	courier             courier
	leftovers           []spool.Segment
	searched, contacted time.Time
}

func (o *Outbox) keepSending(ctx context.Context) {
	s, pauses := sender{Outbox: o, courier: courier{server: o.Server, log: o.Log}}, newBackOff()
	var failing bool
	var said time.Time
	for triesLeft := lastTries; ; {
		isLast := isClosed(o.written)
		err := s.deliver(ctx, isLast)
		switch {
		case ctx.Err() != nil:
			o.Log.Printf("%s has not taken everything in time", o.Server)
			return
		case err != nil && !failing && time.Since(said) > time.Minute:
			o.Log.Printf("cannot deliver to %s, and will keep trying: %v", o.Server, err)
			failing, said = true, time.Now()
		case err == nil && failing:
			o.Log.Printf("delivering to %s again", o.Server)
			failing = false
		}
		if isLast {
			if triesLeft--; err == nil || triesLeft == 0 || client.IsFinal(err) {
				return
			}
			time.Sleep(pauses.InitialInterval)
			continue
		}
		var pause <-chan time.Time
		next := o.sendNow
		if err == nil {
			pauses.Reset()
		} else {
			pause, next = time.After(pauses.NextBackOff()), o.retryNow
		}
		select {
		case <-pause:
		case <-next:
		case <-o.written:
		}
	}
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
	if err := s.sendStranded(ctx); err != nil {
		return err
	}
	for again := true; again; again = isLast && s.courier.missed { // another agent may seal a segment, and then fail
		own, _ := s.writer.Segments() // a spool that cannot be listed cannot be written, which is reported
		s.courier.missed = false
		if err := cmp.Or(ctx.Err(), s.courier.carry(ctx, own)); err != nil {
			return err
		}
		if len(own) > 0 {
			s.contacted = time.Now()
		}
	}
	if time.Since(s.contacted) > contactEvery {
		if err := s.courier.send(ctx, s.Run, nil); err != nil {
			return err
		}
		s.contacted = time.Now()
	}
	return s.sendLeftovers(ctx, isLast)
}

func (s *sender) sendStranded(ctx context.Context) error {
	for class := range spool.Classes {
		s.mu.Lock()
		lines := s.stranded[class]
		s.stranded[class] = nil
		s.mu.Unlock()
		for len(lines) > 0 {
			end := min(len(lines), burst)
			end += bytes.IndexByte(lines[end-1:], '\n')
			if err := s.courier.send(ctx, s.Run, lines[:end]); err != nil {
				s.strand(class, lines)
				return err
			}
			lines = lines[end:]
		}
	}
	return nil
}

func (s *sender) sendLeftovers(ctx context.Context, isLast bool) error {
	if len(s.leftovers) == 0 && time.Since(s.searched) > searchEvery {
		all, _ := s.Spool.List() // flush reports what cannot be listed
		s.leftovers = slices.DeleteFunc(all, func(g spool.Segment) bool {
			return s.writer.Wrote(g) || (!s.searched.IsZero() && time.Since(g.Created) < searchEvery)
		})
		s.searched = time.Now()
	}
	for began := time.Now(); len(s.leftovers) > 0 && (isLast || time.Since(began) < leftoverTurn); {
		g := s.leftovers[0]
		switch err := s.courier.carry(ctx, s.leftovers[:1]); {
		case err == nil:
			s.leftovers = s.leftovers[1:]
		case ctx.Err() != nil:
			return err
		default: // another run's trouble must not slow this one; the next search finds it again
			s.leftovers = slices.DeleteFunc(s.leftovers, func(other spool.Segment) bool { return other.Run == g.Run })
		}
	}
	return nil
}
